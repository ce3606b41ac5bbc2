package engine

import (
	"cmp"
	"context"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/identity"
	"seedd/internal/report"
)

// list returns the marked VMs of the scope.
func (c *command) list(ctx context.Context) (report.Report, error) {
	stack, search := c.Scope.Stack(), c.Scope.search()
	if err := c.survey(ctx); err != nil {
		return report.Report{}, err
	}
	if err := c.cluster.ReadMembers(ctx, c.client, search); err != nil {
		return report.Report{}, err
	}
	if err := c.cluster.ReadDamage(ctx, c.client); err != nil {
		return report.Report{}, err
	}

	result := report.Report{Stack: stack, VMs: []report.VM{}}
	for _, vm := range c.cluster.VMs {
		if vm.Marked && (stack == "" || vm.Mark.Stack == stack) {
			result.VMs = append(result.VMs, listed(vm))
		}
	}
	for _, guest := range c.cluster.Unread {
		if observe.Matching(search, identity.Likely)(guest) {
			result.VMs = append(result.VMs, report.VM{
				Stack: cmp.Or(stack, guest.Stack()), Name: guest.Name, VMID: guest.VMID, Node: guest.Node,
				State: report.Unreachable,
			})
		}
	}
	slices.SortStableFunc(result.VMs, func(a, b report.VM) int {
		return cmp.Or(cmp.Compare(a.Stack, b.Stack), plan.CompareNames(a.Name, b.Name))
	})
	return result, nil
}

func listed(vm *observe.VM) report.VM {
	row := report.VM{
		Stack: vm.Mark.Stack, Name: vm.Mark.Name, VMID: vm.VMID, Node: vm.Node, Instance: vm.Instance(),
		State: state(vm), Reason: plan.Trouble(vm), Status: "stopped", RebootNeeded: vm.RebootNeeded(),
		Template: vm.Mark.Template, Expires: vm.Mark.Expires,
	}
	if vm.Running {
		row.Status = "running"
	}
	if vm.Mark.Seed != "" {
		row.Seed = &report.Seed{VolID: vm.Mark.Seed}
	}
	return row
}

func state(vm *observe.VM) report.State {
	switch {
	case vm.Mark.State != identity.Ready:
		return report.Incomplete
	case vm.HalfDestroyed || vm.Mark.Wait == identity.WaitFailed:
		return report.Broken
	case vm.Mark.Wait != identity.WaitPassed:
		return report.Unconfirmed
	}
	return report.Ready
}

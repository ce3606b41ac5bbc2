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

// List returns the marked VMs of a stack, or with "" of all stacks.
func (e *Engine) List(ctx context.Context, stack string) report.Report {
	cluster, err := observe.Members(ctx, e.client, stack, nil)
	if err != nil {
		return refuse(stack, err)
	}
	result := report.Report{Stack: stack, VMs: []report.VM{}, Warnings: offlineNodes(cluster)}
	for _, vm := range cluster.VMs {
		if vm.Marked && (stack == "" || vm.Mark.Stack == stack) {
			result.VMs = append(result.VMs, listed(vm))
		}
	}
	for _, guest := range cluster.Unread {
		result.VMs = append(result.VMs, report.VM{
			Stack: cmp.Or(stack, guest.Stack()), Name: guest.Name, VMID: guest.VMID, Node: guest.Node, State: report.Unreachable,
		})
	}
	slices.SortStableFunc(result.VMs, func(a, b report.VM) int {
		return cmp.Or(cmp.Compare(a.Stack, b.Stack), plan.CompareNames(a.Name, b.Name))
	})
	return result
}

func listed(vm *observe.VM) report.VM {
	row := report.VM{
		Stack: vm.Mark.Stack, Name: vm.Mark.Name, VMID: vm.VMID, Node: vm.Node,
		State: report.Ready, Status: "stopped", Template: vm.Mark.Template, Expires: vm.Mark.Expires,
	}
	if vm.Mark.State != identity.Ready {
		row.State = report.Incomplete
	}
	if vm.Running {
		row.Status = "running"
	}
	if vm.Mark.Seed != "" {
		row.Seed = &report.Seed{VolID: vm.Mark.Seed}
	}
	return row
}

package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
	"seedd/pve"
)

// list returns the marked VMs of the scope.
func (c *command) list(ctx context.Context) (report.Report, error) {
	stack, search := c.Scope.Stack(), c.Scope.search()
	meant, err := c.readListed(ctx)
	if err != nil {
		return report.Report{}, err
	}

	result := report.Report{Stack: stack, VMs: []report.VM{}}
	vms := slices.DeleteFunc(slices.Clone(c.cluster.VMs), func(vm *observe.VM) bool {
		return !vm.Marked || !meant(vm.Mark.Stack)
	})
	for _, vm := range vms {
		result.VMs = append(result.VMs, listed(vm))
	}
	result.Files = c.orphanedData(meant)
	if c.Addresses {
		result.Warnings = c.askAddresses(ctx, vms, result.VMs)
	}
	for _, guest := range c.cluster.Unread {
		if observe.Matching(search, identity.Likely)(guest) && meant(cmp.Or(stack, guest.Stack())) {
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

// readListed reads the scope's VMs, and returns which stacks it means.
func (c *command) readListed(ctx context.Context) (meant func(stack string) bool, err error) {
	if c.Scope.page {
		c.cluster, err = observe.Index(ctx, c.client)
	} else {
		err = c.survey(ctx)
	}
	if err != nil {
		return nil, err
	}
	meant, candidate := c.meantStacks(), observe.Matching(c.Scope.search(), identity.Faint)
	wanted := func(g observe.Guest) bool {
		return candidate(g) && (c.Scope.Stack() != "" || shownStack(g) == "" || meant(shownStack(g)))
	}
	if c.Scope.page {
		c.cluster, err = c.cluster.ReadPart(ctx, c.client, wanted)
	} else if err = c.cluster.Read(ctx, c.client, wanted); err == nil {
		err = c.cluster.ReadHealth(ctx, c.client)
	}
	return meant, err
}

// shownStack returns the stack that a guest's tags or name show, a holder's too, or "".
func shownStack(g observe.Guest) string {
	if stack, _, ok := g.Listed().HolderOf(); ok {
		return stack
	}
	return g.Stack()
}

func (c *command) meantStacks() func(string) bool {
	if c.Scope.choose == nil {
		return func(stack string) bool { return c.Scope.stack == "" || stack == c.Scope.stack }
	}
	tagged := map[string]bool{}
	for _, guest := range c.cluster.Guests {
		if stack := shownStack(guest); stack != "" && !guest.Template {
			tagged[stack] = true
		}
	}
	return c.Scope.choose(slices.Sorted(maps.Keys(tagged)))
}

// askAddresses fills the rows that have no static address, as far as their agents answer soon.
// It returns what that leaves to warn of.
func (c *command) askAddresses(ctx context.Context, vms []*observe.VM, rows []report.VM) []string {
	const atOnce, forOne, forAll = 8, 2 * time.Second, 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, forAll)
	defer cancel()
	err := parallel.Each(ctx, atOnce, vms, func(all context.Context, i int, vm *observe.VM) error {
		if !vm.Up() || !vm.HasAgent() || len(rows[i].Addresses) > 0 {
			return nil
		}
		ctx, cancel := context.WithTimeout(all, forOne)
		defer cancel()
		addresses, err := c.client.GuestAddresses(ctx, vm.VMRef)
		if err != nil && (pve.KindOf(err) == pve.Forbidden || all.Err() != nil) {
			return err
		}
		if usable := observe.Usable(addresses, shape.MACs(vm.Config.Current)); len(usable) > 0 {
			rows[i].Addresses = usable
		}
		return nil
	})
	if err == nil {
		return nil
	}
	return []string{"some addresses are missing: " + explain.Error(err).Message}
}

func listed(vm *observe.VM) report.VM {
	row := report.VM{
		Stack: vm.Mark.Stack, Name: vm.Mark.Name, VMID: vm.VMID, Node: vm.Node, Instance: vm.Instance(),
		State: state(vm), Reason: plan.Trouble(vm), Status: "stopped", RebootNeeded: vm.RebootNeeded(),
		Template: vm.Mark.Template, Expires: vm.Mark.Expires, Uses: plan.Uses(vm),
		User: cmp.Or(vm.Mark.User, manifest.ImageUser(vm.Mark.Template)), HostKeyAlias: vm.HostKeyAlias(),
		Addresses: vm.AddressTexts(),
	}
	if vm.Up() {
		row.Status = "running"
	} else if vm.Running {
		row.Status = "paused"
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
	case vm.HalfDestroyed || vm.Halt.Fault() || vm.Mark.Wait == identity.WaitFailed:
		return report.Broken
	case vm.Mark.Wait != identity.WaitPassed:
		return report.Unconfirmed
	}
	return report.Ready
}

package engine

import (
	"context"
	"slices"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/identity"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/pve"
)

// down removes the VMs of the scope, and then the stack's seeds that nothing names.
func (c *command) down(ctx context.Context) (report.Report, error) {
	if err := c.lookBeforeDown(ctx); err != nil {
		return report.Report{}, err
	}
	stack, hasManifest := c.Scope.Manifest()
	if hasManifest || c.DeleteData {
		c.cluster.ReadHiddenRisk(ctx, c.client)
	}
	var p *plan.Plan
	if hasManifest {
		p = plan.Down(stack, c.cluster, c.planOptions())
	} else {
		p = plan.DownAll(c.Scope.Stack(), c.cluster, c.planOptions())
	}
	if err := p.Narrow(c.Only); err != nil {
		return report.Report{}, err
	}
	named := map[string]bool{}
	for _, step := range p.Steps {
		if _, refused := step.Work.(*plan.Refuse); !named[step.Name] && !refused {
			p.Holders = append(p.Holders, c.cluster.HoldersOf(p.Stack, step.Name)...)
		}
		named[step.Name] = true
	}
	if guest, may := c.unreadHolder(p); may && c.DeleteData {
		return report.Report{}, report.Errorf(report.NodeUnreachable,
			"VM %d may hold kept disks, and its node %s does not answer", guest.VMID, guest.Node).
			Fix("bring %s back, and run this again; or leave --delete-data out", guest.Node)
	}
	return c.carryOut(ctx, p, func(s observe.Stored) bool {
		return !s.Name.Pushed && s.Name.Stack == p.Stack && (!p.Narrowed || named[s.Name.VM])
	})
}

// lookBeforeDown reads the scope's VMs, once what a killed run has sent has arrived.
func (c *command) lookBeforeDown(ctx context.Context) error {
	look := func() error {
		// A clone has no mark until it is nearly done, and an upload no name in any task list.
		err := c.surveySettled(ctx, func(upid pve.UPID) bool {
			return slices.Contains([]pve.TaskType{pve.TaskClone, pve.TaskUpload, pve.TaskDestroy}, upid.Type())
		})
		if err != nil {
			return err
		}
		return c.cluster.ReadMembers(ctx, c.client, c.Scope.search())
	}
	halfMade := func(vm *observe.VM) bool { return vm.Marked && vm.Mark.Stack == c.Scope.Stack() && vm.Staging() }
	if err := look(); err != nil || c.DryRun || !slices.ContainsFunc(c.cluster.VMs, halfMade) {
		return err
	}
	// An upload for another node has no task for over a second, and a seed that comes after the plan would stay.
	const inTransit = 2 * time.Second
	if err := retry.Pause(ctx, inTransit); err != nil {
		return err
	}
	return look()
}

// unreadHolder returns a guest that could not be read, and may hold kept disks within the scope.
func (c *command) unreadHolder(p *plan.Plan) (observe.Guest, bool) {
	_, hasManifest := c.Scope.Manifest()
	for _, guest := range c.cluster.SortedGuests() {
		unread := slices.ContainsFunc(c.cluster.Unread, func(g observe.Guest) bool { return g.VMID == guest.VMID })
		if !unread && c.cluster.Node(guest.Node).Online {
			continue
		}
		stack, _, holds := guest.Listed().HolderOf()
		atHome := slices.ContainsFunc(p.Steps, func(s *plan.Step) bool {
			return guest.VMID == identity.Member{Stack: s.Stack, Name: s.Name}.Holder().Home()
		})
		// The guests of an offline node lose their names, and a holder has no tags.
		anybodys := !hasManifest && len(guest.Tags) == 0 && identity.DefaultRange().Has(guest.VMID)
		if (holds && stack == p.Stack) || (guest.Name == "" && (atHome || anybodys)) {
			return guest, true
		}
	}
	return observe.Guest{}, false
}

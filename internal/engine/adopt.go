package engine

import (
	"context"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/report"
)

// adopt marks a VM that seedd did not make as one of the manifest's.
func (c *command) adopt(ctx context.Context) (report.Report, error) {
	stack, _ := c.Scope.Manifest()
	if err := c.survey(ctx); err != nil {
		return report.Report{}, err
	}
	if err := c.cluster.ReadStack(ctx, c.client, stack); err != nil {
		return report.Report{}, err
	}
	guest, listed := c.cluster.Guests[c.VMID]
	if !listed || guest.Container {
		return report.Report{}, report.Errorf(report.InvalidInput, "the token sees no VM %d", c.VMID).
			Fix("check the id, and that the token has VM.Audit on it; containers cannot be adopted")
	}
	vm, err := observe.Find(ctx, c.client, guest.VMRef)
	if err != nil {
		return report.Report{}, err
	}
	vm.Running = guest.Running
	opts := c.planOptions()
	restored := plan.WithRestored(c.cluster, stack.Name, c.Only[0], vm)
	if stack, opts.Leases, err = c.addressed(ctx, restored, opts); err != nil {
		return report.Report{}, err
	}
	p, err := plan.Adoption(stack, c.Only[0], vm, c.cluster, opts)
	if err != nil {
		return report.Report{}, err
	}
	if row := p.Row(p.Steps[0]); c.Consent.Limited && p.Writes() && !slices.Contains(c.Consent.Only, ConsentName(row)) {
		return report.Report{}, report.Errorf(report.NotConfirmed, "VM %d is no longer the one that was shown", c.VMID).
			Fix("run this again")
	}
	return c.carryOut(ctx, p, nil)
}

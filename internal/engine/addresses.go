package engine

import (
	"context"
	"fmt"
	"slices"

	"seedd/internal/engine/apply"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/sweep"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/event"
)

// addressed returns the manifest with the automatic addresses that its VMs have, or would get, in the cluster.
func (c *command) addressed(
	ctx context.Context, cluster *observe.Cluster, opts plan.Options,
) (*manifest.Stack, plan.Leases, error) {
	stack, _ := c.Scope.Manifest()
	leases := plan.PickAddresses(stack, cluster, opts)
	if len(leases) == 0 {
		return stack, nil, nil
	}
	stack, err := stack.WithAddresses(ctx, leases.Addresses())
	return stack, leases, err
}

// applyInTwo carries out a plan whose addresses are not settled. First each VM is cloned and claims them. Only then can
// the seeds be made, each of which may list the others' addresses, so the rest is planned again.
func (c *command) applyInTwo(ctx context.Context, p, first *plan.Plan, seeds *sweep.Sweep) report.Report {
	reserved, failed, removed := map[string]bool{}, map[string]*report.Error{}, []report.VM(nil)
	for _, step := range first.Steps {
		reserved[step.Name] = !step.Leaves()
	}
	rows := c.beginWithout(event.Done, reserved).Apply(ctx, first)
	warned := map[string][]string{}
	for i, row := range rows {
		// The second plan says again whatever of the first still holds.
		warned[row.Name] = without(row.Warnings, first.Steps[i].Warnings)
		if first.Steps[i].Leaves() {
			removed = append(removed, row)
		} else if row.Error != nil {
			failed[row.Name] = row.Error
		}
	}

	second, err := c.planRest(ctx, p, failed)
	if err != nil {
		return c.cutShort(p, rows, err)
	}
	result := report.Report{Stack: p.Stack, Warnings: p.Warnings}
	result.VMs = c.beginWithout(event.Queued, reserved).Apply(ctx, second)
	for i, step := range second.Steps {
		row := &result.VMs[i]
		row.Warnings = append(row.Warnings, without(warned[row.Name], row.Warnings)...)
		if _, abandoned := step.Work.(*plan.Remove); abandoned && row.Error == nil {
			row.Result, row.VMID, row.Node, row.Seed = report.Skipped, 0, "", nil
			row.Error = report.Errorf(report.DependencyFailed, "%s", step.Reason).Fix("widen the range")
		} else if _, begun := step.Work.(*plan.Finish); begun && reserved[step.Name] {
			row.Reason = ""
		}
	}
	result.VMs = append(result.VMs, removed...)
	c.sweep(ctx, seeds, &result)
	return result
}

func without(texts, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return slices.Contains(unwanted, text) })
}

// planRest plans anew for the VMs that stay. It may destroy none that the first plan did not name.
func (c *command) planRest(ctx context.Context, p *plan.Plan, failed map[string]*report.Error) (*plan.Plan, error) {
	if err := c.survey(ctx); err != nil {
		return nil, err
	}
	opts := c.planOptions()
	opts.Prune, opts.Failed, opts.Only, opts.Rebuild = false, failed, nil, nil
	agreed := map[string]bool{}
	for _, step := range p.Steps {
		if step.Leaves() {
			continue
		}
		opts.Only = append(opts.Only, step.Name)
		if old := step.Removal(); old != nil {
			agreed[old.VM.Instance()] = true
			if slices.Contains(c.Rebuild, step.Name) || slices.Contains(c.Rebuild, step.Spec.Group) {
				opts.Rebuild = append(opts.Rebuild, step.Name)
			}
		}
	}
	second, err := c.planUp(ctx, opts)
	if err != nil {
		return nil, err
	}
	for _, step := range second.Steps {
		if old := step.Removal(); old != nil && old.Why != plan.Surplus && !agreed[old.VM.Instance()] {
			step.Work = &plan.Refuse{VM: old.VM, Err: report.Errorf(report.NotConfirmed,
				"it would now have to be replaced, which this run's plan did not say").Fix("run this again")}
		}
	}
	return second, nil
}

// cutShort reports a run that got no further than its reservations.
func (c *command) cutShort(p *plan.Plan, rows []report.VM, err error) report.Report {
	result := report.Report{Stack: p.Stack, VMs: rows, Warnings: p.Warnings}
	for i, row := range rows {
		if row.Error == nil && row.Result != report.Removed {
			rows[i].Result, rows[i].Reason = report.Skipped, "it has its address, and is not finished"
		}
	}
	failAfterWrites(&result, err)
	return result
}

// beginWithout starts a run that keeps one kind of event to itself for these VMs, which go through two runs.
func (c *command) beginWithout(kind event.Kind, names map[string]bool) *apply.Run {
	return c.applier.Begin(c.beyondStop, c.cluster, func(e event.Event) {
		if e.Kind != kind || !names[e.VM] {
			c.Events.Emit(e)
		}
	})
}

// warnOfUnseen says whose addresses could not be taken into account.
func (c *command) warnOfUnseen(ctx context.Context, p *plan.Plan) {
	if !p.GivesAddresses() {
		return
	}
	if vm := c.cluster.Unrecorded(ctx, c.client, p.Stack); vm != nil {
		which := fmt.Sprintf(", such as %s of stack %s,", vm.Mark.Name, vm.Mark.Stack)
		if c.Confined {
			which = ""
		}
		p.Warnings = append(p.Warnings, "VMs that the first release made"+which+
			" do not show their addresses, so a clash with them cannot be seen")
	}
	if len(p.Leases) == 0 {
		return
	}
	if c.cluster.ReadHiddenRisk(ctx, c.client); c.cluster.HiddenRisk {
		p.Warnings = append(p.Warnings, "the token does not see every VM, nor so every claim on an address: "+
			"give its VMs a range of their own, or grant it VM.Audit on /vms")
	}
}

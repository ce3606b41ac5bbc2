package engine

import (
	"cmp"
	"context"

	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/sweep"
	"seedd/internal/identity/seed"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// carryOut checks the plan, gets consent for it and applies it. Last, it deletes those of the seeds that leftover
// selects, if that is not nil, which no VM names by then.
func (c *command) carryOut(
	ctx context.Context, p *plan.Plan, leftover func(observe.Stored) bool,
) (report.Report, error) {
	if err := cmp.Or(c.check(ctx, p), c.checkData(ctx, p)); err != nil {
		return report.Report{}, err
	}
	if c.DryRun {
		planned := c.show(ctx, p)
		planned.Files = c.dataRows(p)
		return planned, nil
	}
	// The seeds are listed now, so that a run that is held up takes none that came later.
	seeds := c.listSeeds(ctx, p, leftover)
	if c.Command != Expire {
		if err := c.askConsent(ctx, p, c.doomedData(p)); err != nil {
			return report.Report{}, err
		}
	}
	if err := c.announce(p, append(seeds.Planned(), c.doomedData(p)...)); err != nil {
		return report.Report{}, err
	}
	return c.applyWithImages(ctx, p, func() report.Report {
		if first := p.Reservations(); first != nil {
			return c.applyInTwo(ctx, p, first, seeds)
		}
		return c.apply(ctx, p, seeds)
	})
}

func (c *command) announce(p *plan.Plan, files []report.File) error {
	if c.Planned == nil {
		return nil
	}
	planned := p.Report()
	planned.Files = files
	return c.Planned(planned)
}

func (c *command) apply(ctx context.Context, p *plan.Plan, seeds *sweep.Sweep) report.Report {
	result := report.Report{Stack: p.Stack, VMs: c.begin().Apply(ctx, p), Warnings: p.Warnings}
	result.Files = c.settleData(ctx, p, result.VMs)
	c.sweep(ctx, seeds, &result)
	return result
}

// listSeeds finds the selected seeds, with those that the plan's VMs name in their marks.
func (c *command) listSeeds(ctx context.Context, p *plan.Plan, files func(observe.Stored) bool) *sweep.Sweep {
	if files == nil {
		return &sweep.Sweep{}
	}
	scope := sweep.Scope{Files: files, Stack: p.Stack, Moved: map[string]observe.Stored{}}
	for _, step := range p.Steps {
		vm := step.Existing()
		if vm == nil {
			continue
		}
		scope.Owners = append(scope.Owners, vm)
		if step.Spec != nil && step.Spec.SeedStorage != "" {
			to := observe.Stored{Node: c.cluster.Location(vm.Node, step.Spec.SeedStorage).Node}
			to.ID = pve.ISOVolume(step.Spec.SeedStorage, pve.ISOName(vm.Mark.Seed))
			scope.Moved[step.Name] = to
		}
		name, ours := seed.ParseName(pve.ISOName(vm.Mark.Seed))
		place := c.cluster.Location(vm.Node, pve.StorageOf(vm.Mark.Seed))
		if storage, _ := c.cluster.Node(place.Node).Storage(place.Storage); ours && storage.Active {
			known := observe.Stored{Volume: pve.Volume{ID: vm.Mark.Seed}, Name: name, Node: place.Node}
			scope.Known = append(scope.Known, known)
		}
	}
	return sweep.List(ctx, c.client, c.cluster, scope)
}

// sweep deletes those of the seeds that it can prove unused, and adds what it did to the result.
func (c *command) sweep(ctx context.Context, seeds *sweep.Sweep, result *report.Report) {
	if len(seeds.Files) > 0 {
		if ctx.Err() != nil {
			result.Warnings = append(result.Warnings, "unused seeds may be left, because the run was cut short")
			return
		}
		c.Events.Emit(event.Event{Kind: event.Entered, Stage: event.CleanUp})
	}
	if err := seeds.Prove(ctx); err != nil {
		failAfterWrites(result, err)
		return
	}
	result.Files = append(result.Files, seeds.Delete(ctx, c.begin())...)
	result.Warnings = append(result.Warnings, seeds.Warnings...)
}

// failAfterWrites fails the run. VMs may have been changed, so it is no refusal of the input, whatever its cause.
func failAfterWrites(result *report.Report, err error) {
	if result.Error = explain.Error(err); result.Refused() {
		result.Error.Code = report.ProxmoxFailed
	}
}

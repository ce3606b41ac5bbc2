package engine

import (
	"context"
	"slices"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/sweep"
	"seedd/internal/report"
)

// expire removes the VMs whose time to live has passed, with their seeds. Their ttl is the consent.
func (c *command) expire(ctx context.Context) (report.Report, error) {
	p, err := c.planExpiry(ctx)
	if err != nil {
		return report.Report{}, err
	}
	return c.carryOut(ctx, p, seedsOfRemoved(p))
}

func (c *command) planExpiry(ctx context.Context) (*plan.Plan, error) {
	if err := c.survey(ctx); err != nil {
		return nil, err
	}
	if err := c.cluster.ReadMembers(ctx, c.client, c.Scope.search()); err != nil {
		return nil, err
	}
	return plan.Expire(c.Scope.Stack(), c.cluster, time.Now()), nil
}

// seedsOfRemoved selects the seeds of the VMs that the plan removes. It returns nil if there are none.
func seedsOfRemoved(p *plan.Plan) func(observe.Stored) bool {
	if !p.Writes() {
		return nil
	}
	removed := map[[2]string]bool{}
	for _, step := range p.Steps {
		removed[[2]string{step.Stack, step.Name}] = step.Writes()
	}
	return func(s observe.Stored) bool { return !s.Name.Pushed && removed[[2]string{s.Name.Stack, s.Name.VM}] }
}

// gc is expire with consent, and also deletes old seeds that no VM in the whole cluster names.
func (c *command) gc(ctx context.Context) (report.Report, error) {
	p, err := c.planExpiry(ctx)
	if err == nil {
		err = c.check(ctx, p)
	}
	if err != nil {
		return report.Report{}, err
	}
	old, err := c.findGarbage(ctx)
	if err != nil {
		return report.Report{}, err
	}
	if c.DryRun {
		planned := c.show(ctx, p)
		planned.Files, planned.Warnings = append(old.Planned(), old.Kept...), old.Warnings
		return planned, nil
	}
	seeds := c.listSeeds(ctx, p, seedsOfRemoved(p))
	if err := c.askConsent(ctx, p, old.Planned()); err != nil {
		return report.Report{}, err
	}
	if err := c.announce(p, append(old.Planned(), seeds.Planned()...)); err != nil {
		return report.Report{}, err
	}

	result := c.apply(ctx, p, seeds)
	c.keepRewritten(ctx, old)
	result.Files = append(result.Files, old.Delete(ctx, c.begin())...)
	result.Warnings = append(result.Warnings, old.Warnings...)
	return result, nil
}

func (c *command) findGarbage(ctx context.Context) (*sweep.Sweep, error) {
	// Most seeds are in the VMs that have been read. Unless another is left, nobody else's VM needs reading.
	attached := map[string]bool{}
	for _, vm := range c.cluster.VMs {
		for _, drive := range vm.Drives() {
			attached[drive.Volume] = true
		}
	}
	stack := c.Scope.Stack()
	old := sweep.List(ctx, c.client, c.cluster, sweep.Scope{Files: func(s observe.Stored) bool {
		return (stack == "" || s.Name.Stack == stack) && (c.Pushed || !s.Name.Pushed) &&
			time.Since(s.Changed) >= c.Grace && !attached[s.ID]
	}})
	if err := old.Prove(ctx); err != nil || len(old.Files) == 0 {
		return old, err
	}
	all, err := observe.SeesEveryVM(ctx, c.client)
	if !all {
		old.Keep(func(sweep.File) string {
			return "a VM that the token cannot see may use it: gc needs VM.Audit on /vms"
		})
	}
	return old, err
}

// keepRewritten spares the files that were uploaded again while consent was asked for: they are on their way to a VM.
func (c *command) keepRewritten(ctx context.Context, old *sweep.Sweep) {
	if len(old.Files) == 0 {
		return
	}
	now := sweep.List(ctx, c.client, c.cluster, sweep.Scope{Files: func(observe.Stored) bool { return true }})
	old.Keep(func(file sweep.File) string {
		later := func(f sweep.File) bool {
			return f.ID == file.ID && f.Nodes[0] == file.Nodes[0] && f.Changed.After(file.Changed)
		}
		if slices.ContainsFunc(now.Files, later) {
			return "it was written again meanwhile"
		}
		return ""
	})
}

package engine

import (
	"context"
	"slices"
	"strconv"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// Plan returns what Up would do. It writes nothing.
func (e *Engine) Plan(ctx context.Context, stack *manifest.Stack, opts Options) report.Report {
	p, cluster, err := e.plan(ctx, stack, opts)
	if err == nil {
		err = e.check(ctx, p, cluster)
	}
	if err != nil {
		return refuse(stack.Name, err)
	}
	return p.Report()
}

func (e *Engine) plan(ctx context.Context, stack *manifest.Stack, opts Options) (*plan.Plan, *observe.Cluster, error) {
	cluster, err := observe.ForStack(ctx, e.client, stack)
	if err != nil {
		return nil, nil, err
	}
	p, findings := plan.Up(stack, cluster, plan.Options{Prune: opts.Prune, Start: opts.Start, Now: time.Now()})
	return p, cluster, findings.Err()
}

// Up makes the cluster match the stack.
func (e *Engine) Up(patient context.Context, stack *manifest.Stack, opts Options) report.Report {
	ctx, cancel := opts.untilStop(patient)
	defer cancel()

	p, cluster, err := e.plan(ctx, stack, opts)
	if err == nil && e.settle(ctx, cluster, opts.Events, func(upid pve.UPID) bool { return outdates(upid, p) }) {
		p, cluster, err = e.plan(ctx, stack, opts)
	}
	if err == nil {
		err = e.check(ctx, p, cluster)
	}
	if err == nil {
		err = opts.consent(p.Report())
	}
	if err != nil {
		return refuse(stack.Name, err)
	}

	run := e.applier.Begin(patient, cluster, opts.Events)
	result := report.Report{Stack: stack.Name, VMs: run.Apply(ctx, p), Warnings: p.Warnings}
	if stale := staleSeeds(p, opts.Prune); opts.Prune || supersedesSeeds(p) || slices.ContainsFunc(cluster.Seeds, stale) {
		e.sweepStack(ctx, run, cluster, p, stale, &result)
	}
	return result
}

// outdates reports whether a running task is about to change what the plan rests on.
func outdates(upid pve.UPID, p *plan.Plan) bool {
	if upid.Type() == pve.TaskClone {
		return p.NearStub
	}
	return (upid.Type() == pve.TaskDestroy || upid.Type() == pve.TaskStop) &&
		slices.ContainsFunc(p.Steps, func(s *plan.Step) bool { return upid.ID() == strconv.Itoa(s.VMID) })
}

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

// GCOptions says what GC may take.
type GCOptions struct {
	Options
	Grace  time.Duration // younger seeds may be on their way to a VM
	Pushed bool          // also take files that push placed
	DryRun bool
}

// Expire removes the stack's VMs whose time to live has passed, with their seeds. Their ttl is the consent.
func (e *Engine) Expire(ctx context.Context, stack string, opts Options) report.Report {
	cluster, err := observe.Members(ctx, e.client, stack, nil)
	if err != nil {
		return refuse(stack, err)
	}
	p := plan.Expired(stack, cluster, time.Now())
	if err := e.check(ctx, p, cluster); err != nil {
		return refuse(stack, err)
	}
	return e.expire(ctx, cluster, p, opts)
}

func (e *Engine) expire(patient context.Context, cluster *observe.Cluster, p *plan.Plan, opts Options) report.Report {
	ctx, cancel := opts.untilStop(patient)
	defer cancel()
	run := e.applier.Begin(patient, cluster, opts.Events)
	result := report.Report{Stack: p.Stack, VMs: run.Apply(ctx, p), Warnings: offlineNodes(cluster)}
	if p.Writes() {
		type member struct{ stack, name string }
		expired := map[member]bool{}
		for _, step := range p.Steps {
			expired[member{step.Stack, step.Name}] = step.Action == report.Remove
		}
		e.sweepStack(ctx, run, cluster, p, func(s observe.Stored) bool { return !s.Name.Pushed && expired[member{s.Name.Stack, s.Name.VM}] }, &result)
	}
	return result
}

// GC removes expired VMs, and old seeds that no VM in the whole cluster names, of one stack or with "" of all.
func (e *Engine) GC(patient context.Context, stack string, opts GCOptions) report.Report {
	ctx, cancel := opts.untilStop(patient)
	defer cancel()
	cluster, err := observe.Members(ctx, e.client, stack, nil)
	if err != nil {
		return refuse(stack, err)
	}
	p := plan.Expired(stack, cluster, time.Now())
	found, err := e.findGarbage(ctx, cluster, func(s observe.Stored) bool {
		return (stack == "" || s.Name.Stack == stack) && (opts.Pushed || !s.Name.Pushed) && time.Since(s.Changed) >= opts.Grace
	})
	if err == nil {
		err = e.check(ctx, p, cluster)
	}
	if err != nil {
		return refuse(stack, err)
	}
	planned := p.Report()
	planned.Files = found.Planned()
	if opts.DryRun {
		planned.Files, planned.Warnings = append(planned.Files, found.Kept...), append(offlineNodes(cluster), found.Warnings...)
		return planned
	}
	if err := opts.consent(planned); err != nil {
		return refuse(stack, err)
	}

	result := e.expire(patient, cluster, p, opts.Options)
	if agreed := found.Unused; len(agreed) > 0 {
		// Time has passed, in which a file may have been attached or written again.
		found, err = e.findGarbage(ctx, cluster, func(s observe.Stored) bool { return slices.Contains(agreed, s) })
		if err != nil {
			found = sweep.Found{Unused: agreed}
			found.Keep("the cluster could not be read again: " + err.Error())
		}
	}
	result.Files = append(result.Files, found.Delete(ctx, e.applier.Begin(patient, cluster, opts.Events).DeleteVolume)...)
	result.Warnings = append(result.Warnings, found.Warnings...)
	return result
}

func (e *Engine) findGarbage(ctx context.Context, cluster *observe.Cluster, files func(observe.Stored) bool) (sweep.Found, error) {
	found, err := sweep.Find(ctx, e.client, cluster, sweep.Scope{Files: files, VMs: func(observe.Guest) bool { return true }})
	if err != nil || len(found.Unused) == 0 {
		return found, err
	}
	all, err := observe.SeesEveryVM(ctx, e.client)
	if !all {
		found.Keep("a VM that the token cannot see may use it: gc needs VM.Audit on /vms")
	}
	return found, err
}

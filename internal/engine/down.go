package engine

import (
	"context"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// Down removes the named VMs, or with nil all of the stack's, and then the stack's seeds that nothing names.
func (e *Engine) Down(patient context.Context, stack string, vms []manifest.VM, opts Options) report.Report {
	ctx, cancel := opts.untilStop(patient)
	defer cancel()

	// A clone has no mark until it is nearly done, and an upload no name in any task list.
	unfinished := func(upid pve.UPID) bool {
		return slices.Contains([]pve.TaskType{pve.TaskClone, pve.TaskUpload, pve.TaskDestroy}, upid.Type())
	}
	cluster, err := observe.Members(ctx, e.client, stack, vms)
	if err == nil && e.settle(ctx, cluster, opts.Events, unfinished) {
		cluster, err = observe.Members(ctx, e.client, stack, vms)
	}
	if err != nil {
		return refuse(stack, err)
	}
	p := plan.DownAll(stack, cluster)
	if vms != nil {
		all, err := observe.SeesEveryVM(ctx, e.client)
		cluster.HiddenRisk = err == nil && !all
		p = plan.Down(stack, vms, cluster)
	}
	if err = e.check(ctx, p, cluster); err == nil {
		err = opts.consent(p.Report())
	}
	if err != nil {
		return refuse(stack, err)
	}

	run := e.applier.Begin(patient, cluster, opts.Events)
	result := report.Report{Stack: stack, VMs: run.Apply(ctx, p), Warnings: append(p.Warnings, offlineNodes(cluster)...)}
	e.sweepStack(ctx, run, cluster, p, func(s observe.Stored) bool { return !s.Name.Pushed && s.Name.Stack == stack }, &result)
	return result
}

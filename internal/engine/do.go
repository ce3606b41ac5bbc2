package engine

import (
	"context"

	"seedd/internal/manifest"
	"seedd/internal/report"
)

// Do carries a request out. Whatever goes wrong is in the report.
func (e *Engine) Do(ctx context.Context, req Request, controls Controls) report.Report {
	var planned *report.Report
	opts := Options{Events: controls.Events, Stop: controls.Stop, Prune: req.Prune, Start: req.Start}
	opts.Confirm = func(doomed report.Report) bool {
		if req.DryRun {
			planned = &doomed
			return false
		}
		return req.Consent.covers(doomed) || (controls.Ask != nil && controls.Ask(doomed))
	}
	stack, named := req.Scope.Manifest()
	name, push := req.Scope.Stack(), PushOptions{Options: opts, Nodes: req.Nodes, Storage: req.Storage}
	switch {
	case req.Command == Push && req.File != nil:
		return e.PushFile(ctx, req.File.Label, req.File.File, push)
	case req.Scope.extent == unset:
	case req.Command == Push && named:
		return e.Push(ctx, stack, push)
	case req.Command == Up && named && req.DryRun:
		return e.Plan(ctx, stack, opts)
	case req.Command == Up && named:
		return e.Up(ctx, stack, opts)
	case req.Command == Down && name != "":
		var vms []manifest.VM
		if named {
			vms = append([]manifest.VM{}, stack.VMs...)
		}
		if result := e.Down(ctx, name, vms, opts); planned == nil {
			return result
		}
		return *planned
	case req.Command == List:
		return e.List(ctx, name)
	case req.Command == GC && !named:
		return e.GC(ctx, name, GCOptions{Options: opts, Grace: req.Grace, Pushed: req.Pushed, DryRun: req.DryRun})
	case req.Command == Expire && req.Scope.extent == wholeStack:
		return e.Expire(ctx, name, opts)
	}
	return refuse(name, report.Errorf(report.Internal, "%q cannot be done for this scope", req.Command))
}

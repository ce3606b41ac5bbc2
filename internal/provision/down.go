package provision

import (
	"context"
	"slices"

	"seedd/internal/apply"
	"seedd/internal/event"
	"seedd/internal/explain"
	"seedd/internal/manifest"
	"seedd/internal/observe"
	"seedd/internal/plan"
	"seedd/internal/report"
	"seedd/internal/seed"
	"seedd/internal/sweep"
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

func offlineNodes(cluster *observe.Cluster) []string {
	var warnings []string
	for _, node := range cluster.Nodes {
		if !node.Online {
			warnings = append(warnings, "node "+node.Name+" does not answer, so whatever is on it was not seen")
		}
	}
	return warnings
}

// sweepStack deletes the selected seeds that no VM of the plan's stacks names.
func (e *Engine) sweepStack(ctx context.Context, run *apply.Run, cluster *observe.Cluster, p *plan.Plan, files func(observe.Stored) bool, result *report.Report) {
	if ctx.Err() != nil {
		result.Warnings = append(result.Warnings, "unused seeds were not looked for, because the run was cut short")
		return
	}
	inStack, members := observe.InStack(p.Stack), map[int]bool{}
	scope := sweep.Scope{Files: files, VMs: func(g observe.Guest) bool { return inStack(g) || members[g.VMID] }}
	for _, vm := range cluster.VMs {
		members[vm.VMID] = true
	}
	for _, step := range p.Steps {
		if step.Have == nil {
			continue
		}
		volid := step.Have.Mark.Seed
		name, ours := seed.ParseName(pve.ISOName(volid))
		stored := observe.Stored{Volume: pve.Volume{ID: volid}, Name: name, Node: cluster.Shelf(step.Have.Node, pve.StorageOf(volid)).Node}
		if storage, _ := cluster.Node(stored.Node).Storage(pve.StorageOf(volid)); ours && storage.Active && files(stored) {
			scope.Known = append(scope.Known, stored)
		}
	}

	run.Events().Emit(event.Event{Kind: event.Entered, Stage: event.CleanUp})
	found, err := sweep.Find(ctx, e.client, cluster, scope)
	if err != nil {
		result.Error = explain.Error(err)
		// VMs were changed, so this is no refusal of the input, whatever its cause.
		if result.Refused() {
			result.Error.Code = report.ProxmoxFailed
		}
		return
	}
	result.Files = append(result.Files, found.Delete(ctx, run.DeleteVolume)...)
	result.Warnings = append(result.Warnings, found.Warnings...)
}

package engine

import (
	"context"
	"slices"

	"seedd/internal/engine/apply"
	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/sweep"
	"seedd/internal/identity/seed"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// sweepStack deletes the selected seeds that no VM of the plan's stacks names.
func (e *Engine) sweepStack(ctx context.Context, run *apply.Run, cluster *observe.Cluster, p *plan.Plan, files func(observe.Stored) bool, result *report.Report) {
	if ctx.Err() != nil {
		result.Warnings = append(result.Warnings, "unused seeds were not looked for, because the run was cut short")
		return
	}
	run.Enter(event.CleanUp)
	found, err := sweep.Find(ctx, e.client, cluster, stackScope(cluster, p, files))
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

// stackScope counts the references of the stack's VMs alone, and adds the seeds that their marks named to those listed.
func stackScope(cluster *observe.Cluster, p *plan.Plan, files func(observe.Stored) bool) sweep.Scope {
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
	return scope
}

func supersedesSeeds(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Steps, func(s *plan.Step) bool { return s.Have != nil && s.Have.Mark.Seed != s.Seed })
}

// staleSeeds selects the seeds that the plan's VMs had before. Those of other names may be on their way
// to another run's VMs, unless pruning says that this manifest is the whole stack.
func staleSeeds(p *plan.Plan, prune bool) func(observe.Stored) bool {
	wanted := map[string]string{}
	for _, step := range p.Steps {
		if step.Action != report.Remove {
			wanted[step.Name] = step.Seed
		}
	}
	return func(s observe.Stored) bool {
		current, planned := wanted[s.Name.VM]
		return !s.Name.Pushed && s.Name.Stack == p.Stack && (planned && current != "" && s.ID != current || !planned && prune)
	}
}

package runner

import (
	"context"

	"seedd/internal/engine"
	"seedd/internal/engine/explain"
	"seedd/internal/manifest"
	"seedd/internal/report"
)

// Drift is how a stack differs from an order that was applied to it.
type Drift struct {
	Mendable bool          // an up has something to do, without the VMs in Skip
	Skip     []string      // VMs that cannot be mended, or are not to be
	Absent   []string      // those of them that have a ttl and are gone
	Rest     report.Report // the plan's rows that need a person, or why there is no plan
}

// Drift plans the order.
func (r Runner) Drift(ctx context.Context, order Order, stack string) Drift {
	req, err := order.Request(ctx, engine.Up, manifest.Options{Stack: stack})
	if err != nil {
		return Drift{Rest: report.Failure(stack, explain.Error(err))}
	}
	req.DryRun = true
	plan := r.Engine.Do(ctx, req, engine.Controls{})
	specs, _ := req.Scope.Manifest()
	expires := map[string]bool{}
	for _, vm := range specs.VMs {
		expires[vm.Name] = vm.TTL > 0
	}

	d := Drift{Rest: report.Failure(stack, plan.Error)}
	for _, vm := range plan.VMs {
		switch {
		case vm.Action == report.Create && vm.Instance == "" && expires[vm.Name]:
			// Nothing shows whether it expired, and it must not come back each time that it has.
			d.Skip, d.Absent = append(d.Skip, vm.Name), append(d.Absent, vm.Name)
		case vm.Action == report.Create || vm.Action == report.Update || vm.Action == report.Wait:
			d.Mendable = true
		case vm.Action != report.Keep:
			d.Skip, d.Rest.VMs = append(d.Skip, vm.Name), append(d.Rest.VMs, vm)
		}
	}
	return d
}

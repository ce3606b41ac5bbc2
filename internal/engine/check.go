package engine

import (
	"context"
	"fmt"
	"slices"

	"seedd/internal/engine/access"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/report"
)

// check is everything that can stop a plan before its first write.
func (e *Engine) check(ctx context.Context, p *plan.Plan, cluster *observe.Cluster) error {
	if !p.Writes() {
		return nil
	}
	if cluster.NoQuorum {
		return report.Errorf(report.NoQuorum, "the cluster has no quorum, so it takes no changes").Fix("bring enough nodes back, and run this again")
	}
	if err := e.checkPools(ctx, p, cluster); err != nil {
		return err
	}
	return e.require(ctx, access.Needs(p, cluster.Version))
}

func (e *Engine) require(ctx context.Context, needs []access.Need) error {
	missing, err := access.Missing(ctx, e.client, needs)
	if len(missing) > 0 && err == nil {
		return access.Refusal(e.client.User(), missing)
	}
	return err
}

// checkPools refuses a pool that the token would see if it existed.
func (e *Engine) checkPools(ctx context.Context, p *plan.Plan, cluster *observe.Cluster) error {
	checked := slices.Clone(cluster.Pools)
	for _, step := range p.Steps {
		if step.Clone == nil || step.Spec.Pool == "" || slices.Contains(checked, step.Spec.Pool) {
			continue
		}
		pool := step.Spec.Pool
		checked = append(checked, pool)
		hidden, err := access.Missing(ctx, e.client, []access.Need{{Paths: []string{"/pool/" + pool}, Privileges: []string{"Pool.Audit"}}})
		if err != nil {
			return err
		}
		if len(hidden) == 0 {
			return report.Errorf(report.InvalidInput, "%s: pool %q does not exist", step.Spec.At("pool"), pool).Fix("create it with: pveum pool add %s", pool)
		}
	}
	return nil
}

func (o Options) consent(planned report.Report) error {
	planned.VMs = slices.DeleteFunc(slices.Clone(planned.VMs), func(vm report.VM) bool { return !vm.Action.Destroys() })
	if len(planned.VMs)+len(planned.Files) == 0 || o.Confirm != nil && o.Confirm(planned) {
		return nil
	}
	first := "an unused seed"
	if len(planned.VMs) > 0 {
		first = planned.VMs[0].Name
	}
	if more := len(planned.VMs) + len(planned.Files) - 1; more > 0 {
		first += fmt.Sprintf(" and %d more", more)
	}
	return report.Errorf(report.NotConfirmed, "nothing was changed: this would destroy %s, which needs consent", first).
		Fix("give --yes; through the API, ?prune=true or ?replace=true")
}

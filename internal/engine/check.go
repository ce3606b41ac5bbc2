package engine

import (
	"cmp"
	"context"
	"slices"

	"seedd/internal/engine/access"
	"seedd/internal/engine/plan"
	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
	"seedd/internal/report/diag"
)

// check is everything that can stop a plan before its first write.
func (c *command) check(ctx context.Context, p *plan.Plan) error {
	if !p.Writes() {
		return nil
	}
	if c.cluster.NoQuorum {
		return plan.NoQuorum()
	}
	if err := c.checkPools(ctx, p); err != nil {
		return err
	}
	// Side by side, since each costs a round trip before the first write.
	var forbidden diag.List
	var lacking error
	err := parallel.All(ctx,
		func(ctx context.Context) (err error) {
			forbidden, err = access.Forbidden(ctx, c.client, c.cluster, p)
			return err
		},
		func(ctx context.Context) error {
			lacking = c.require(ctx, access.Needs(p, c.cluster.Version))
			return nil
		},
	)
	if err = cmp.Or(err, forbidden.Err(), lacking); err != nil {
		return err
	}
	return c.images().Check(ctx, p.Builds)
}

func (c *command) require(ctx context.Context, needs []access.Need) error {
	missing, err := access.Missing(ctx, c.client, needs)
	if len(missing) > 0 && err == nil {
		return access.Refusal(c.client.User(), missing)
	}
	return err
}

// checkPools refuses a pool that the token would see if it existed.
func (c *command) checkPools(ctx context.Context, p *plan.Plan) error {
	checked := slices.Clone(c.cluster.Pools)
	for _, step := range p.Steps {
		if step.Creation() == nil || step.Spec.Pool == "" || slices.Contains(checked, step.Spec.Pool) {
			continue
		}
		pool := step.Spec.Pool
		checked = append(checked, pool)
		seeing := access.Need{Paths: []string{"/pool/" + pool}, Privileges: []string{"Pool.Audit"}}
		hidden, err := access.Missing(ctx, c.client, []access.Need{seeing})
		if err != nil {
			return err
		}
		if len(hidden) == 0 {
			return report.Errorf(report.InvalidInput, "%s: pool %q does not exist", step.Spec.At("pool"), pool).
				Fix("create it with: pveum pool add %s", pool)
		}
	}
	return nil
}

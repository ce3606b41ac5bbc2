package engine

import (
	"cmp"
	"context"
	"slices"

	"seedd/internal/engine/access"
	"seedd/internal/engine/plan"
	"seedd/internal/manifest"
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

func (c *command) checkPools(ctx context.Context, p *plan.Plan) error {
	var checked []string
	for _, step := range p.Steps {
		if step.Creation() != nil && !slices.Contains(checked, step.Spec.Pool) {
			if err := c.checkPool(ctx, step.Spec); err != nil {
				return err
			}
			checked = append(checked, step.Spec.Pool)
		}
	}
	return nil
}

// checkPool refuses a pool that the token would see if it existed.
func (c *command) checkPool(ctx context.Context, spec *manifest.VM) error {
	if spec.Pool == "" || slices.Contains(c.cluster.Pools, spec.Pool) {
		return nil
	}
	seeing := access.Need{Paths: []string{"/pool/" + spec.Pool}, Privileges: []string{"Pool.Audit"}}
	if hidden, err := access.Missing(ctx, c.client, []access.Need{seeing}); err != nil || len(hidden) > 0 {
		return err
	}
	return report.Errorf(report.InvalidInput, "%s: pool %q does not exist", spec.At("pool"), spec.Pool).
		Fix("create it with: pveum pool add %s", spec.Pool)
}

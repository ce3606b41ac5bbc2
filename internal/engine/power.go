package engine

import (
	"context"

	"seedd/internal/engine/plan"
	"seedd/internal/report"
	"seedd/pve"
)

// power starts, stops or restarts the VMs of the scope.
func (c *command) power(ctx context.Context, to report.Action) (report.Report, error) {
	search := c.Scope.search()
	err := c.surveySettled(ctx, func(upid pve.UPID) bool { return c.touches(upid, search) })
	if err == nil {
		err = c.cluster.ReadMembers(ctx, c.client, search)
	}
	if err == nil {
		err = c.cluster.ReadHalts(ctx, c.client)
	}
	if err != nil {
		return report.Report{}, err
	}
	var p *plan.Plan
	if stack, hasManifest := c.Scope.Manifest(); hasManifest {
		p, err = plan.Switch(to, stack, c.cluster, c.planOptions())
	} else {
		p, err = plan.SwitchAll(to, c.Scope.Stack(), c.cluster, c.planOptions())
	}
	if err != nil {
		return report.Report{}, err
	}
	return c.carryOut(ctx, p, nil)
}

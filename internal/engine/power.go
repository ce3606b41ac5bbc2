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
	p, err := c.planPower(ctx, to)
	if err != nil {
		return report.Report{}, err
	}
	return c.carryOut(ctx, p, nil)
}

func (c *command) planPower(ctx context.Context, to report.Action) (*plan.Plan, error) {
	opts := c.planOptions()
	if _, hasManifest := c.Scope.Manifest(); !hasManifest {
		return plan.SwitchAll(to, c.Scope.Stack(), c.cluster, opts)
	}
	stack, _, err := c.addressed(ctx, c.cluster, opts)
	if err != nil {
		return nil, err
	}
	return plan.Switch(to, stack, c.cluster, opts)
}

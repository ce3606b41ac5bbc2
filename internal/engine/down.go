package engine

import (
	"context"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/report"
	"seedd/pve"
)

// down removes the VMs of the scope, and then the stack's seeds that nothing names.
func (c *command) down(ctx context.Context) (report.Report, error) {
	// A clone has no mark until it is nearly done, and an upload no name in any task list.
	err := c.surveySettled(ctx, func(upid pve.UPID) bool {
		return slices.Contains([]pve.TaskType{pve.TaskClone, pve.TaskUpload, pve.TaskDestroy}, upid.Type())
	})
	if err == nil {
		err = c.cluster.ReadMembers(ctx, c.client, c.Scope.search())
	}
	if err != nil {
		return report.Report{}, err
	}
	var p *plan.Plan
	if stack, named := c.Scope.Manifest(); named {
		c.cluster.ReadHiddenRisk(ctx, c.client)
		p = plan.Down(stack, c.cluster, c.planOptions())
	} else {
		p = plan.DownAll(c.Scope.Stack(), c.cluster)
	}
	if err := p.Narrow(c.Only); err != nil {
		return report.Report{}, err
	}
	named := map[string]bool{}
	for _, step := range p.Steps {
		named[step.Name] = true
	}
	return c.carryOut(ctx, p, func(s observe.Stored) bool {
		return !s.Name.Pushed && s.Name.Stack == p.Stack && (!p.Narrowed || named[s.Name.VM])
	})
}

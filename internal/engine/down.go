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
		p = plan.DownAll(c.Scope.Stack(), c.cluster, c.planOptions())
	}
	if err := p.Narrow(c.Only); err != nil {
		return report.Report{}, err
	}
	named := map[string]bool{}
	for _, step := range p.Steps {
		if _, refused := step.Work.(*plan.Refuse); !named[step.Name] && !refused {
			p.Holders = append(p.Holders, c.cluster.HoldersOf(p.Stack, step.Name)...)
		}
		named[step.Name] = true
	}
	for _, guest := range c.cluster.Unread {
		if stack, _, holds := guest.Listed().HolderOf(); holds && stack == p.Stack && c.DeleteData {
			return report.Report{}, report.Errorf(report.NodeUnreachable,
				"VM %d holds kept disks, and its node %s does not answer", guest.VMID, guest.Node).
				Fix("bring %s back, and run this again", guest.Node)
		}
	}
	return c.carryOut(ctx, p, func(s observe.Stored) bool {
		return !s.Name.Pushed && s.Name.Stack == p.Stack && (!p.Narrowed || named[s.Name.VM])
	})
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"seedd/internal/engine/access"
	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
)

const whyKept = "it has keep: down --delete-data frees it"

// dataRows returns what the plan would do with the kept disks of the VMs that it removes.
func (c *command) dataRows(p *plan.Plan) []report.File {
	switch {
	case !c.DeleteData:
		return plan.KeptRows(p.Holders, report.Keep, whyKept)
	case c.cluster.HiddenRisk:
		return plan.KeptRows(p.Holders, report.Remove,
			"--delete-data frees it, even if somebody attached it to a VM that the token cannot see")
	}
	return plan.KeptRows(p.Holders, report.Remove, "--delete-data frees it")
}

func (c *command) doomedData(p *plan.Plan) []report.File {
	return slices.DeleteFunc(c.dataRows(p), func(row report.File) bool { return !row.Action.Destroys() })
}

func (c *command) checkData(ctx context.Context, p *plan.Plan) error {
	if !c.DeleteData || len(p.Holders) == 0 {
		return nil
	}
	err := c.require(ctx, access.ForFreeing(p.Holders))
	if refusal, ok := errors.AsType[*report.Error](err); ok && refusal.Code == report.MissingPrivilege {
		refusal.Hint = "seedd doctor --optional MANIFEST prints the pveum commands that grant them"
	}
	return err
}

// settleData frees the plan's kept disks if that was asked for, and returns a row for each either way.
func (c *command) settleData(ctx context.Context, p *plan.Plan, vms []report.VM) (rows []report.File) {
	if !c.DeleteData {
		rows = plan.KeptRows(p.Holders, "", whyKept)
		for i := range rows {
			rows[i].Result = report.Skipped
		}
		return rows
	}
	run := c.begin()
	free := func(_ int, holder *observe.VM) error {
		name, _ := holder.Mark.HoldsFor()
		if slices.ContainsFunc(vms, func(vm report.VM) bool { return vm.Name == name && vm.Error != nil }) {
			return report.Errorf(report.DependencyFailed, "%s was not removed, so its disk stays", name).
				Fix("mend that failure, and run this again")
		}
		return run.FreeData(ctx, holder)
	}
	for i, err := range parallel.Errors(p.Holders, free) {
		own := plan.KeptRows(p.Holders[i:i+1], "", "")
		if len(own) == 0 && err != nil {
			own = []report.File{{Name: p.Holders[i].Mark.Name}}
		}
		for _, row := range own {
			if row.Result, row.Error = report.Removed, explain.Error(err); err != nil {
				row.Result = report.Failed
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// orphanedData returns the kept disks whose VM does not exist.
func (c *command) orphanedData(meant func(stack string) bool) []report.File {
	orphans := slices.DeleteFunc(slices.Clone(c.cluster.Holders), func(holder *observe.VM) bool {
		name, _ := holder.Mark.HoldsFor()
		exists := func(vm *observe.VM) bool { return vm.Is(holder.Mark.Stack, name) }
		// The guests of an offline node lose their names.
		mayBe := func(g observe.Guest) bool { return g.Stack() == holder.Mark.Stack && cmp.Or(g.Name, name) == name }
		return !meant(holder.Mark.Stack) || slices.ContainsFunc(c.cluster.VMs, exists) ||
			slices.ContainsFunc(c.cluster.Unread, mayBe)
	})
	return plan.KeptRows(orphans, "", "it is kept, and has no VM")
}

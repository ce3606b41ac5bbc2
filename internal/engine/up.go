package engine

import (
	"context"
	"slices"
	"strconv"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/identity"
	"seedd/internal/report"
	"seedd/pve"
)

// up makes the cluster match the manifest.
func (c *command) up(ctx context.Context) (report.Report, error) {
	stack, _ := c.Scope.Manifest()
	c.Scope = Named(stack.WithPool(c.DefaultPool))
	search := stack.Search()
	if err := c.surveySettled(ctx, func(upid pve.UPID) bool { return c.touches(upid, search) }); err != nil {
		return report.Report{}, err
	}
	p, err := c.planUp(ctx, c.planOptions())
	if err != nil {
		return report.Report{}, err
	}
	c.warnOfUnseen(ctx, p)
	stale := staleSeeds(p, c.Prune && !p.Narrowed)
	if !c.Prune && !supersedesSeeds(p) && !slices.ContainsFunc(c.cluster.Seeds, stale) {
		// This spares the usual run a listing of every storage.
		stale = nil
	}
	return c.carryOut(ctx, p, stale)
}

// planUp reads the stack's VMs after a survey, gives those with address: auto their seeds, and plans.
func (c *command) planUp(ctx context.Context, opts plan.Options) (_ *plan.Plan, err error) {
	stack, _ := c.Scope.Manifest()
	if err := c.cluster.ReadStack(ctx, c.client, stack); err != nil {
		return nil, err
	}
	if stack, opts.Leases, err = c.addressed(ctx, c.cluster, opts); err != nil {
		return nil, err
	}
	p, findings := plan.Up(stack, c.cluster, opts)
	return p, findings.Err()
}

func (c *command) planOptions() plan.Options {
	return plan.Options{
		Only: c.Only, Rebuild: c.Rebuild, Prune: c.Prune, Start: c.Start, DeleteData: c.DeleteData,
		Confined: c.Confined, Now: time.Now(),
	}
}

// touches reports whether a running task may be about to make, unmake, start or stop one of the stack's VMs.
func (c *command) touches(upid pve.UPID, search identity.Search) bool {
	switch upid.Type() {
	case pve.TaskClone:
		// Its task has the template's id, and its VM no name yet.
		return slices.ContainsFunc(c.cluster.SortedGuests(), func(g observe.Guest) bool {
			return g.Stub() && search.OnTheWay(g.VMID)
		})
	case pve.TaskDestroy, pve.TaskStart, pve.TaskStop, pve.TaskShutdown:
		vmid, _ := strconv.Atoi(upid.ID())
		guest := c.cluster.Guests[vmid]
		guest.VMID = vmid
		return observe.Matching(search, identity.Faint)(guest)
	default:
		return beginsTemplate(upid)
	}
}

func supersedesSeeds(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Steps, func(s *plan.Step) bool {
		return s.Existing() != nil && s.Target() != nil && s.Existing().Mark.Seed != s.Target().Seed
	})
}

// staleSeeds selects the seeds that the plan's VMs had before. Those of other names may be on their way
// to another run's VMs, unless pruning says that this manifest is the whole stack.
func staleSeeds(p *plan.Plan, prune bool) func(observe.Stored) bool {
	wanted, leaving := map[string]string{}, map[string]bool{}
	for _, step := range p.Steps {
		switch _, leaves := step.Work.(*plan.Remove); {
		case leaves:
			leaving[step.Name] = true
		case step.Target() != nil:
			wanted[step.Name] = step.Target().Seed
		case step.Existing() != nil:
			wanted[step.Name] = step.Existing().Mark.Seed
		default:
			wanted[step.Name] = ""
		}
	}
	return func(s observe.Stored) bool {
		if s.Name.Pushed || s.Name.Stack != p.Stack {
			return false
		}
		if current, planned := wanted[s.Name.VM]; planned {
			return current != "" && s.ID != current
		}
		return prune || leaving[s.Name.VM]
	}
}

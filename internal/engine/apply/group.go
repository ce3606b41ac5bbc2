package apply

import (
	"context"
	"errors"
	"slices"

	"seedd/internal/engine/plan"
	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
)

// group is the VMs of one manifest entry.
type group struct {
	name       string
	after      []*group
	backward   bool
	roll       *roll
	others     []*worker
	rolled     []*worker // those that are taken down and brought up again
	bystanders []*worker
	done       chan struct{}
	failed     bool // readable once done is closed
}

func runTogether(ctx context.Context, workers []*worker) {
	parallel.Errors(workers, func(_ int, w *worker) error {
		w.run(ctx)
		return nil
	})
}

// runInOrder runs each group once those that it comes after are up.
func runInOrder(ctx context.Context, workers []*worker, order plan.Order) {
	groups := formGroups(workers, order)
	err := errors.Join(parallel.Errors(groups, func(_ int, g *group) error {
		defer close(g.done)
		g.failed = true
		g.failed = !g.run(ctx)
		return nil
	})...)
	// Only a panic leaves a step without an end.
	for _, w := range workers {
		w.skip(err)
	}
}

func formGroups(workers []*worker, order plan.Order) []*group {
	var groups []*group
	byName, after := map[string]*group{}, map[*group][]string{}
	for _, w := range workers {
		g := byName[w.step.Spec.Group]
		if g == nil {
			g = &group{name: w.step.Spec.Group, backward: order == plan.Backward, done: make(chan struct{})}
			groups, byName[g.name], after[g] = append(groups, g), g, w.step.Spec.After
		}
		switch {
		case w.bystander:
			g.bystanders = append(g.bystanders, w)
		case w.step.Interrupts():
			g.rolled = append(g.rolled, w)
		default:
			g.others = append(g.others, w)
		}
	}
	joined := map[*group][]*group{}
	for _, g := range groups {
		for _, name := range after[g] {
			// A group with a count of zero has no VMs to wait for.
			first, second := byName[name], g
			if first == nil || order == plan.AllAtOnce {
				continue
			} else if order == plan.Backward {
				first, second = second, first
			}
			second.after = append(second.after, first)
			joined[second], joined[first] = append(joined[second], first), append(joined[first], second)
		}
	}
	for _, g := range groups {
		g.join(newRoll(), joined)
	}
	return groups
}

// join puts the group into the roll, with all that after joins it to, unless it is in one already.
func (g *group) join(r *roll, joined map[*group][]*group) {
	if g.roll == nil {
		g.roll, r.members = r, slices.Concat(r.members, g.members(), g.bystanders)
		for _, other := range joined[g] {
			other.join(r, joined)
		}
	}
}

func (g *group) members() []*worker { return slices.Concat(g.others, g.rolled) }

// run reports whether the whole group came up.
func (g *group) run(ctx context.Context) bool {
	for _, first := range g.after {
		holdUp(g.members(), "group "+first.name)
		if <-first.done; first.failed {
			skipAll(g.members(), g.blockedBy(first))
			return false
		}
		holdUp(g.members(), "")
	}

	holdUp(g.rolled, "the rest of its group")
	runTogether(ctx, g.others)
	if i := slices.IndexFunc(g.others, (*worker).failed); i >= 0 {
		skipAll(g.rolled, heldBack(g.others[i]))
	}
	for _, w := range g.rolled {
		g.roll.take(ctx, w)
	}
	return !slices.ContainsFunc(g.members(), (*worker).failed)
}

func (g *group) blockedBy(first *group) error {
	why := didNotComeUp("group " + first.name)
	if g.backward {
		why.Message = "group " + first.name + " did not stop"
	}
	return why
}

func holdUp(workers []*worker, by string) {
	for _, w := range workers {
		w.heldUp(by)
	}
}

func skipAll(workers []*worker, why error) {
	for _, w := range workers {
		w.skip(why)
	}
}

func didNotComeUp(what string) *report.Error {
	return report.Errorf(report.DependencyFailed, "%s did not come up", what).
		Fix("mend that failure, and run this again")
}

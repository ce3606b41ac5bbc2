package apply

import (
	"context"
	"errors"
	"slices"

	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
)

// group is the VMs of one manifest entry.
type group struct {
	name     string
	after    []*group
	roll     *roll
	others   []*worker
	replaced []*worker
	done     chan struct{}
	failed   bool // readable once done is closed
}

func runTogether(ctx context.Context, workers []*worker) {
	parallel.Errors(workers, func(_ int, w *worker) error {
		w.run(ctx)
		return nil
	})
}

// runInOrder runs each group once those that it comes after are up.
func runInOrder(ctx context.Context, workers []*worker) {
	groups := formGroups(workers)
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

func formGroups(workers []*worker) []*group {
	var groups []*group
	byName, after := map[string]*group{}, map[*group][]string{}
	for _, w := range workers {
		g := byName[w.step.Spec.Group]
		if g == nil {
			g = &group{name: w.step.Spec.Group, done: make(chan struct{})}
			groups, byName[g.name], after[g] = append(groups, g), g, w.step.Spec.After
		}
		if w.step.Removal() != nil {
			g.replaced = append(g.replaced, w)
		} else {
			g.others = append(g.others, w)
		}
	}
	joined := map[*group][]*group{}
	for _, g := range groups {
		for _, name := range after[g] {
			// A group with a count of zero has no VMs to wait for.
			if first := byName[name]; first != nil {
				g.after = append(g.after, first)
				joined[g], joined[first] = append(joined[g], first), append(joined[first], g)
			}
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
		g.roll, r.members = r, append(r.members, g.members()...)
		for _, other := range joined[g] {
			other.join(r, joined)
		}
	}
}

func (g *group) members() []*worker { return slices.Concat(g.others, g.replaced) }

// run reports whether the whole group came up.
func (g *group) run(ctx context.Context) bool {
	for _, first := range g.after {
		holdUp(g.members(), "group "+first.name)
		if <-first.done; first.failed {
			skipAll(g.members(), didNotComeUp("group "+first.name))
			return false
		}
		holdUp(g.members(), "")
	}

	holdUp(g.replaced, "the rest of its group")
	runTogether(ctx, g.others)
	if i := slices.IndexFunc(g.others, (*worker).failed); i >= 0 {
		skipAll(g.replaced, notReplaced(g.others[i]))
	}
	for _, w := range g.replaced {
		g.roll.replace(ctx, w)
	}
	return !slices.ContainsFunc(g.members(), (*worker).failed)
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

package apply

import (
	"context"
	"slices"
	"sync"

	"seedd/internal/report"
)

// group is the VMs of one manifest entry.
type group struct {
	name     string
	after    []string
	others   []*worker
	replaced []*worker
	done     chan struct{}
	failed   bool // readable once done is closed
}

func (g *group) add(w *worker) {
	g.after = w.step.Spec.After
	if w.step.Action == report.Replace {
		g.replaced = append(g.replaced, w)
	} else {
		g.others = append(g.others, w)
	}
}

func (g *group) run(ctx context.Context, groups map[string]*group) {
	defer close(g.done)
	all := slices.Concat(g.others, g.replaced)
	for _, name := range g.after {
		// A group with a count of zero has no VMs to wait for.
		if first := groups[name]; first != nil {
			together(all, func(w *worker) { w.waiting("group " + name) })
			if <-first.done; first.failed {
				g.failed = true
				together(all, func(w *worker) { w.skip("group " + name + " did not come up") })
				return
			}
			together(all, func(w *worker) { w.waiting("") })
		}
	}

	// A replacement starts only while the rest of its group is well, which an interrupted run may not have left it.
	together(g.replaced, func(w *worker) { w.waiting("the rest of its group") })
	together(g.others, func(w *worker) { w.run(ctx) })
	g.failed = slices.ContainsFunc(g.others, (*worker).failed)
	for _, w := range g.replaced {
		if g.failed {
			w.skip("another VM of its group did not come up, so it was not replaced")
			continue
		}
		w.waiting("")
		w.run(ctx)
		g.failed = w.failed()
	}
}

func together(workers []*worker, do func(*worker)) {
	var all sync.WaitGroup
	for _, w := range workers {
		all.Go(func() { do(w) })
	}
	all.Wait()
}

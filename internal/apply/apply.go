// Package apply carries a plan out. Every step looks at the VM, does the next thing that is missing, and looks again,
// so it is safe to kill, to repeat, and to run twice at once.
package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"seedd/internal/event"
	"seedd/internal/gate"
	"seedd/internal/observe"
	"seedd/internal/plan"
	"seedd/internal/report"
	"seedd/pve"
	"seedd/upload"
)

// Applier holds what all runs of a process share.
type Applier struct {
	client *pve.Client
	placer *upload.Placer
	gates  gate.Set
	slots  chan struct{} // nil without a limit
	clones sync.Map      // the VMID that each clone of this process is making, by UPID
}

// New returns an Applier that works on at most limit VMs at once, or with zero on as many as the locks allow.
func New(client *pve.Client, placer *upload.Placer, limit int) *Applier {
	a := &Applier{client: client, placer: placer}
	if limit > 0 {
		a.slots = make(chan struct{}, limit)
	}
	return a
}

// Awaits reports whether a run of this process is waiting for the task, which then needs no other watcher.
func (a *Applier) Awaits(upid pve.UPID) bool {
	_, ok := a.clones.Load(upid)
	return ok
}

// Run is one plan at work.
type Run struct {
	*Applier
	cluster *observe.Cluster
	events  event.Sink
	// patient outlasts a request to stop, so that a write that has been sent is seen to its end.
	patient context.Context
}

// Begin starts a run that lasts as long as ctx. Its methods take a second context, whose end only stops new work.
func (a *Applier) Begin(ctx context.Context, cluster *observe.Cluster, events event.Sink) *Run {
	return &Run{Applier: a, cluster: cluster, events: events, patient: ctx}
}

// Apply returns a row for each step. One VM's failure stops only those that depend on it.
func (r *Run) Apply(ctx context.Context, p *plan.Plan) []report.VM {
	var workers, removals []*worker
	groups := map[string]*group{}
	for _, step := range p.Steps {
		w := newWorker(r, step)
		workers = append(workers, w)
		if step.Spec == nil || step.Action == report.Remove || step.Probe {
			removals = append(removals, w)
			continue
		}
		if groups[step.Spec.Group] == nil {
			groups[step.Spec.Group] = &group{name: step.Spec.Group, done: make(chan struct{})}
		}
		groups[step.Spec.Group].add(w)
	}

	// What leaves goes first, since what comes may want its addresses.
	together(removals, func(w *worker) { w.run(ctx) })
	var all sync.WaitGroup
	for _, g := range groups {
		all.Go(func() { g.run(ctx, groups) })
	}
	all.Wait()

	rows := make([]report.VM, len(workers))
	for i, w := range workers {
		rows[i] = w.row
		if p.Stack == "" {
			rows[i].Stack = w.step.Stack
		}
	}
	flagSharedAddresses(rows)
	return rows
}

func together(workers []*worker, do func(*worker)) {
	var all sync.WaitGroup
	for _, w := range workers {
		all.Go(func() { do(w) })
	}
	all.Wait()
}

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

// flagSharedAddresses catches clones that kept their template's machine id, and so got one DHCP lease.
func flagSharedAddresses(rows []report.VM) {
	holders := map[string][]string{}
	for _, row := range rows {
		for _, address := range row.Addresses {
			holders[address] = append(holders[address], row.Name)
		}
	}
	for i, row := range rows {
		for _, address := range row.Addresses {
			if names := holders[address]; len(names) > 1 {
				rows[i].Warnings = append(rows[i].Warnings, fmt.Sprintf("%s all have the address %s: if it came from DHCP, empty /etc/machine-id in the template",
					strings.Join(names[:min(len(names), 5)], ", "), address))
			}
		}
	}
}

// Events returns where the run's events go.
func (r *Run) Events() event.Sink { return r.events }

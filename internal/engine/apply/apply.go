// Package apply carries a plan out. Every step looks at the VM, does the next thing that is missing, and looks again,
// so it is safe to kill, to pause, to repeat, and to run twice at once.
package apply

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/queueing/gate"
	"seedd/internal/report"
	"seedd/internal/report/event"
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

// FixWidth is [gate.Set.LockWidth].
func (a *Applier) FixWidth(width int) { a.gates.LockWidth = width }

// Awaits reports whether a run of this process is waiting for the task, which then needs no other watcher.
func (a *Applier) Awaits(upid pve.UPID) bool {
	_, ok := a.clones.Load(upid)
	return ok
}

// WithinLimit calls do once fewer VMs than the limit are at work.
func (a *Applier) WithinLimit(ctx context.Context, do func() error) error {
	if a.slots != nil {
		select {
		case a.slots <- struct{}{}:
			defer func() { <-a.slots }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return do()
}

// Run is one plan at work.
type Run struct {
	*Applier
	cluster *observe.Cluster
	plan    *plan.Plan // set by Apply
	events  event.Sink
	quorums sync.Map // a *fresh.Look for each node
	// beyondStop outlasts a request to stop, so that a write that has been sent is seen to its end.
	beyondStop context.Context
}

// Begin starts a run that lasts as long as ctx. Its methods take a second context, whose end only stops new work.
func (a *Applier) Begin(ctx context.Context, cluster *observe.Cluster, events event.Sink) *Run {
	return &Run{Applier: a, cluster: cluster, events: events, beyondStop: ctx}
}

// Apply returns a row for each step. One VM's failure stops only those that depend on it.
func (r *Run) Apply(ctx context.Context, p *plan.Plan) []report.VM {
	r.plan = p
	var workers, leaving, staying []*worker
	for _, step := range p.Steps {
		w := newWorker(r, step, p.Row(step))
		workers = append(workers, w)
		if step.Spec == nil {
			leaving = append(leaving, w)
		} else {
			staying = append(staying, w)
		}
	}

	unheard := r.Begin(r.beyondStop, r.cluster, nil)
	for _, step := range p.Bystanders {
		w := newWorker(unheard, step, p.Row(step))
		w.bystander, staying = true, append(staying, w)
	}

	// What leaves goes first, since what comes may want its addresses.
	runTogether(ctx, leaving)
	skipHeirs(leaving, staying)
	runInOrder(ctx, staying, p.Order)

	rows := make([]report.VM, len(workers))
	for i, w := range workers {
		rows[i] = w.row
	}
	flagSharedAddresses(rows)
	return rows
}

// skipHeirs ends the steps that were to take over an address from a VM that is still there.
func skipHeirs(leaving, staying []*worker) {
	for _, old := range leaving {
		vm := old.step.Existing()
		if vm == nil || !old.failed() {
			continue
		}
		for _, w := range staying {
			inherits := func(address netip.Addr) bool {
				own := w.step.Existing()
				return slices.Contains(w.step.Spec.StaticAddresses(), address.String()) &&
					(own == nil || !slices.Contains(own.Addresses(), address))
			}
			if w.step.Target() != nil && slices.ContainsFunc(vm.Addresses(), inherits) {
				w.skip(report.Errorf(report.DependencyFailed, "%s was not removed, and still has its address",
					old.step.Name).Fix("mend that failure, and run this again"))
			}
		}
	}
}

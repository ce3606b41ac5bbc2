package apply

import (
	"context"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
)

// roll replaces or restarts the VMs of the groups that after joins: one at a time, and none while another is worse off.
type roll struct {
	members []*worker
	turn    chan struct{} // guards the rest
	silent  map[*worker]bool
	halted  error
}

func newRoll() *roll { return &roll{turn: make(chan struct{}, 1)} }

type health int

const (
	stopped health = iota
	silent         // it runs, but its guest does not pass its wait
	well
)

// take ends the step, one way or another.
func (r *roll) take(ctx context.Context, w *worker) {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	if r.halted == nil && !w.ended() {
		r.halted = r.mendWorse(ctx, w)
	}
	if r.halted != nil {
		w.skip(r.halted)
		return
	}
	w.heldUp("")
	if w.run(ctx); w.failed() {
		r.halted = heldBack(w)
	}
}

// mendWorse carries out, ahead of their turn, the steps of members that are worse off than next. It fails at one that
// stays so.
func (r *roll) mendWorse(ctx context.Context, next *worker) error {
	for len(r.members) > 1 {
		now, err := r.examine(ctx)
		if err != nil {
			return err
		}
		worst := slices.MinFunc(r.members, func(a, b *worker) int { return int(now[a] - now[b]) })
		switch {
		case now[worst] >= now[next] || (!next.step.Spec.Start && !next.step.Existing().Running):
			return nil
		case worst.ended() || worst.bystander:
			return heldBack(worst)
		}
		worst.heldUp("")
		if worst.run(ctx); worst.failed() {
			return heldBack(worst)
		}
	}
	return nil
}

// examine reads which members run. Their guests are asked only the first time.
func (r *roll) examine(ctx context.Context) (map[*worker]health, error) {
	run := r.members[0].Run
	listed, err := run.cluster.Relist(ctx, run.client)
	if err != nil {
		return nil, err
	}
	if r.silent == nil {
		r.silent = map[*worker]bool{}
		for i, err := range parallel.Errors(r.members, func(_ int, w *worker) error { return w.checkGuest(ctx) }) {
			r.silent[r.members[i]] = err != nil
		}
	}
	now := map[*worker]health{}
	for _, w := range r.members {
		now[w] = r.judge(w, listed)
	}
	return now, ctx.Err()
}

func (r *roll) judge(w *worker, listed *observe.Cluster) health {
	vmid, ended := 0, w.ended()
	if vm := w.step.Existing(); ended {
		vmid = w.ref.VMID
	} else if vm != nil {
		vmid = vm.VMID
	}
	switch guest := listed.Guests[vmid]; {
	case !w.step.Spec.Start, vmid == 0 && w.planned.Error == nil:
		// It is not meant to run, or is still to be made.
		return well
	case !guest.Live || !guest.Running, w.stillHalted():
		return stopped
	case ended && w.step.Waits():
		if w.failed() {
			return silent
		}
	case r.silent[w]:
		return silent
	}
	return well
}

func heldBack(because *worker) error {
	if because.ended() && because.failed() {
		why := didNotComeUp(because.step.Name)
		why.Message += ", so this VM was left as it is"
		return why
	}
	return report.Errorf(report.DependencyFailed, "%s is down, so this VM was left as it is", because.step.Name).
		Fix("bring it up (seedd start, or up --start) or remove it, and run this again")
}

// stillHalted reports whether the step's VM was seen halted, and the step has not got it going since.
func (w *worker) stillHalted() bool {
	vm := w.step.Existing()
	if vm == nil || vm.Halt == "" {
		return false
	}
	_, switched := w.step.Work.(*plan.Power)
	starts := switched || (w.step.Target() != nil && w.step.Target().Start)
	return !starts || !w.ended() || w.failed()
}

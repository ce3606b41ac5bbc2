package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// worker carries out one step.
type worker struct {
	*Run
	step      *plan.Step
	planned   report.VM
	bystander bool // it never runs, and only tells a roll whether its VM is up
	begun     atomic.Bool
	done      chan struct{}

	// The rest belongs to the goroutine that began it, until done is closed.
	row   report.VM
	ref   pve.VMRef   // where the VM is, or is being made
	last  *observe.VM // as last seen whole while it was made or changed
	stage event.Stage
	wrote bool

	spare func(*observe.VM) bool // if set, one more reason not to destroy the VM

	lastClone struct {
		upid pve.UPID
		vmid int
	}
	// dropped is a cloud-init volume that a write removed from the config, but may not have freed.
	dropped string
}

func newWorker(r *Run, step *plan.Step, planned report.VM) *worker {
	w := &worker{Run: r, step: step, planned: planned, done: make(chan struct{}), row: planned}
	w.ref = pve.VMRef{Node: planned.Node, VMID: planned.VMID}
	if vm := step.Existing(); vm != nil {
		w.ref = vm.VMRef
	}
	if w.row.Action, w.row.Instance = "", ""; step.Creation() != nil {
		w.row.Changes = nil
	}
	w.emit(event.Event{Kind: event.Queued})
	return w
}

// once ends the step with what do returns. If it has begun already, this only waits for its end.
func (w *worker) once(do func() error) {
	if w.begun.Swap(true) {
		<-w.done
		return
	}
	defer close(w.done)
	w.finish(parallel.Safely(do))
}

func (w *worker) run(ctx context.Context) {
	w.once(func() error {
		if err := w.write(ctx); err != nil || !w.step.Waits() {
			return err
		}
		return w.awaitGuest(ctx)
	})
}

// skip ends the step untried, unless it was bound to fail for a reason of its own.
func (w *worker) skip(why error) {
	w.once(func() error {
		if w.planned.Error != nil {
			return nil
		}
		w.row.Changes, w.row.Seed = nil, nil
		if w.step.Existing() == nil {
			w.ref, w.row.Addresses = pve.VMRef{}, nil
		}
		return why
	})
}

func (w *worker) write(ctx context.Context) error {
	if probe, ok := w.step.Work.(*plan.Probe); ok {
		return w.probe(ctx, probe.At)
	} else if !w.step.Writes() {
		return nil
	}
	return w.WithinLimit(ctx, func() error {
		switch work := w.step.Work.(type) {
		case *plan.Create:
			return w.create(ctx, work)
		case *plan.Finish:
			return w.newBuilder(work.Target, work.Node, work.Clone).converge(ctx)
		case *plan.Update:
			return w.update(ctx, work)
		case *plan.Replace:
			return w.replace(ctx, work)
		case *plan.Reserve:
			return w.reserve(ctx, work)
		case *plan.Adopt:
			return w.adopt(ctx, work)
		case *plan.Power:
			return w.switchPower(ctx, work)
		case *plan.Remove:
			_, err := w.remove(ctx, *work)
			return err
		}
		return fmt.Errorf("nothing carries out %T", w.step.Work)
	})
}

func (w *worker) finish(err error) {
	w.row.VMID, w.row.Node, w.row.Result = w.ref.VMID, w.ref.Node, w.result()
	if err != nil {
		// Errors are shared between workers, and this one may be reworded.
		failure := *explain.Error(err)
		w.row.Result, w.row.Error = report.Failed, &failure
		switch failure.Code {
		case report.Drift:
			w.row.Result = report.Drifted
		case report.DependencyFailed:
			w.row.Result = report.Skipped
		case report.Interrupted:
			if failure.Message = w.whereItStopped(failure.Message); !w.wrote {
				w.row.Result = report.Skipped
			}
		}
	}
	done := event.Event{Kind: event.Done, Result: w.row.Result}
	if w.row.Error != nil {
		done.Detail = w.row.Error.Message
	}
	w.emit(done)
}

func (w *worker) whereItStopped(cause string) string {
	switch {
	case !w.wrote:
		return "interrupted before anything was done to it"
	case w.beyondStop.Err() == nil:
		return fmt.Sprintf("interrupted at the %s stage, with no task left running", w.stage)
	}
	return fmt.Sprintf("interrupted at the %s stage: %s", w.stage, strings.TrimSuffix(cause, ": interrupted"))
}

func (w *worker) result() report.Result {
	if action := w.planned.Action; action.Writes() && !w.wrote {
		// A racing run has left nothing to do.
		return report.Unchanged
	}
	return cmp.Or(map[report.Action]report.Result{
		report.Create: report.Created, report.Replace: report.Created, report.Update: report.Updated,
		report.Remove: report.Removed, report.Start: report.Started, report.Stop: report.Stopped,
		report.Restart: report.Restarted, report.KeepDrift: report.Drifted, report.KeepExtra: report.Extra,
		report.CannotPlan: report.Failed, report.Adopt: report.Adopted,
	}[w.planned.Action], report.Unchanged)
}

func (w *worker) lost() error {
	return report.Errorf(report.VMLost, "VM %d vanished, lost its mark or was made anew while seedd worked on it",
		w.ref.VMID).Fix("run this again")
}

func (w *worker) ended() bool { return closed(w.done) }

// failed may be asked once the step has ended.
func (w *worker) failed() bool {
	return w.row.Result == report.Failed || w.row.Result == report.Skipped
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (w *worker) emit(e event.Event) {
	e.VM, e.VMID, e.Node = w.step.Name, w.ref.VMID, w.ref.Node
	if e.Stage = w.stage; w.stage == event.Clone {
		// The clone runs beside its template, which is nothing to the user.
		e.Node = w.planned.Node
	}
	w.events.Emit(e)
}

func (w *worker) enter(stage event.Stage) {
	if stage != w.stage {
		w.stage = stage
		w.emit(event.Event{Kind: event.Entered})
	}
}

// heldUp is waiting for a step that has not begun. Any goroutine may call it.
func (w *worker) heldUp(by string) {
	if !w.begun.Load() {
		w.events.Emit(event.Event{
			Kind: event.Waiting, VM: w.step.Name, VMID: w.planned.VMID, Node: w.planned.Node, Detail: by,
		})
	}
}

func (w *worker) waiting(what string) { w.emit(event.Event{Kind: event.Waiting, Detail: what}) }

func (w *worker) retrying(err error) { w.emit(event.Event{Kind: event.Retrying, Detail: err.Error()}) }

func (w *worker) warn(warnings ...string) {
	for _, text := range warnings {
		if text != "" && !slices.Contains(w.row.Warnings, text) {
			w.row.Warnings = append(w.row.Warnings, text)
		}
	}
}

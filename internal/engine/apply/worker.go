package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"seedd/internal/engine/explain"
	"seedd/internal/engine/plan"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// worker carries out one step. All of its fields belong to its goroutine.
type worker struct {
	*Run
	step *plan.Step
	row  report.VM

	ref    pve.VMRef // where the VM is, or is being made
	seenAt time.Time // when its mark was last read
	stage  event.Stage
	wrote  bool

	lastClone struct {
		upid pve.UPID
		vmid int
	}
	// dropped is a cloud-init volume that a write removed from the config, but may not have freed.
	dropped string
}

func newWorker(r *Run, step *plan.Step, row report.VM) *worker {
	w := &worker{Run: r, step: step, row: row, ref: pve.VMRef{Node: step.Node, VMID: step.VMID}}
	if step.Have != nil {
		w.ref = step.Have.VMRef
	}
	w.row.Action = ""
	w.emit(event.Event{Kind: event.Queued})
	return w
}

func (w *worker) run(ctx context.Context) {
	err := w.write(ctx)
	if err == nil && w.step.Waits() {
		err = w.awaitGuest(ctx)
	}
	w.finish(err)
}

// write does the step's writes, within the process's limit.
func (w *worker) write(ctx context.Context) error {
	if w.step.Probe {
		return w.probe(ctx)
	} else if !w.step.Action.Writes() {
		return nil
	}
	if w.slots != nil {
		select {
		case w.slots <- struct{}{}:
			defer func() { <-w.slots }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if w.step.Action == report.Remove {
		_, err := w.remove(ctx)
		return err
	}
	return w.converge(ctx)
}

func (w *worker) finish(err error) {
	w.row.VMID, w.row.Node, w.row.Result = w.ref.VMID, w.ref.Node, w.result()
	if err != nil {
		w.row.Result, w.row.Error = report.Failed, explain.Error(err)
		switch w.row.Error.Code {
		case report.Drift:
			w.row.Result = report.Drifted
		case report.Interrupted:
			w.row.Error.Message = w.whereItStopped(w.row.Error.Message)
			if !w.wrote {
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
	case w.patient.Err() == nil:
		return fmt.Sprintf("interrupted at the %s stage, with no task left running", w.stage)
	}
	return fmt.Sprintf("interrupted at the %s stage: %s", w.stage, strings.TrimSuffix(cause, ": interrupted"))
}

func (w *worker) result() report.Result {
	switch action := w.step.Action; {
	case action == report.CannotPlan:
		return report.Failed
	case action == report.KeepDrift:
		return report.Drifted
	case action == report.KeepExtra:
		return report.Extra
	case action == report.Keep || !w.wrote:
		// A racing run may have left nothing to do.
		return report.Unchanged
	case action == report.Remove:
		return report.Removed
	case action == report.Update:
		return report.Updated
	}
	return report.Created
}

func (w *worker) failed() bool {
	return w.row.Result == report.Failed || w.row.Result == report.Skipped
}

func (w *worker) skip(why string) {
	if w.step.Err != nil {
		w.finish(nil)
		return
	}
	w.row.Result, w.row.Changes, w.row.Seed = report.Skipped, nil, nil
	w.row.Error = report.Errorf(report.DependencyFailed, "%s", why).Fix("mend that failure, and run this again")
	if w.step.Have == nil {
		w.row.VMID, w.row.Node, w.row.Addresses = 0, "", nil
	}
	w.emit(event.Event{Kind: event.Done, Result: report.Skipped, Detail: why})
}

func (w *worker) emit(e event.Event) {
	e.VM, e.VMID, e.Node = w.step.Name, w.ref.VMID, w.ref.Node
	if e.Stage == "" {
		e.Stage = w.stage
	}
	w.events.Emit(e)
}

func (w *worker) enter(stage event.Stage) {
	if stage != w.stage {
		w.stage = stage
		w.emit(event.Event{Kind: event.Entered})
	}
}

func (w *worker) waiting(what string) { w.emit(event.Event{Kind: event.Waiting, Detail: what}) }

func (w *worker) retrying(err error) { w.emit(event.Event{Kind: event.Retrying, Detail: err.Error()}) }

func (w *worker) warn(warnings ...string) {
	for _, text := range warnings {
		if !slices.Contains(w.row.Warnings, text) {
			w.row.Warnings = append(w.row.Warnings, text)
		}
	}
}

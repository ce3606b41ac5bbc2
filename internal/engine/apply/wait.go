package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/report"
	"seedd/internal/report/event"
)

// awaitGuest waits for the stage that the spec asks for, and leaves word in the mark of how that went.
func (w *worker) awaitGuest(ctx context.Context) error {
	w.enter(event.Wait)
	vm := cmp.Or(w.last, w.step.Existing())
	g := w.watch(vm, w.step.Spec)
	w.waiting("the guest agent")
	err := g.await(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = report.Errorf(report.Timeout, "wait: %s timed out: %s", w.step.Spec.Wait, g.reached).
			Fix("look at the VM's console and /var/log/cloud-init-output.log; if it is only slow, raise --timeout")
	}
	guestsFaults := []report.Code{report.Timeout, report.WaitFailed, report.CloudInitFailed, report.NotReady}
	if err == nil {
		w.recordWait(ctx, vm, identity.WaitPassed)
		if w.planned.Reason == plan.Trouble(vm) {
			w.row.Reason = ""
		}
	} else if g.asked && slices.Contains(guestsFaults, explain.Error(err).Code) {
		w.recordWait(ctx, vm, identity.WaitFailed)
	}
	return err
}

// checkGuest fails if the VM as it was seen does not pass the spec's wait about now. Any goroutine may call it.
func (w *worker) checkGuest(ctx context.Context) error {
	const soon = 30 * time.Second
	vm := w.step.Existing()
	if vm == nil || !vm.Up() || !w.step.Spec.Waits() || w.ended() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, soon)
	defer cancel()
	unheard := &worker{Run: w.Begin(ctx, w.cluster, nil), step: w.step, ref: vm.VMRef}
	return unheard.watch(vm, w.step.Spec).await(ctx)
}

// recordWait writes the outcome into the mark of the VM that was waited for, so that ls and plan know it.
func (w *worker) recordWait(ctx context.Context, waited *observe.VM, outcome identity.Wait) {
	if waited.Mark.Wait == outcome {
		return
	}
	limit := 5 * time.Minute
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		// Running out of time is the commonest way for a wait to fail.
		ctx, limit = context.WithoutCancel(ctx), 3*time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := w.attempt(ctx, func() error {
		vm, err := observe.Find(ctx, w.client, w.ref)
		if err != nil || !vm.Same(waited) || vm.Newer || vm.Mark.Wait == outcome {
			return err
		}
		if err := w.client.Configure(ctx, vm.VMRef, vm.Config.Digest, shape.RecordWait(vm, outcome)); err != nil {
			return err
		}
		w.ref = vm.VMRef
		return w.confirm(ctx, func(now *observe.VM) bool { return now.Mark.Wait == outcome })
	})
	if err != nil {
		w.warn("ls and plan will not know how its wait ended: " + explain.Error(err).Message)
	}
}

package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"seedd/internal/engine/fresh"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/pve"
)

var (
	errOther   = errors.New("another guest has this id")
	errUnseen  = fmt.Errorf("%w, hidden from the token", errOther)
	errChanged = errors.New("the VM changed while it waited its turn")
)

// missing reports whether look found the id free, or held by another guest.
func missing(err error) bool { return errors.Is(err, observe.ErrGone) || errors.Is(err, errOther) }

// look reads the VM that has the worker's id, once no task has it locked. If that is not the step's VM, see missing.
func (w *worker) look(ctx context.Context) (*observe.VM, error) {
	var vm *observe.VM
	watch := w.watchLock(w.ref.VMID)
	err := retry.Until(ctx, func() (done bool, err error) {
		switch vm, err = observe.Find(ctx, w.client, w.ref); {
		case errors.Is(err, observe.ErrHidden):
			return false, watch.stillHeld(ctx, nil)
		case errors.Is(err, observe.ErrContainer), err == nil && !vm.Stub() && !vm.Is(w.step.Stack, w.step.Name):
			return true, errOther
		case err != nil:
			return true, err
		}
		if w.ref = vm.VMRef; vm.Lock() != "" && !vm.Hibernated() {
			return false, watch.stillHeld(ctx, vm)
		}
		return true, nil
	})
	if time.Since(watch.began) > time.Second {
		w.waiting("")
	}
	if err == nil && vm.Newer {
		return nil, plan.Newer(vm)
	}
	return vm, err
}

// probe fails if the id holds a stub that stays, or that has become the VM. No plan named that VM, so it is left alone.
func (w *worker) probe(ctx context.Context, at pve.VMRef) error {
	w.ref = at
	switch _, err := w.look(ctx); {
	case missing(err):
		w.ref = pve.VMRef{}
		return nil
	case err != nil:
		return err
	}
	w.row.Reason = ""
	return report.Errorf(report.MayExist, "another run made it meanwhile, as VM %d", at.VMID).
		Fix("run this again to remove it")
}

// whileStill returns a sender whose write leaves only while the id is freshly known to hold that very VM.
func (w *worker) whileStill(vm *observe.VM, send sender) sender {
	return send.after(fresh.New(vm.Asked, fresh.Limit, func(ctx context.Context) error {
		return w.confirm(ctx, func(now *observe.VM) bool { return now.Same(vm) })
	}))
}

// confirm reads the VM once, and has the attempt begin again unless it is as wanted.
func (w *worker) confirm(ctx context.Context, wanted func(*observe.VM) bool) error {
	config, err := w.client.Config(ctx, w.ref)
	if pve.KindOf(err) == pve.Forbidden || (err == nil && !wanted(observe.NewVM(w.ref, config))) {
		return retry.Again(errChanged)
	}
	return err
}

// needQuorum rests on a look that all work on the node share. A node takes seconds to find that it has lost its
// quorum, so a newer one would tell little more.
func (w *worker) needQuorum(ctx context.Context) error {
	node := w.ref.Node
	const limit = 2 * time.Second
	look, _ := w.quorums.LoadOrStore(node, fresh.New(time.Time{}, limit, func(ctx context.Context) error {
		if has, err := w.client.HasQuorum(ctx, node); has || err != nil {
			return err
		}
		return retry.Again(plan.NoQuorum())
	}))
	return look.(*fresh.Look).Then(ctx, func(context.Context) error { return nil })
}

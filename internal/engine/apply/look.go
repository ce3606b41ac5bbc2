package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/queueing/retry"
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
	if w.seenAt = time.Now(); w.seenAt.Sub(watch.began) > time.Second {
		w.waiting("")
	}
	if err == nil && vm.Newer {
		return nil, plan.Newer(vm)
	}
	return vm, err
}

// probe fails if a stub that the token cannot see holds the id at which the VM would be.
func (w *worker) probe(ctx context.Context) error {
	w.ref = pve.VMRef{Node: w.cluster.Online()[0].Name, VMID: observe.HomeID(w.step.Stack, w.step.Spec)}
	_, err := w.look(ctx)
	if missing(err) {
		w.ref, err = pve.VMRef{}, nil
	}
	return err
}

// recheck reads the mark again if the wait at a gate was long enough for the id to change hands.
func (w *worker) recheck(ctx context.Context) error {
	if time.Since(w.seenAt) < 200*time.Millisecond {
		return nil
	}
	vm, err := observe.Find(ctx, w.client, w.ref)
	if observe.Absent(err) || err == nil && (!vm.Is(w.step.Stack, w.step.Name) || vm.VMRef != w.ref) {
		return retry.Again(errChanged)
	}
	return err
}

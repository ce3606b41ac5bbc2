package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"seedd/internal/observe"
	"seedd/internal/plan"
	"seedd/internal/report"
	"seedd/internal/retry"
	"seedd/pve"
)

// blindPatience is how long a lock is given when its task may belong to somebody whose tasks the token cannot see.
const blindPatience = 30 * time.Minute

// errOther says that the id is held, and not by this VM.
var errOther = errors.New("another guest has this id")

// look reads the VM that has the worker's id, once no task has it locked. It fails with observe.ErrGone or errOther.
func (w *worker) look(ctx context.Context) (*observe.VM, error) {
	var vm *observe.VM
	var idle bool // the last search found no task that could be at work on the id
	began := time.Now()
	err := retry.Until(ctx, 3*time.Second, func() (done bool, err error) {
		vm, err = observe.Find(ctx, w.client, w.ref)
		lock := "clone"
		switch {
		case errors.Is(err, observe.ErrContainer):
			return true, errOther
		case errors.Is(err, observe.ErrHidden):
			// A clone joins its pool last, and until then a token that is scoped to the pool cannot see it.
		case err != nil:
			return true, err
		case !vm.Stub() && !vm.Is(w.step.Stack, w.step.Name):
			return true, errOther
		default:
			if w.ref, lock = vm.VMRef, vm.Lock(); lock == "" {
				return true, nil
			}
		}
		if idle {
			if err := w.judgeLock(ctx, vm, lock, time.Since(began)); err != nil {
				return true, err
			}
		}
		w.waiting("the " + lock + " lock on VM " + strconv.Itoa(w.ref.VMID))
		busy, err := w.mayBeAtWork(ctx, lock)
		idle = !busy
		return false, err
	})
	if w.seenAt = time.Now(); w.seenAt.Sub(began) > time.Second {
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
	if errors.Is(err, observe.ErrGone) || errors.Is(err, errOther) {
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
		return retry.Again(errors.New("the VM changed while it waited its turn"))
	}
	return err
}

// mayBeAtWork reports whether a running task may hold the lock.
func (w *worker) mayBeAtWork(ctx context.Context, lock string) (bool, error) {
	for _, node := range w.cluster.Online() {
		running, err := w.client.RunningTasks(ctx, node.Name)
		if err != nil && pve.KindOf(err) != pve.NodeDown {
			return false, err
		}
		for _, upid := range running {
			switch {
			case upid.Type() == pve.TaskClone && lock == "clone":
				if target := w.cloneTarget(ctx, upid); target == 0 || target == w.ref.VMID {
					return true, nil
				}
			case upid.ID() == strconv.Itoa(w.ref.VMID), upid.Type() == pve.TaskBackup && lock == "backup":
				return true, nil
			}
		}
	}
	return false, nil
}

// cloneTarget returns the id that a clone makes, or zero if that is not known.
func (w *worker) cloneTarget(ctx context.Context, upid pve.UPID) int {
	if vmid, ok := w.clones.Load(upid); ok {
		return vmid.(int)
	}
	log, _ := w.client.Log(ctx, upid)
	return log.CloneTarget()
}

// judgeLock decides about an id that stayed locked, or hidden if vm is nil, while no task was seen at work on it.
// It returns nil if it is worth waiting longer.
func (w *worker) judgeLock(ctx context.Context, vm *observe.VM, lock string, waited time.Duration) error {
	node, died, err := w.findDeadTask(ctx, vm != nil)
	switch {
	case err != nil:
		return err
	case vm == nil && !died:
		return errOther
	case vm != nil && !died && lock != "suspended" && waited < blindPatience:
		path := "/nodes/" + vm.Node
		granted, err := w.client.Permissions(ctx, path)
		if _, seesAllTasks := granted[path]["Sys.Audit"]; err != nil || !seesAllTasks {
			return err
		}
	}
	stuck := report.Errorf(report.StuckLock, "a task was killed while at work on VM %d, and left it outside the token's pool", w.ref.VMID)
	if vm != nil {
		node, stuck.Message = vm.Node, fmt.Sprintf("VM %d is locked (%s), and no task is at work on it", w.ref.VMID, lock)
	}
	if lock == "suspended" {
		return stuck.Fix("it is hibernated: resume it, and run this again")
	}
	return stuck.Fix("%s; then run this again", plan.UnlockHint(node, w.ref.VMID, lock == "clone" || lock == "destroyed"))
}

// findDeadTask looks for a task that was killed while at work on the id. A clone whose log names no id counts
// if the lock can be seen, or if it was this run's: otherwise any stranger's VM would pass for a stub.
func (w *worker) findDeadTask(ctx context.Context, visible bool) (node string, found bool, err error) {
	for _, node := range w.cluster.Online() {
		tasks, err := w.client.RecentTasks(ctx, node.Name, "", 0)
		if err != nil && pve.KindOf(err) != pve.NodeDown {
			return "", false, err
		}
		if slices.ContainsFunc(tasks, func(task pve.Task) bool {
			if !task.Died || task.UPID.Type() != pve.TaskClone {
				return task.Died && task.UPID.ID() == strconv.Itoa(w.ref.VMID)
			}
			target := w.cloneTarget(ctx, task.UPID)
			return target == w.ref.VMID || target == 0 && (visible || task.UPID == w.lastClone)
		}) {
			return node.Name, true, nil
		}
	}
	return "", false, nil
}

package apply

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/report"
	"seedd/pve"
)

// unseenTaskTime is how long a lock is given when its task may be one that the token cannot see.
const unseenTaskTime = 30 * time.Minute

// lockWatch tells a lock that a task holds from one that a killed task left.
type lockWatch struct {
	*worker
	vmid  int
	began time.Time
	idle  bool // the last search found no task that could be at work on the id
}

func (w *worker) watchLock(vmid int) *lockWatch {
	return &lockWatch{worker: w, vmid: vmid, began: time.Now()}
}

// stillHeld is told that the id was just seen locked, or hidden if vm is nil. It returns nil if waiting is worth it.
// It judges only once a search has found no task and the lock was seen again after that.
func (l *lockWatch) stillHeld(ctx context.Context, vm *observe.VM) error {
	// A clone joins its pool last, and until then a token that is scoped to the pool cannot see it.
	lock := "clone"
	if vm != nil {
		lock = vm.Lock()
	}
	if l.idle {
		if err := l.judge(ctx, vm, lock); err != nil {
			return err
		}
	}
	what := "the " + lock + " lock on VM " + strconv.Itoa(l.vmid)
	if l.idle && vm != nil && time.Since(l.began) > time.Minute {
		what += "; if no task holds it, " + plan.UnlockHint(vm.Node, l.vmid, false)
	}
	l.waiting(what)
	busy, err := l.mayBeAtWork(ctx, lock)
	l.idle = !busy
	return err
}

// mayBeAtWork reports whether a running task could hold the lock. A clone's task carries the template's id, and a
// backup's may carry none.
func (l *lockWatch) mayBeAtWork(ctx context.Context, lock string) (bool, error) {
	for _, node := range l.cluster.Online() {
		running, err := l.client.RunningTasks(ctx, node.Name)
		if err != nil && pve.KindOf(err) != pve.NodeDown {
			return false, err
		}
		for _, upid := range running {
			switch {
			case upid.Type() == pve.TaskClone:
				if target, _ := l.cloneTarget(ctx, upid); lock == "clone" && (target == 0 || target == l.vmid) {
					return true, nil
				}
			case upid.ID() == strconv.Itoa(l.vmid), upid.Type() == pve.TaskBackup && lock == "backup":
				return true, nil
			}
		}
	}
	return false, nil
}

// cloneTarget returns the id that a clone makes, or zero if that is not known, and whether it has logged anything.
func (w *worker) cloneTarget(ctx context.Context, upid pve.UPID) (vmid int, began bool) {
	if vmid, ok := w.clones.Load(upid); ok {
		return vmid.(int), true
	}
	if upid == w.lastClone.upid {
		return w.lastClone.vmid, true
	}
	log, _ := w.client.Log(ctx, upid)
	return log.CloneTarget(), len(log) > 0
}

// judge decides about a lock that no visible task holds. It is stuck if its task died, or if the token would see
// any task that held it; otherwise it gets unseenTaskTime. A hidden guest that no dead task explains is a stranger.
func (l *lockWatch) judge(ctx context.Context, vm *observe.VM, lock string) error {
	node, died, err := l.findDeadTask(ctx, lock, vm != nil)
	switch {
	case err != nil:
		return err
	case vm == nil && !died:
		return errUnseen
	case vm != nil && !died && time.Since(l.began) < unseenTaskTime:
		path := "/nodes/" + vm.Node
		granted, err := l.client.Permissions(ctx, path)
		if _, seesAllTasks := granted[path]["Sys.Audit"]; err != nil || !seesAllTasks {
			return err
		}
	}
	stuck := report.Errorf(report.StuckLock, "a task that ended badly left VM %d outside the token's pool", l.vmid)
	if vm != nil {
		node, stuck.Message = vm.Node, fmt.Sprintf(
			"VM %d is locked (%s), and no task that the token can see is at work on it", l.vmid, lock)
	}
	isStub := lock == "clone" || lock == "destroyed" || vm.Stub()
	return stuck.Fix("if no task is, then %s; then run this again", plan.UnlockHint(node, l.vmid, isStub))
}

// findDeadTask looks for a task that could set the lock, and ended without cleaning up. A clone whose log names no id
// counts only if the lock can be seen: otherwise any stranger's VM would pass for a stub.
func (l *lockWatch) findDeadTask(ctx context.Context, lock string, visible bool) (node string, found bool, err error) {
	sets := map[pve.TaskType]bool{
		pve.TaskDestroy: lock == "destroyed" || !visible,
		pve.TaskMigrate: lock == "migrate",
		pve.TaskBackup:  lock == "backup",
	}
	deadClone := func(t pve.Task) bool {
		if t.UPID.Type() != pve.TaskClone || (!t.Died && !t.MissedPool) {
			return false
		}
		target, began := l.cloneTarget(ctx, t.UPID)
		return target == l.vmid || (target == 0 && began && visible)
	}
	for _, node := range l.cluster.Online() {
		tasks, err := l.client.RecentTasks(ctx, node.Name, "", 0)
		// Only the node that ran this worker's own clone can say that it left no stub.
		ranOurs := l.lastClone.vmid == l.vmid && l.lastClone.upid.Node() == node.Name
		if err != nil && (ranOurs || pve.KindOf(err) != pve.NodeDown) {
			return "", false, err
		}
		// Only the latest task on the VM can have left it so.
		latest := slices.IndexFunc(tasks, func(t pve.Task) bool {
			return t.UPID.ID() == strconv.Itoa(l.vmid) && sets[t.UPID.Type()]
		})
		if (latest >= 0 && tasks[latest].Died) || (lock == "clone" && slices.ContainsFunc(tasks, deadClone)) {
			return node.Name, true, nil
		}
	}
	return "", false, nil
}

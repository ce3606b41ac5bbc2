package apply

import (
	"context"
	"slices"
	"strconv"

	"seedd/internal/engine/fresh"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/retry"
	"seedd/pve"
)

// attempt calls step until it succeeds. Besides faults that pass, it retries those which only say that
// the VM changed since it was read, because every step begins by reading it.
func (w *worker) attempt(ctx context.Context, step func() error) error {
	return retry.Do(ctx, w.retrying, func() error {
		err := step()
		changed := []pve.Kind{pve.Stale, pve.NoVM, pve.VMExists, pve.VMRunning, pve.VMProtected}
		if slices.Contains(changed, pve.KindOf(err)) {
			return retry.Again(err)
		}
		return err
	})
}

// queue enters the gates, and says meanwhile what it waits for.
func (w *worker) queue(ctx context.Context, req gate.Request) (*gate.Pass, error) {
	queued := false
	req.Queued = func(key gate.Key) {
		queued = true
		w.waiting(key.String())
	}
	pass, err := w.gates.Enter(ctx, req)
	if err == nil && queued {
		w.waiting("")
	}
	return pass, err
}

// through calls do within the gates. Once it has begun, a request to stop no longer reaches it.
func (w *worker) through(ctx context.Context, req gate.Request, do func(context.Context, *gate.Pass) error) error {
	pass, err := w.queue(ctx, req)
	if err != nil {
		return err
	}
	defer pass.Abandon()
	err = do(w.beyondStop, pass)
	if pve.MayHaveRun(err) {
		w.settle(w.beyondStop)
	}
	leave(pass, err)
	return err
}

// leave tells the gates how the work went, so that they narrow after a lock timeout and widen after a success.
func leave(pass *gate.Pass, err error) {
	if crowded := retry.Crowded(err); crowded || err == nil {
		pass.Leave(crowded)
	}
}

// lockWatcher passes on what a task's log says of locks, if any of the gates stands for one.
func lockWatcher(pass *gate.Pass) pve.Watcher {
	if !pass.AtLock() {
		return pve.Watcher{}
	}
	return pve.Watcher{Lock: func(lock pve.LockState) { pass.Saw(lock.Served, lock.Waited) }}
}

// sender sends one write, and returns its task if it has one.
type sender func(ctx context.Context) (pve.UPID, error)

// after returns a sender whose write leaves only just after the look.
func (send sender) after(look *fresh.Look) sender {
	return func(ctx context.Context) (upid pve.UPID, err error) {
		err = look.Then(ctx, func(ctx context.Context) (err error) {
			upid, err = send(ctx)
			return err
		})
		return upid, err
	}
}

// task sends a write within the gates, and awaits its task. For kind, see [gate.Request].
func (w *worker) task(ctx context.Context, kind string, keys []gate.Key, send sender) error {
	req := gate.Request{Keys: keys, Kind: kind, Finishing: true}
	return w.through(ctx, req, func(ctx context.Context, pass *gate.Pass) error {
		upid, err := send(ctx)
		if err == nil {
			var warnings []string
			warnings, err = w.client.Watch(ctx, upid, lockWatcher(pass))
			w.warn(warnings...)
		}
		w.wrote = w.wrote || err == nil || pve.MayHaveRun(err) || ctx.Err() != nil
		return err
	})
}

// settle awaits the tasks on the VM, since a write whose reply was lost may have started one.
// If they cannot be listed, the VM's own lock still keeps a second attempt from overlapping the first.
func (w *worker) settle(ctx context.Context) {
	running, _ := w.client.RunningTasks(ctx, w.ref.Node)
	for _, upid := range running {
		if upid.ID() == strconv.Itoa(w.ref.VMID) && upid.User() == w.client.User() {
			_, _ = w.client.Wait(ctx, upid)
		}
	}
}

// configure writes a change, within the gates of the storages on which it frees or allocates a volume.
func (w *worker) configure(ctx context.Context, vm *observe.VM, change pve.Change) error {
	if vm.Hibernated() {
		return plan.Hibernated(vm)
	}
	var storages []string
	allocates := false
	for _, drive := range vm.Config.Current.Drives() {
		if drive.CloudInit() && (change.Set[drive.Slot] != "" || slices.Contains(change.Delete, drive.Slot)) {
			storages, w.dropped = append(storages, pve.StorageOf(drive.Volume)), drive.Volume
		}
	}
	for _, drive := range change.Set.Drives() {
		if drive.Allocates() {
			storages, allocates = append(storages, pve.StorageOf(drive.Volume)), true
		}
	}
	keys := w.storageGates(w.ref.Node, storages...)
	if allocates {
		return w.task(ctx, "allocate", keys, func(ctx context.Context) (pve.UPID, error) {
			return w.client.StartConfigure(ctx, w.ref, vm.Config.Digest, change)
		})
	}
	return w.task(ctx, "", append(keys, gate.Workers(w.ref.Node)), func(ctx context.Context) (pve.UPID, error) {
		return "", w.client.Configure(ctx, w.ref, vm.Config.Digest, change)
	})
}

// storageGates returns the gates for the storages, as the node sees them.
func (r *Run) storageGates(node string, storages ...string) []gate.Key {
	keys := make([]gate.Key, len(storages))
	for i, name := range storages {
		storage, _ := r.cluster.Node(node).Storage(name)
		keys[i] = gate.Storage(node, name, storage.Shared)
	}
	return keys
}

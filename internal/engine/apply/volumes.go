package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"seedd/internal/engine/fresh"
	"seedd/internal/engine/observe"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/retry"
	"seedd/pve"
)

// freeDropped frees the cloud-init volume that a config write left behind: when Proxmox cannot
// free it, for whatever reason, it drops the drive all the same and tells nobody.
func (w *worker) freeDropped(ctx context.Context, vm *observe.VM) {
	volid := w.dropped
	if volid == "" || vm.Names(volid) {
		return
	}
	w.dropped = ""
	// A token that may not ask for the volume may not free it either, and it holds nothing of value.
	if size, err := w.client.VolumeSize(ctx, vm.Node, volid); size > 0 || pve.KindOf(err).Passes() {
		w.freeDisk(ctx, vm.Node, volid)
	}
}

// freeDisk frees a disk that the VM had, or says how to.
func (w *worker) freeDisk(ctx context.Context, node, volid string) {
	// A new holder of the id could have a disk of the same name.
	unused := fresh.New(time.Time{}, fresh.Limit, func(ctx context.Context) error {
		vm, err := observe.Find(ctx, w.client, w.ref)
		switch {
		case errors.Is(err, observe.ErrGone):
			return nil
		case err == nil && (!vm.Is(w.step.Stack, w.step.Name) || vm.Lock() != "" || vm.Names(volid)):
			return errOther
		}
		return err
	})
	if err := w.DeleteVolume(ctx, node, volid, unused.Then); err != nil {
		w.warn(fmt.Sprintf("disk %s may be left (%v): once no VM uses it, free it on %s with: pvesm free %[1]s",
			volid, err, node))
	}
}

// Condition calls write if and when it is safe to, as [fresh.Look.Then] does.
type Condition func(ctx context.Context, write func(context.Context) error) error

// DeleteVolume deletes a volume under its storage's gate, and awaits the task.
func (r *Run) DeleteVolume(ctx context.Context, node, volid string, once Condition) error {
	req := gate.Request{Keys: r.storageGates(node, pve.StorageOf(volid)), Kind: "delete", Finishing: true}
	return retry.Do(ctx, nil, func() error {
		pass, err := r.gates.Enter(ctx, req)
		if err != nil {
			return err
		}
		defer pass.Abandon()
		err = once(r.beyondStop, func(ctx context.Context) error {
			upid, err := r.client.DeleteVolume(ctx, node, volid)
			if err == nil {
				_, err = r.client.Watch(ctx, upid, lockWatcher(pass))
			}
			return err
		})
		if leave(pass, err); pve.KindOf(err) == pve.NoVolume {
			return nil
		}
		return err
	})
}

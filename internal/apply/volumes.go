package apply

import (
	"context"
	"errors"
	"fmt"

	"seedd/internal/gate"
	"seedd/internal/observe"
	"seedd/internal/retry"
	"seedd/pve"
)

// freeDropped frees the cloud-init volume that a config write left behind: when Proxmox cannot
// get the storage's lock, it drops the drive all the same and tells nobody.
func (w *worker) freeDropped(ctx context.Context, vm *observe.VM) {
	volid := w.dropped
	if volid == "" || vm.Names(volid) {
		return
	}
	w.dropped = ""
	if size, err := w.client.VolumeSize(ctx, vm.Node, volid); size > 0 || pve.KindOf(err) == pve.Forbidden || pve.KindOf(err).Passes() {
		w.freeDisk(ctx, vm.Node, volid)
	}
}

// freeDisk frees a disk that the VM had, or says how to.
func (w *worker) freeDisk(ctx context.Context, node, volid string) {
	err := w.deleteVolume(ctx, node, volid, func(ctx context.Context) error {
		// A new holder of the id could have a disk of the same name.
		vm, err := observe.Find(ctx, w.client, w.ref)
		switch {
		case errors.Is(err, observe.ErrGone):
			return nil
		case err == nil && (!vm.Is(w.step.Stack, w.step.Name) || vm.Lock() != "" || vm.Names(volid)):
			return errOther
		}
		return err
	})
	if err != nil {
		w.warn(fmt.Sprintf("disk %s may be left (%v): once no VM uses it, free it on %s with: pvesm free %s", volid, err, node, volid))
	}
}

// DeleteVolume deletes a volume under its storage's gate, and awaits the task.
func (r *Run) DeleteVolume(ctx context.Context, node, volid string) error {
	return r.deleteVolume(ctx, node, volid, func(context.Context) error { return nil })
}

func (r *Run) deleteVolume(ctx context.Context, node, volid string, check func(context.Context) error) error {
	return retry.Do(ctx, nil, func() error {
		pass, err := r.gates.Enter(ctx, gate.Request{Keys: r.storageGates(node, pve.StorageOf(volid)), Finishing: true})
		if err != nil {
			return err
		}
		var upid pve.UPID
		if err = check(ctx); err == nil {
			upid, err = r.client.DeleteVolume(r.patient, node, volid)
		}
		if err == nil {
			_, err = r.client.Wait(r.patient, upid)
		}
		leave(pass, err)
		if pve.KindOf(err) == pve.NoVolume {
			return nil
		}
		return err
	})
}

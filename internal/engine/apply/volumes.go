package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/retry"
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

// freeOrphans frees the disks that a failed clone could not clean up, because that needs the lock that it failed on.
// Only those that its log names are surely its own, and any other with that id is reported. The exception is a
// cloud-init volume, which holds nothing that is not generated, and which would fail every further clone to the id.
func (b *builder) freeOrphans(ctx context.Context) (freed bool) {
	node := b.step.Clone.Template.Node
	var orphans []string
	for _, storage := range b.step.Clone.Storages {
		disks, _ := b.client.Disks(ctx, node, storage, b.ref.VMID)
		for _, disk := range disks {
			orphans = append(orphans, disk.ID)
		}
	}
	if len(orphans) == 0 {
		return false
	}
	if free, _ := b.client.VMIDFree(ctx, b.ref.VMID); !free {
		return false
	}
	log, _ := b.client.Log(ctx, b.lastClone.upid)
	for _, volid := range orphans {
		if log.Mentions(volid) || (pve.Drive{Volume: volid}).CloudInit() {
			b.freeDisk(ctx, node, volid)
			freed = true
		} else {
			b.warn(fmt.Sprintf("disk %s has this VM's id and belongs to no VM: if a failed clone left it, free it with: pvesm free %s", volid, volid))
		}
	}
	return freed
}

// freeLeaks frees the disks that a destroy gave up on, which only its log tells.
func (r *remover) freeLeaks(ctx context.Context) {
	if r.uncertain {
		lost, _ := r.client.RecentTasks(ctx, r.ref.Node, pve.TaskDestroy, r.ref.VMID)
		for _, task := range lost {
			r.destroys = append(r.destroys, task.UPID)
		}
	}
	var leaked []string
	for _, upid := range r.destroys {
		log, err := r.client.Log(ctx, upid)
		if err != nil {
			r.warn(fmt.Sprintf("the destroy's log could not be read, so disks named vm-%d-* may be left: %v", r.ref.VMID, err))
		}
		leaked = append(leaked, log.LeakedVolumes()...)
	}
	slices.Sort(leaked)
	for _, volid := range slices.Compact(leaked) {
		if slices.Contains(r.disks, volid) {
			r.freeDisk(ctx, r.ref.Node, volid)
		} else if len(r.disks) > 0 {
			r.warn(fmt.Sprintf("Proxmox could not remove %s, which the VM's config did not name: if nothing uses it, run: pvesm free %[1]s", volid))
		}
	}
}

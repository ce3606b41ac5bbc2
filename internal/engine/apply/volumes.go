package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
		if upid == r.clean {
			continue
		}
		log, err := r.client.Log(ctx, upid)
		if err != nil {
			r.warn(fmt.Sprintf("the destroy's log could not be read, so disks named vm-%d-* may be left: %v",
				r.ref.VMID, err))
		}
		leaked = append(leaked, log.LeakedVolumes()...)
	}
	slices.Sort(leaked)
	for _, volid := range slices.Compact(leaked) {
		if slices.Contains(r.disks, volid) {
			r.freeDisk(ctx, r.ref.Node, volid)
		} else if len(r.disks) > 0 {
			r.warn("Proxmox could not remove " + volid + ", which the VM's config did not name: " +
				"if nothing uses it, run: pvesm free " + volid)
		}
	}
}

// findReplicas must come before the destroy, which drops the replication jobs and leaves their copies.
func (r *remover) findReplicas(ctx context.Context, vm *observe.VM) {
	onZFS := func(disk pve.Drive) bool {
		storage, _ := r.cluster.Node(vm.Node).Storage(pve.StorageOf(disk.Volume))
		return storage.Type == "zfspool"
	}
	if r.replicas == nil && slices.ContainsFunc(vm.Disks(), onZFS) {
		// This is only for a warning, so a failure is no reason to stop.
		r.replicas, _ = r.client.ReplicaNodes(ctx, vm.VMID)
	}
}

func (r *remover) warnOfReplicas() {
	if len(r.replicas) > 0 && r.sentDestroy() {
		r.warn(fmt.Sprintf("Proxmox leaves the replicas of its disks on %s: there, free the volumes named vm-%d-* "+
			"with pvesm free", strings.Join(r.replicas, " and "), r.VM.VMID))
	}
}

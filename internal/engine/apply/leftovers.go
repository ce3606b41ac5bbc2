package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/pve"
)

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

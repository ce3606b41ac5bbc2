package apply

import (
	"context"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/pve"
)

// clearFailedClone destroys what a clone leaves when it moves to its node and then fails to join its pool: a whole
// config, whose disks it has freed. It reports whether the id must be looked at again.
func (b *builder) clearFailedClone(ctx context.Context, vm *observe.VM) (bool, error) {
	if b.known.cloned || b.known.whole || b.source == nil || b.target.Spec.Pool == "" || !vm.Staging() {
		return false, nil
	}
	clones, err := b.client.RecentTasks(ctx, b.source.Template.Node, pve.TaskClone, 0)
	if err != nil {
		return false, err
	}
	toThisID := func(t pve.Task) bool {
		target, _ := b.cloneTarget(ctx, t.UPID)
		return target == vm.VMID
	}
	// Each question to a task costs a request, so those that ended well are asked only if they may be the later one.
	doubtful := slices.IndexFunc(clones, func(t pve.Task) bool { return !t.OK && toThisID(t) })
	if doubtful < 0 || slices.ContainsFunc(clones[:doubtful], toThisID) {
		b.known.whole = true
		return false, nil
	}
	switch clone := clones[doubtful]; {
	case clone.MissedPool:
		_, err := b.remove(ctx, plan.Remove{VM: vm, Why: plan.Surplus})
		return true, err
	case clone.Running:
		// The config is unlocked before the pool is joined. How that ends shows in the next list.
		_, _ = b.client.Wait(ctx, clone.UPID)
		return true, ctx.Err()
	}
	b.known.whole = true
	return false, nil
}

// freeOrphans frees the disks that a failed clone could not clean up, because that needs the lock that it failed on.
// Only those that its log names are surely its own, and any other with that id is reported. The exception is a
// cloud-init volume, which holds nothing that is not generated, and which would fail every further clone to the id.
func (b *builder) freeOrphans(ctx context.Context) (freed bool) {
	node := b.source.Template.Node
	var orphans []string
	for _, storage := range b.source.Storages {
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
			b.warn("disk " + volid + " has this VM's id and belongs to no VM: " +
				"if a failed clone left it, free it with: pvesm free " + volid)
		}
	}
	return freed
}

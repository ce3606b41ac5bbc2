package apply

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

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
	orphans, _ := b.disksOfID(ctx)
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
			b.warnOfOrphan(volid)
		}
	}
	return freed
}

// disksOfID returns the disks with the VM's id on the storages that its clone writes to, and whether all answered.
func (b *builder) disksOfID(ctx context.Context) (volids []string, whole bool) {
	whole = true
	for _, storage := range b.source.Storages {
		disks, err := b.client.Disks(ctx, b.source.Template.Node, storage, b.ref.VMID)
		whole = whole && err == nil
		for _, disk := range disks {
			volids = append(volids, disk.ID)
		}
	}
	return volids, whole
}

// warnOfStrays accounts for every clone that may have failed halfway. The look just after it is not enough: there is
// none if its reply was lost, and a token that is scoped to a pool sees an id's disks only once its VM is there.
func (b *builder) warnOfStrays(ctx context.Context, made bool) {
	// A linked clone is the same disk with or without its base in the name.
	listed := func(volid string) bool {
		same := func(d pve.Drive) bool { return diskName(d.Volume) == diskName(volid) }
		return slices.ContainsFunc(b.last.Drives(), same)
	}
	for _, id := range slices.Compact(b.spoilt) {
		if made && id == b.ref.VMID {
			if volids, whole := b.disksOfID(ctx); whole {
				for _, volid := range slices.DeleteFunc(volids, listed) {
					b.warnOfOrphan(volid)
				}
				continue
			}
		}
		b.warn(fmt.Sprintf("a clone to id %d may have failed halfway: "+
			"free any disks named vm-%[1]d-* that it left and no VM's config lists, with pvesm free", id))
	}
}

func diskName(volid string) string {
	storage, name, _ := strings.Cut(volid, ":")
	return storage + ":" + path.Base(name)
}

func (b *builder) warnOfOrphan(volid string) {
	b.warn("disk " + volid + " has this VM's id and belongs to no VM: " +
		"if a failed clone left it, free it with: pvesm free " + volid)
}

// warnOfHiddenClone is for a hidden guest that no dead task explains, since a list of tasks can lack one.
func (b *builder) warnOfHiddenClone() {
	if id := b.ref.VMID; slices.Contains(b.spoilt, id) {
		b.warn(fmt.Sprintf("VM %d is hidden from the token, and a failed clone may have left it: "+
			"only if qm config %[1]d shows the name %s, then %s",
			id, b.source.Name(b.step.Stack, b.step.Name), plan.UnlockHint(b.source.Template.Node, id, true)))
	}
}

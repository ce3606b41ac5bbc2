package apply

import (
	"cmp"
	"context"
	"slices"
	"time"

	"seedd/internal/engine/fresh"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/identity"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/pve"
)

// FreeData frees the disks that the holder was seen to have, and then destroys it.
func (r *Run) FreeData(ctx context.Context, planned *observe.VM) error {
	name, _ := planned.Mark.HoldsFor()
	h := r.newHolding(identity.Member{Stack: planned.Mark.Stack, Name: name}, planned.VMRef)
	// Each VM that is read takes time, and any of them may have attached a disk.
	limit := fresh.Limit + time.Duration(len(r.cluster.Guests))*fresh.PerVM
	unused := fresh.New(time.Time{}, limit, func(ctx context.Context) error { return h.proveUnused(ctx, planned) })
	unnamed := func(d identity.KeptDisk) bool {
		return !slices.ContainsFunc(planned.Mark.Holds, func(p identity.KeptDisk) bool { return p.Volume == d.Volume })
	}
	// From here on an absent disk is no loss, so that up can follow a run that is killed.
	err := h.attempt(ctx, func() error {
		holder, err := h.look(ctx)
		if err != nil || !holder.Same(planned) {
			return cmp.Or(err, h.lost())
		}
		holds := slices.Clone(holder.Mark.Holds)
		for i := range holds {
			holds[i].Made = holds[i].Made && unnamed(holds[i])
		}
		m := holder.Mark
		m.Holds = holds
		err = unused.Then(ctx, func(ctx context.Context) error {
			return r.client.Configure(ctx, holder.VMRef, holder.Config.Digest,
				pve.Change{Set: pve.Options{"description": m.Above(holder.Notes)}})
		})
		if err != nil {
			return err
		}
		// A proxy can answer for a write that never ran.
		return h.confirm(ctx, func(now *observe.VM) bool { return slices.Equal(now.Mark.Holds, holds) })
	})
	if err != nil {
		return err
	}
	for _, disk := range planned.Mark.Holds {
		node := r.cluster.NodeFor(disk).Name
		size, err := r.client.VolumeSize(ctx, node, disk.Volume)
		if size > 0 {
			err = r.DeleteVolume(ctx, node, disk.Volume, unused.Then)
		}
		if err != nil {
			return err
		}
	}
	// A holder that has come to hold more must stay, or that disk would have no owner.
	h.spare = func(holder *observe.VM) bool {
		return slices.ContainsFunc(holder.Mark.Holds, func(d identity.KeptDisk) bool { return d.Made || unnamed(d) })
	}
	_, err = h.remove(ctx, plan.Remove{VM: planned, Why: plan.Asked})
	return err
}

// proveUnused reads every VM, since nothing keeps a second one from attaching a holder's disk.
func (h *holding) proveUnused(ctx context.Context, planned *observe.VM) error {
	now, err := h.readEveryVM(ctx)
	switch {
	case err != nil:
		return err
	case now.NoQuorum:
		return plan.NoQuorum()
	case !slices.ContainsFunc(now.Holders, planned.Same):
		return h.lost()
	case len(now.Unread) > 0:
		return report.Errorf(report.NodeUnreachable, "VM %d may use it, and its node %s does not answer",
			now.Unread[0].VMID, now.Unread[0].Node).Fix("bring that back, and run this again")
	}
	name, _ := planned.Mark.HoldsFor()
	for _, vm := range now.VMs {
		attached := func(d pve.Drive) bool { return pve.OwnerOf(d.Volume) == planned.VMID }
		if vm.Is(planned.Mark.Stack, name) || slices.ContainsFunc(vm.Drives(), attached) {
			return report.Errorf(report.Protected, "VM %d uses it, so it stays", vm.VMID).
				Fix("remove that VM or detach the disk, and run this again")
		}
	}
	return h.proveNotHidden(ctx, now, identity.DefaultVMID(planned.Mark.Stack, name))
}

// readEveryVM gives a node that has only just stopped answering a few more chances.
func (h *holding) readEveryVM(ctx context.Context) (*observe.Cluster, error) {
	const tries, between = 3, 2 * time.Second
	for try := 1; ; try++ {
		now, err := h.cluster.Relist(ctx, h.client)
		if err == nil {
			err = now.Read(ctx, h.client, func(observe.Guest) bool { return true })
		}
		answered := func(g observe.Guest) bool { return h.cluster.Node(g.Node).Online }
		if err != nil || try == tries || !slices.ContainsFunc(now.Unread, answered) {
			return now, err
		}
		if err := retry.Pause(ctx, between); err != nil {
			return nil, err
		}
	}
}

// proveNotHidden fails if a guest that no list shows has the id, as the disks' VM has once it leaves the token's pool.
func (h *holding) proveNotHidden(ctx context.Context, now *observe.Cluster, vmid int) error {
	if hidden, err := now.Hides(ctx, h.client, vmid); !hidden {
		return err
	}
	return report.Errorf(report.MayExist, "VM %d may use it, and is new or hidden from the token", vmid).
		Fix("give the token its rights on that VM back; if a failed clone left it, then %s",
			plan.UnlockHint("its node", vmid, true))
}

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
	// From here on an absent disk is no loss, so that up can follow a run that is killed.
	err := h.attempt(ctx, func() error {
		holder, err := h.look(ctx)
		if err != nil || !holder.Same(planned) {
			return cmp.Or(err, h.lost())
		}
		holds := slices.Clone(holder.Mark.Holds)
		for i := range holds {
			holds[i].Made = false
		}
		m := holder.Mark
		m.Holds = holds
		return unused.Then(ctx, func(ctx context.Context) error {
			return r.client.Configure(ctx, holder.VMRef, holder.Config.Digest,
				pve.Change{Set: pve.Options{"description": m.Above(holder.Notes)}})
		})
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
		return slices.ContainsFunc(holder.Mark.Holds, func(d identity.KeptDisk) bool { return d.Made })
	}
	_, err = h.remove(ctx, plan.Remove{VM: planned, Why: plan.Asked})
	return err
}

// proveUnused reads every VM, since nothing keeps a second one from attaching a holder's disk.
func (h *holding) proveUnused(ctx context.Context, planned *observe.VM) error {
	now, err := h.cluster.Relist(ctx, h.client)
	if err == nil {
		err = now.Read(ctx, h.client, func(observe.Guest) bool { return true })
	}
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
	return nil
}

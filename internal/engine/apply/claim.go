package apply

import (
	"context"
	"errors"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/report"
	"seedd/pve"
)

// makeRoom destroys the VM that is replaced, but not before its successor's seed is safely stored.
func (b *builder) makeRoom(ctx context.Context) error {
	b.startSeed(ctx, b.step.Node, b.step.Have.Names(b.goal.Seed) && b.step.Have.Node == b.step.Node)
	if err := b.awaitSeed(ctx, b.step.Node); err != nil {
		return err
	}
	oldID := b.ref.VMID
	certain, err := b.remove(ctx)
	if err != nil {
		return err
	}
	b.ref = pve.VMRef{Node: b.step.Node, VMID: b.step.VMID}
	if !certain && b.ref.VMID == oldID {
		return b.nextID(report.Errorf(report.VMIDTaken, "VM %d was destroyed, but a destroy whose reply was lost may still reach that id", oldID).
			Fix("run this again to create it"))
	}
	return nil
}

// notThere clones into a free id, and steps past one that is another's.
func (b *builder) notThere(ctx context.Context, why error) error {
	if b.seen || b.step.Clone == nil {
		return report.Errorf(report.VMLost, "VM %d vanished or lost its mark while seedd worked on it", b.ref.VMID).Fix("run this again")
	}
	if errors.Is(why, errUnseen) {
		if err := b.refuseHiddenTwin(ctx); err != nil {
			return err
		}
	}
	if errors.Is(why, errOther) {
		return b.nextID(report.Errorf(report.VMIDTaken, "another guest took id %d, and the manifest allows no other", b.ref.VMID).
			Fix("pick another vmid, or widen vmid_range"))
	}
	return b.clone(ctx)
}

// refuseHiddenTwin fails if the guest that is hidden at this VM's own id is probably this VM, taken out of the
// token's sight: its seed was there before this run, and the range is too wide for a stranger to be likely.
func (b *builder) refuseHiddenTwin(ctx context.Context) error {
	const wide = 10000
	spec := b.goal.Spec
	if ids := observe.IDRange(spec); ids.Last-ids.First < wide || b.ref.VMID != observe.HomeID(b.step.Stack, spec) {
		return nil
	}
	if err := b.awaitSeed(ctx, b.step.Node); err != nil || !b.seed.result.Existed {
		return err
	}
	return report.Errorf(report.MayExist, "VM %d is hidden from the token, and has this VM's id while its seed exists", b.ref.VMID).
		Fix("give the token its rights on that VM back; if it is another VM, give this one a vmid")
}

// nextID moves on through the range. It passes only ids that were seen to be held, so racing runs still meet.
func (b *builder) nextID(exhausted error) error {
	for id, more := b.ref.VMID, true; more; {
		id, more = plan.NextID(b.step.Stack, b.step.Spec, id)
		if holder, held := b.cluster.Guests[id]; more && (!held || holder.Lock != "") {
			b.ref = pve.VMRef{Node: b.step.Node, VMID: id}
			return nil
		}
	}
	return exhausted
}

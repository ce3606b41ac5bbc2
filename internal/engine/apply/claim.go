package apply

import (
	"context"
	"errors"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/identity"
	"seedd/internal/report"
	"seedd/pve"
)

func (b *builder) member() identity.Member { return b.target.Spec.Member(b.step.Stack) }

// notThere clones into a free id, and steps past one that is another's.
func (b *builder) notThere(ctx context.Context, why error) error {
	if b.last != nil && b.last.Staging() {
		// A racing run may have cleared it away in favour of its own clone.
		if twin, err := b.findTwin(ctx); twin != nil || err != nil {
			return b.moveTo(twin, err)
		}
	}
	if b.last != nil || b.source == nil {
		return b.lost()
	}
	if errors.Is(why, errUnseen) {
		if err := b.refuseHiddenTwin(ctx); err != nil {
			return err
		}
	}
	if !errors.Is(why, errOther) {
		return b.clone(ctx)
	}
	if errors.Is(why, errUnseen) {
		b.warnOfHiddenClone()
	}
	if !b.nextID() {
		return report.Errorf(report.VMIDTaken, "another guest took id %d, and the manifest allows no other",
			b.ref.VMID).
			Fix("pick another vmid, or widen vmid_range")
	}
	return nil
}

// refuseHiddenTwin fails if the guest that is hidden at this VM's own id is probably this VM, taken out of the
// token's sight: its seed was there before this run, and the range is too wide for a stranger to be likely.
func (b *builder) refuseHiddenTwin(ctx context.Context) error {
	if member := b.member(); !member.IDs.Wide() || b.ref.VMID != member.Home() {
		return nil
	}
	if err := b.awaitSeed(ctx, b.node); err != nil || (b.seed != nil && !b.seed.result.Existed) {
		return err
	}
	return report.Errorf(report.MayExist,
		"VM %d is hidden from the token, and has this VM's id while its seed exists", b.ref.VMID).
		Fix("give the token its rights on that VM back; if it is another VM, give this one a vmid; "+
			"if a failed clone left it, then %s", plan.UnlockHint(b.source.Template.Node, b.ref.VMID, true))
}

// nextID moves on through the range, and reports false at its end. It passes only ids that were seen to be held, so
// racing runs still meet.
func (b *builder) nextID() bool {
	member := b.member()
	for id, more := member.Next(b.ref.VMID); more; id, more = member.Next(id) {
		if holder, held := b.cluster.Guests[id]; !held || holder.Lock != "" {
			b.ref = pve.VMRef{Node: b.node, VMID: id}
			return true
		}
	}
	return false
}

// settleTwins keeps one VM where racing runs have cloned to two ids, as they do when other guests take or free ids
// between their looks. Every run looks for a twin after its clone and before its VM is put to use, so at least one
// sees the other's, and all choose alike: the one in use, or else the lower id.
func (b *builder) settleTwins(ctx context.Context, vm *observe.VM) (found bool, err error) {
	if b.known.alone || !vm.Staging() {
		return false, nil
	}
	twin, err := b.findTwin(ctx)
	if b.known.alone = twin == nil && err == nil; twin == nil {
		return false, err
	}
	keep, drop := vm, twin
	if !twin.Staging() || twin.VMID < vm.VMID {
		keep, drop = twin, vm
	}
	b.ref = drop.VMRef
	_, err = b.remove(ctx, plan.Remove{VM: drop, Why: plan.Surplus})
	return true, b.moveTo(keep, err)
}

func (b *builder) moveTo(vm *observe.VM, err error) error {
	if err == nil {
		b.ref = vm.VMRef
	}
	return err
}

// findTwin returns a VM with this one's stack and name at another id, or nil.
func (b *builder) findTwin(ctx context.Context) (*observe.VM, error) {
	member := b.member()
	next, more := member.Next(member.Home())
	if !more {
		return nil, nil
	}
	if member.IDs.Wide() && b.ref.VMID == member.Home() {
		// Nobody has had cause to go further, so this spares a look at every node.
		if free, err := b.client.VMIDFree(ctx, next); free || err != nil {
			return nil, err
		}
	}
	now, err := b.cluster.Relist(ctx, b.client)
	if err != nil {
		return nil, err
	}
	search := identity.NewSearch(member.Stack, member)
	err = now.Read(ctx, b.client, func(g observe.Guest) bool {
		name, clue := search.Match(g.Listed())
		return g.VMID != b.ref.VMID && name == member.Name && clue >= identity.Likely
	})
	for _, vm := range now.VMs {
		if vm.VMID != b.ref.VMID && vm.Is(member.Stack, member.Name) && err == nil {
			return vm, nil
		}
	}
	return nil, err
}

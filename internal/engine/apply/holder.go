package apply

import (
	"context"
	"errors"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/queueing/gate"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// holding is a worker that looks after the holder of another's kept disks. Its events are that one's.
type holding struct {
	*worker
	member identity.Member
}

func (r *Run) newHolding(owner identity.Member, at pve.VMRef) *holding {
	member := owner.Holder()
	spec := &manifest.VM{Name: member.Name, Protect: new(false)}
	run := r.Begin(r.beyondStop, r.cluster, func(e event.Event) {
		if e.Kind == event.Waiting || e.Kind == event.Retrying {
			e.VM = owner.Name
			r.events.Emit(e)
		}
	})
	step := &plan.Step{Stack: member.Stack, Name: member.Name, Spec: spec, Work: &plan.Gone{}}
	return &holding{worker: &worker{Run: run, step: step, ref: at}, member: member}
}

// provideKept makes sure that each kept disk which the VM lacks exists, and tells the target its volume.
func (b *builder) provideKept(ctx context.Context, vm *observe.VM) error {
	for i, disk := range b.target.Disks {
		if _, has := vm.DataDisk(disk.Name); has || disk.Volume == "" || slices.Contains(b.provided, disk.Name) {
			continue
		}
		b.enter(event.Disks)
		at := pve.VMRef{Node: vm.Node, VMID: b.member().Holder().Home()}
		if holders := b.cluster.HoldersOf(b.step.Stack, b.step.Name); len(holders) > 0 {
			at = holders[0].VMRef
		}
		h := b.newHolding(b.member(), at)
		volume, err := h.provide(ctx, b.target.Spec, disk, vm.Node)
		if b.wrote = b.wrote || h.wrote; err != nil {
			return err
		}
		b.target.Disks = slices.Clone(b.target.Disks)
		b.target.Disks[i].Volume, b.provided = volume, append(b.provided, disk.Name)
	}
	return nil
}

// provide returns the volume of a kept disk. The holder's mark names a volume before it is made, so none is ever
// left that nothing names.
func (h *holding) provide(
	ctx context.Context, owner *manifest.VM, disk shape.DataDisk, node string,
) (volume string, err error) {
	for range maxRounds {
		err := h.attempt(ctx, func() error {
			holder, err := h.look(ctx)
			switch {
			case errors.Is(err, observe.ErrGone):
				return h.create(ctx, owner)
			case errors.Is(err, errUnseen):
				return h.hidden()
			case missing(err):
				h.ref.VMID, _ = h.member.Next(h.ref.VMID)
				return nil
			case err != nil:
				return err
			}
			volume, err = h.advance(ctx, holder, disk, node)
			return err
		})
		if volume != "" || err != nil {
			return volume, err
		}
	}
	return "", report.Errorf(report.ConfigMismatch,
		"the holder of its kept disks does not read back as it was written").
		Fix("see whether another tool keeps changing VM %d", h.ref.VMID)
}

// hidden is the refusal to make a second holder, whose empty disks would pass for the kept ones.
func (h *holding) hidden() error {
	return report.Errorf(report.MayExist, "VM %d is hidden from the token, and may hold its kept disks", h.ref.VMID).
		Fix("put that VM into the token's pool; if it is another VM, rename this one; "+
			"if a failed task left it without a name, then %s", plan.UnlockHint(h.ref.Node, h.ref.VMID, true))
}

func (h *holding) create(ctx context.Context, owner *manifest.VM) error {
	m := identity.NewMark(h.member.Stack, h.member.Name, h.ref.VMID, "")
	m.State, m.Group = identity.Ready, owner.Group
	options := pve.Options{
		"name": identity.HolderName(m.Stack, owner.Name), "protection": "1",
		"description": m.Above("This VM never runs. It holds the disks that outlive " + owner.Name +
			", until seedd down --delete-data."),
	}
	return h.task(ctx, "create", []gate.Key{gate.UserFile()}, func(ctx context.Context) (pve.UPID, error) {
		return h.client.Create(ctx, h.ref, owner.Pool, options)
	})
}

// advance sends the next write that the disk lacks, or returns its volume.
func (h *holding) advance(ctx context.Context, holder *observe.VM, disk shape.DataDisk, node string) (string, error) {
	i := slices.IndexFunc(holder.Mark.Holds, func(kept identity.KeptDisk) bool { return kept.Name == disk.Name })
	if i < 0 {
		volume := disk.On.DiskVolume(holder.VMID, plan.KeptLabel(disk.Name))
		planned := identity.KeptDisk{Name: disk.Name, Node: node, Volume: volume}
		return "", h.record(ctx, holder, append(slices.Clone(holder.Mark.Holds), planned))
	}
	kept := holder.Mark.Holds[i]
	if storage, _ := h.cluster.Node(node).Storage(pve.StorageOf(kept.Volume)); !storage.Shared && kept.Node != node {
		return "", report.Errorf(report.StorageUnreachable, "another run put its kept disk %s on %s meanwhile",
			disk.Name, kept.Node).Fix("remove the VM with seedd down, and run this again")
	}
	switch size, err := h.client.VolumeSize(ctx, node, kept.Volume); {
	case err != nil:
		return "", err
	case size > 0 && kept.Made:
		return kept.Volume, nil
	case kept.Made:
		return "", plan.LostDisk(kept)
	case size > 0:
		holds := slices.Clone(holder.Mark.Holds)
		holds[i].Made = true
		return "", h.record(ctx, holder, holds)
	}
	err := h.task(ctx, "free", h.storageGates(node, pve.StorageOf(kept.Volume)), h.whileStill(holder,
		func(ctx context.Context) (pve.UPID, error) {
			return "", h.client.Allocate(ctx, node, kept.Volume, disk.Bytes)
		}))
	// Each kind of storage has its own words for a disk that a racing run has made.
	if size, _ := h.client.VolumeSize(ctx, node, kept.Volume); size > 0 {
		return "", nil
	}
	return "", err
}

func (h *holding) record(ctx context.Context, holder *observe.VM, holds []identity.KeptDisk) error {
	m := holder.Mark
	m.Holds = holds
	return h.configure(ctx, holder, pve.Change{Set: pve.Options{"description": m.Above(holder.Notes)}})
}

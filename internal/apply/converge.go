package apply

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"seedd/internal/event"
	"seedd/internal/gate"
	"seedd/internal/mark"
	"seedd/internal/observe"
	"seedd/internal/plan"
	"seedd/internal/report"
	"seedd/internal/retry"
	"seedd/internal/shape"
	"seedd/pve"
)

// A VM needs each kind of write about once. More rounds than this mean that something undoes them.
const maxRounds = 20

// builder is a worker that makes or changes a VM.
type builder struct {
	*worker
	goal shape.Goal
	seed *placing

	unclaimed bool // the id was free when last seen, so the clone needs no look first
	cloned    bool // this run made the VM, so it is known to be stopped until started
	seen      bool // the VM has been seen whole, so its absence is somebody's doing
	grown     bool // a resize ended well, which the config does not show if an earlier one timed out
	started   bool
}

func (w *worker) converge(ctx context.Context) error {
	b := &builder{worker: w, goal: w.step.Goal, unclaimed: w.step.Have == nil}
	defer b.abandonSeed()
	if w.step.Action == report.Replace {
		if err := b.makeRoom(ctx); err != nil {
			return err
		}
	}
	for rounds := 0; rounds < maxRounds; {
		done := false
		err := b.attempt(ctx, func() (err error) {
			done, err = b.advance(ctx)
			return err
		})
		if done || err != nil {
			return err
		}
		// Stepping past other guests' ids is progress, however many there are.
		if b.seen {
			rounds++
		}
	}
	return report.Errorf(report.ConfigMismatch, "its config does not read back as it was written").
		Fix("see whether another tool, or a run with another manifest, keeps changing VM %d", w.ref.VMID)
}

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

// advance looks at the VM and sends the next write that it lacks.
func (b *builder) advance(ctx context.Context) (done bool, err error) {
	if b.unclaimed {
		b.unclaimed = false
		return false, b.clone(ctx)
	}
	vm, err := b.look(ctx)
	if errors.Is(err, observe.ErrGone) || errors.Is(err, errOther) {
		return false, b.notThere(ctx, err)
	} else if err != nil {
		return false, err
	}
	if wreck, err := b.isWreck(ctx, vm); wreck || err != nil {
		if err == nil {
			err = (&remover{worker: b.worker}).destroy(ctx, vm)
		}
		return false, err
	}
	b.seen = true
	b.freeDropped(ctx, vm)
	if err := b.inspect(ctx, vm); err != nil {
		return false, err
	}
	if b.mustMigrate(vm) {
		return false, b.migrate(ctx, vm)
	}
	b.placeSeed(ctx, vm)

	diff, conflict := shape.Compare(b.goal, vm, time.Now())
	if conflict != nil {
		return false, conflict
	}
	if !diff.Empty() {
		return false, b.mend(ctx, vm, diff)
	}
	if err := b.awaitSeed(ctx, vm.Node); err != nil {
		return false, err
	}
	b.row.RebootNeeded = vm.Running && (vm.Config.HasPending() || b.reseeded())
	return true, b.complete(ctx, vm)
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

// inspect completes what the config does not tell, and refuses a VM that a racing run finished from another manifest.
func (b *builder) inspect(ctx context.Context, vm *observe.VM) error {
	planned := b.step.Have != nil && b.step.Action == report.Update && vm.Mark.Files == b.step.Have.Mark.Files
	if vm.Mark.Template != b.goal.Spec.Template || vm.Mark.State == mark.Ready && vm.Mark.Files != b.goal.Files && !planned {
		return plan.Drift("another run made it meanwhile, from other seed files or another template")
	}
	if b.grown {
		vm.DiskBytes = b.goal.Spec.DiskBytes
	} else if !b.cloned {
		vm.MeasureDisk(ctx, b.client, b.goal.Spec.DiskBytes)
	}
	if vm.Running = b.started; b.cloned {
		return nil
	}
	status, err := b.client.Status(ctx, vm.VMRef)
	vm.Running = status.Running
	return err
}

func (b *builder) reseeded() bool {
	have := b.step.Have
	return have != nil && have.Running && b.step.Action != report.Replace && have.Mark.Files != b.goal.Files
}

// mend sends the first write of a diff.
func (b *builder) mend(ctx context.Context, vm *observe.VM, diff shape.Diff) error {
	switch {
	case vm.Hibernated():
		return plan.Hibernated(vm)
	case !diff.Release.Empty():
		b.enter(event.Configure)
		return b.configure(ctx, vm, diff.Release)
	case !diff.Main.Empty():
		if err := b.awaitSeed(ctx, vm.Node); err != nil {
			return err
		}
		b.enter(event.Configure)
		if err := b.configure(ctx, vm, diff.Main); err != nil {
			return b.ifSeedMissing(err)
		}
		b.acceptRespelling(diff.Main)
		return nil
	case !diff.Boot.Empty():
		b.enter(event.Configure)
		return b.configure(ctx, vm, diff.Boot)
	}
	b.enter(event.Resize)
	disk, _ := vm.Config.Current.BootDisk()
	err := b.task(ctx, b.storageGates(vm.Node, pve.StorageOf(disk.Volume)), func(ctx context.Context) (pve.UPID, error) {
		return b.client.Resize(ctx, b.ref, diff.Grow, b.goal.Spec.DiskBytes, vm.Config.Digest)
	})
	b.grown = err == nil
	return err
}

// acceptRespelling stops asking for the raw options that Proxmox has accepted, since it may store them in other words.
// Drives stay, because they also keep their slots from being taken for the seed.
func (b *builder) acceptRespelling(written pve.Change) {
	spec := *b.goal.Spec
	spec.Config = maps.Clone(spec.Config)
	maps.DeleteFunc(spec.Config, func(key, value string) bool {
		_, isDrive := pve.ParseDrive(key, value)
		return written.Set[key] != "" && !isDrive
	})
	b.goal.Spec = &spec
}

// complete starts a VM that lacks nothing else, and then declares it ready.
func (b *builder) complete(ctx context.Context, vm *observe.VM) error {
	isNew := vm.Mark.State == mark.New
	if b.step.Start && !vm.Running && (isNew || b.step.Action == report.Update) {
		if err := b.start(ctx); err != nil {
			return err
		}
	}
	if !isNew {
		return nil
	}
	return b.configure(ctx, vm, shape.Finish(b.goal, vm))
}

func (b *builder) start(ctx context.Context) error {
	b.enter(event.Start)
	requestOnly := false
	err := b.task(ctx, []gate.Key{gate.Power(b.ref.Node)}, func(ctx context.Context) (pve.UPID, error) {
		if err := b.recheck(ctx); err != nil {
			return "", err
		}
		upid, err := b.client.Start(ctx, b.ref)
		requestOnly = strings.HasPrefix(string(upid.Type()), "ha")
		return upid, err
	})
	if err == nil && requestOnly {
		err = b.awaitPower(ctx, true)
	}
	if err != nil {
		// From here on, only its node can say whether it runs.
		b.cloned = false
		return b.ifSeedMissing(err)
	}
	b.started = true
	return nil
}

// awaitPower waits for the HA manager to carry out a request.
func (w *worker) awaitPower(ctx context.Context, running bool) error {
	w.waiting("the HA manager")
	defer w.waiting("")
	return retry.Until(ctx, 3*time.Second, func() (bool, error) {
		status, err := w.client.Status(ctx, w.ref)
		if status.HAFailed {
			return false, report.Errorf(report.ProxmoxFailed, "HA has VM %d in its error state, and acts on no request", w.ref.VMID).
				Fix("run: ha-manager set vm:%d --state disabled; then run this again", w.ref.VMID)
		}
		return status.Running == running, err
	})
}

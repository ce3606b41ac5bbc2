package apply

import (
	"context"
	"maps"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/report"
	"seedd/internal/report/event"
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

// converge advances the VM, one write a round, until it lacks nothing.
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

// advance looks at the VM and sends the next write that it lacks.
func (b *builder) advance(ctx context.Context) (done bool, err error) {
	if b.unclaimed {
		b.unclaimed = false
		return false, b.clone(ctx)
	}
	vm, err := b.look(ctx)
	if missing(err) {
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
	b.startSeed(ctx, vm.Node, vm.Names(b.goal.Seed))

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

// inspect completes what the config does not tell, and refuses a VM that a racing run finished from another manifest.
func (b *builder) inspect(ctx context.Context, vm *observe.VM) error {
	planned := b.step.Have != nil && b.step.Action == report.Update && vm.Mark.Files == b.step.Have.Mark.Files
	if vm.Mark.Template != b.goal.Spec.Template || vm.Mark.State == identity.Ready && vm.Mark.Files != b.goal.Files && !planned {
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
	return b.resize(ctx, vm, diff.Grow)
}

func (b *builder) resize(ctx context.Context, vm *observe.VM, slot string) error {
	b.enter(event.Resize)
	disk, _ := vm.Config.Current.BootDisk()
	err := b.task(ctx, b.storageGates(vm.Node, pve.StorageOf(disk.Volume)), func(ctx context.Context) (pve.UPID, error) {
		return b.client.Resize(ctx, b.ref, slot, b.goal.Spec.DiskBytes, vm.Config.Digest)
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
	isNew := vm.Mark.State == identity.New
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

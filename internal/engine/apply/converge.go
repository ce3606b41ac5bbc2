package apply

import (
	"context"
	"maps"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/queueing/gate"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// A VM needs each kind of write about once. More rounds than this mean that something undoes them.
const maxRounds = 20

// builder is a worker that makes or changes a VM.
type builder struct {
	*worker
	target plan.Target
	node   string      // where the VM belongs
	source *plan.Clone // nil if it cannot be made anew
	old    *observe.VM // the finished VM that is updated, or nil
	seed   *placing

	unclaimed   bool     // the id was free when last seen, so the clone needs no look first
	onlyReserve bool     // it ends once the VM has its addresses
	provided    []string // the kept disks that were seen to exist
	spoilt      []int    // the ids of its clones that may have failed halfway
	known       progress
}

// progress is what this run knows of one instance beyond its config.
type progress struct {
	instance string
	cloned   bool // this run made it, so it is stopped until started
	whole    bool // its clone was seen not to have failed
	alone    bool // it was seen to have no twin
	started  bool
	grown    map[string]bool // the volumes whose resize ended well
	// A proxy can answer for a write without a task that never ran, so one that does not read back is sent twice.
	resized string
	written pve.Options
}

func (w *worker) newBuilder(target plan.Target, node string, source *plan.Clone) *builder {
	return &builder{worker: w, target: target, node: node, source: source}
}

func (w *worker) create(ctx context.Context, work *plan.Create) error {
	b := w.newBuilder(work.Target, work.At.Node, work.Clone)
	b.unclaimed = true
	return b.converge(ctx)
}

func (w *worker) update(ctx context.Context, work *plan.Update) error {
	b := w.newBuilder(work.Target, work.VM.Node, nil)
	b.old = work.VM
	return b.converge(ctx)
}

// converge advances the VM, one write a round, until it lacks nothing.
func (b *builder) converge(ctx context.Context) (err error) {
	defer b.stopSeed()
	defer func() { b.warnOfStrays(ctx, err == nil) }()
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
		if b.last != nil {
			rounds++
		}
	}
	return report.Errorf(report.ConfigMismatch, "its config does not read back as it was written").
		Fix("see whether another tool, or a run with another manifest, keeps changing VM %d", b.ref.VMID)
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
	if vm.Instance() != b.known.instance {
		b.known = progress{instance: vm.Instance()}
	}
	if cleared, err := b.clearFailedClone(ctx, vm); cleared || err != nil {
		return false, err
	}
	b.last = vm
	b.freeDropped(ctx, vm)
	if err := b.inspect(ctx, vm); err != nil {
		return false, err
	}
	if found, err := b.settleTwins(ctx, vm); found || err != nil {
		return false, err
	}
	if b.onlyReserve {
		return true, b.claimAddresses(ctx, vm, false)
	} else if !b.hasAddresses(vm) {
		return false, b.claimAddresses(ctx, vm, true)
	}
	if b.mustMigrate(vm) {
		return false, b.migrate(ctx, vm)
	}
	b.startSeed(ctx, vm.Node, vm.Names(b.target.Seed))

	if err := b.provideKept(ctx, vm); err != nil {
		return false, err
	}
	b.target.Grown = b.known.grown
	diff, conflict := shape.Compare(b.target.Goal, vm, time.Now())
	if conflict != nil {
		return false, conflict
	}
	if !diff.Empty() {
		return false, b.mend(ctx, vm, diff)
	}
	if err := b.awaitSeed(ctx, vm.Node); err != nil {
		return false, err
	}
	b.row.RebootNeeded = vm.RebootNeeded()
	return vm.Mark.State == identity.Ready, b.complete(ctx, vm)
}

// inspect completes what the config does not tell, and refuses a VM that is not the one that was planned for.
func (b *builder) inspect(ctx context.Context, vm *observe.VM) error {
	spec := b.target.Spec
	asPlanned := vm.Mark.Files == b.target.Files || (b.old != nil && vm.Mark.Files == b.old.Mark.Files)
	switch {
	case b.old != nil && !vm.Same(b.old):
		return b.lost()
	case vm.Mark.Template != spec.Template || (vm.Mark.State == identity.Ready && !asPlanned):
		return plan.Drift("another run made it meanwhile, from other seed files or another template")
	case !b.known.cloned || b.known.resized != "":
		vm.MeasureDisk(ctx, b.client, spec.DiskBytes)
	}
	if vm.Running = b.known.started; b.known.cloned {
		return nil
	}
	status, err := b.client.Status(ctx, vm.VMRef)
	vm.TakeStatus(status)
	return err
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
			return b.ifSeedMissing(b.ifClaimsRefused(err))
		}
		b.acceptRespelling(diff.Main)
		return nil
	case !diff.Boot.Empty():
		b.enter(event.Configure)
		return b.configure(ctx, vm, diff.Boot)
	}
	return b.resize(ctx, vm, diff.Grow[0])
}

func (b *builder) resize(ctx context.Context, vm *observe.VM, disk shape.Growth) error {
	b.enter(event.Resize)
	var upid pve.UPID
	storage, _ := b.cluster.Node(vm.Node).Storage(pve.StorageOf(disk.Volume))
	key := gate.Resizes(vm.Node, storage.Name, storage.Shared)
	if storage.Type == "lvm" || storage.Type == "lvmthin" {
		key = gate.Storage(vm.Node, storage.Name, storage.Shared)
	}
	err := b.task(ctx, "", []gate.Key{key}, func(ctx context.Context) (_ pve.UPID, err error) {
		upid, err = b.client.Resize(ctx, b.ref, disk.Slot, disk.To, vm.Config.Digest)
		return upid, err
	})
	if err == nil {
		grown := map[string]bool{disk.Volume: upid != "" || b.known.resized == disk.Volume}
		for volume, sure := range b.known.grown {
			grown[volume] = grown[volume] || sure
		}
		b.known.grown, b.known.resized = grown, disk.Volume
	}
	return err
}

// acceptRespelling stops asking for the raw options that Proxmox keeps accepting, but stores in other words.
// Drives stay, because they also keep their slots from being taken for the seed.
func (b *builder) acceptRespelling(written pve.Change) {
	spec := *b.target.Spec
	spec.Config = maps.Clone(spec.Config)
	maps.DeleteFunc(spec.Config, func(key, value string) bool {
		_, isDrive := pve.ParseDrive(key, value)
		return written.Set[key] != "" && b.known.written[key] != "" && !isDrive
	})
	b.target.Spec, b.known.written = &spec, written.Set
}

// complete starts a VM that lacks nothing else, and then declares it ready.
func (b *builder) complete(ctx context.Context, vm *observe.VM) error {
	isNew := vm.Mark.State == identity.New
	if b.target.Start && ((isNew && !vm.Running) || (b.old != nil && !vm.Up())) {
		err := b.start(ctx, vm)
		if b.known.started = err == nil; err != nil {
			// From here on, only its node can say whether it runs.
			b.known.cloned = false
			return b.ifSeedMissing(err)
		}
	}
	if !isNew {
		return nil
	}
	return b.configure(ctx, vm, shape.Finish(b.target.Goal, vm))
}

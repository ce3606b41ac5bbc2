package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"seedd/internal/event"
	"seedd/internal/gate"
	"seedd/internal/mark"
	"seedd/internal/observe"
	"seedd/internal/retry"
	"seedd/internal/shape"
	"seedd/pve"
)

// allocationTime is how long a full clone can wait for its storage's lock. One that shows no progress by then has it anyway.
const allocationTime = 12 * time.Second

// clone tries to make the VM at the worker's id. Whatever comes of it, the next look tells who has the id.
func (b *builder) clone(ctx context.Context) error {
	c, spec := b.step.Clone, b.goal.Spec
	opts := pve.CloneOptions{
		VMID: b.ref.VMID, Name: mark.StagingName(b.step.Stack, b.step.Name), Pool: spec.Pool, Full: c.Full, Storage: c.Storage,
	}
	if b.ref.Node = c.Template.Node; !c.Migrate && b.step.Node != c.Template.Node {
		opts.Node = b.step.Node
	}
	req := gate.Request{Keys: b.storageGates(c.Template.Node, c.Storages...)}
	if spec.Pool != "" {
		req.Keys = append(req.Keys, gate.UserFile())
	}
	if !c.Full {
		// A linked clone allocates first, and writes its config afterwards.
		req.Work = gate.Work{Kind: fmt.Sprint("linked clone of ", c.Template.VMID), Share: 0.6}
	}

	b.enter(event.Clone)
	b.startSeed(ctx, b.step.Node, false)
	var upid pve.UPID
	err := b.through(ctx, req, func(ctx context.Context, pass *gate.Pass) (err error) {
		// A seed that cannot be placed is a reason not to begin a VM.
		if err := b.seed.failure(); err != nil {
			return retry.Stop(err)
		}
		opts.Description = b.step.Description(opts.VMID, time.Now())
		if upid, err = b.client.Clone(ctx, c.Template, opts); err != nil {
			b.wrote = b.wrote || pve.MayHaveRun(err)
			return err
		}
		b.lastClone.upid, b.lastClone.vmid = upid, opts.VMID
		return b.awaitClone(ctx, upid, pass)
	})
	switch {
	case err == nil:
		b.cloned, b.wrote = true, true
		if opts.Node != "" {
			b.ref.Node = opts.Node
		}
	case pve.KindOf(err) == pve.VMExists:
		return nil
	case pve.KindOf(err) == pve.NoVM:
		return retry.Stop(fmt.Errorf("the template has moved or gone: %w", err))
	case pve.KindOf(err) == pve.Locked:
		return cmp.Or(b.awaitTemplate(ctx), err)
	case upid != "" && ctx.Err() == nil && b.freeOrphans(ctx):
		return retry.Again(err)
	}
	return err
}

// awaitTemplate waits while the template is locked, as during its backup.
func (b *builder) awaitTemplate(ctx context.Context) error {
	template := b.step.Clone.Template
	watch := b.watchLock(template.VMID)
	return retry.Until(ctx, 3*time.Second, func() (bool, error) {
		vm, err := observe.Find(ctx, b.client, template)
		if err != nil || vm.Lock() == "" {
			return true, nil // the next clone call says what else is wrong
		}
		return false, watch.stillHeld(ctx, vm)
	})
}

// isWreck reports whether the VM is what a clone leaves when it moves to its node and then fails to join its pool:
// a whole config, whose disks it has freed.
func (b *builder) isWreck(ctx context.Context, vm *observe.VM) (bool, error) {
	if b.cloned || b.step.Clone == nil || b.goal.Spec.Pool == "" || !vm.Staging() {
		return false, nil
	}
	clones, err := b.client.RecentTasks(ctx, b.step.Clone.Template.Node, pve.TaskClone, 0)
	i := slices.IndexFunc(clones, func(t pve.Task) bool {
		if !t.Wrecked {
			return false
		}
		target, _ := b.cloneTarget(ctx, t.UPID)
		return target == vm.VMID
	})
	if i < 0 {
		return false, err
	}
	destroys, err := b.client.RecentTasks(ctx, vm.Node, pve.TaskDestroy, vm.VMID)
	clearedSince := slices.ContainsFunc(destroys, func(t pve.Task) bool { return t.OK && !t.Began.Before(clones[i].Began) })
	return !clearedSince, err
}

func (b *builder) awaitClone(ctx context.Context, upid pve.UPID, pass *gate.Pass) error {
	b.clones.Store(upid, b.ref.VMID)
	defer b.clones.Delete(upid)
	var progress func(int)
	if b.step.Clone.Full {
		// The lock covers only the allocation, so copies run side by side.
		defer time.AfterFunc(allocationTime, func() { pass.Leave(false) }).Stop()
		progress = func(percent int) {
			pass.Leave(false)
			b.emit(event.Event{Kind: event.Progress, Percent: percent})
		}
	}
	warnings, err := b.client.Follow(ctx, upid, progress)
	b.warn(warnings...)
	b.wrote = b.wrote || ctx.Err() != nil
	return err
}

// freeOrphans frees the disks that a failed clone could not clean up, because that needs the lock that it failed on.
// Only those that its log names are surely its own, and any other with that id is reported. The exception is a
// cloud-init volume, which holds nothing that is not generated, and which would fail every further clone to the id.
func (b *builder) freeOrphans(ctx context.Context) (freed bool) {
	node := b.step.Clone.Template.Node
	var orphans []string
	for _, storage := range b.step.Clone.Storages {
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
			b.warn(fmt.Sprintf("disk %s has this VM's id and belongs to no VM: if a failed clone left it, free it with: pvesm free %s", volid, volid))
		}
	}
	return freed
}

func (b *builder) mustMigrate(vm *observe.VM) bool {
	c := b.step.Clone
	return c != nil && c.Migrate && vm.Node == c.Template.Node && vm.Mark.State == mark.New && vm.Staging() && !vm.Running
}

// migrate moves a fresh clone to its node, once it has nothing that would block the move.
func (b *builder) migrate(ctx context.Context, vm *observe.VM) error {
	b.enter(event.Migrate)
	for _, change := range []pve.Change{shape.Release(vm), shape.Detach(vm)} {
		if !change.Empty() {
			return b.configure(ctx, vm, change)
		}
	}
	err := b.task(ctx, []gate.Key{gate.Migrations(vm.Node)}, func(ctx context.Context) (pve.UPID, error) {
		if err := b.recheck(ctx); err != nil {
			return "", err
		}
		return b.client.Migrate(ctx, b.ref, b.step.Node, b.step.Clone.MigrateStorage)
	})
	if err == nil {
		b.ref.Node = b.step.Node
		return nil
	}
	// A racing run that wants it on another node makes this fail, and then that run's choice stands.
	if now, _ := b.look(ctx); now != nil && !b.mustMigrate(now) {
		b.cloned = false
		return nil
	}
	return err
}

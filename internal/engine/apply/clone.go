package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/retry"
	"seedd/internal/report/event"
	"seedd/pve"
)

// allocationTime is how long a full clone can wait for its storage's lock. One that shows no progress by then has it anyway.
const allocationTime = 12 * time.Second

// clone tries to make the VM at the worker's id. Whatever comes of it, the next look tells who has the id.
func (b *builder) clone(ctx context.Context) error {
	c, spec := b.step.Clone, b.goal.Spec
	opts := pve.CloneOptions{
		VMID: b.ref.VMID, Name: identity.StagingName(b.step.Stack, b.step.Name), Pool: spec.Pool, Full: c.Full, Storage: c.Storage,
	}
	if b.ref.Node = c.Template.Node; !c.Migrate && b.step.Node != c.Template.Node {
		opts.Node = b.step.Node
	}

	b.enter(event.Clone)
	b.startSeed(ctx, b.step.Node, false)
	var upid pve.UPID
	err := b.through(ctx, b.cloneGates(), func(ctx context.Context, pass *gate.Pass) (err error) {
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

// cloneGates mirrors the locks that the clone takes.
func (b *builder) cloneGates() gate.Request {
	c := b.step.Clone
	req := gate.Request{Keys: b.storageGates(c.Template.Node, c.Storages...)}
	if b.goal.Spec.Pool != "" {
		req.Keys = append(req.Keys, gate.UserFile())
	}
	if !c.Full {
		// A linked clone allocates first, and writes its config afterwards.
		req.Work = gate.Work{Kind: fmt.Sprint("linked clone of ", c.Template.VMID), Share: 0.6}
		// Since 9.2, those who wait for a cluster-wide lock retry ever faster.
		if b.cluster.Version.AtLeast(9, 2) {
			req.Work.Turns = len(slices.DeleteFunc(c.Config.Drives(), func(d pve.Drive) bool { return !d.Owned() }))
		}
	}
	return req
}

// awaitTemplate waits while the template is locked, as during its backup.
func (b *builder) awaitTemplate(ctx context.Context) error {
	template := b.step.Clone.Template
	watch := b.watchLock(template.VMID)
	return retry.Until(ctx, func() (bool, error) {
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

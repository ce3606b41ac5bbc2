package apply

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/retry"
	"seedd/internal/report/event"
	"seedd/pve"
)

// allocationTime is how long a full clone can wait for its storage's lock. By then it has it, progress or not.
const allocationTime = 12 * time.Second

// clone tries to make the VM at the worker's id. Whatever comes of it, the next look tells who has the id.
func (b *builder) clone(ctx context.Context) error {
	c, spec := b.source, b.target.Spec
	opts := pve.CloneOptions{
		VMID: b.ref.VMID, Name: c.Name(b.step.Stack, b.step.Name),
		Pool: spec.Pool, Full: c.Full, Storage: c.Storage,
	}
	if b.ref.Node = c.Template.Node; !c.Migrate && b.node != c.Template.Node {
		opts.Node = b.node
	}

	b.enter(event.Clone)
	b.startSeed(ctx, b.node, false)
	// This place is kept through the copy, which the place at the lock is not.
	copying, err := b.queue(ctx, b.copyGates())
	if err != nil {
		return err
	}
	defer copying.Abandon()
	var upid pve.UPID
	err = b.through(ctx, b.cloneGates(), func(ctx context.Context, pass *gate.Pass) (err error) {
		// A seed that cannot be placed is a reason not to begin a VM.
		if err := b.seed.failure(); err != nil {
			return retry.Stop(err)
		}
		opts.Description = c.Description(b.target.Goal, opts.VMID, time.Now())
		if upid, err = b.client.Clone(ctx, c.Template, opts); err != nil {
			b.wrote = b.wrote || pve.MayHaveRun(err)
			return err
		}
		b.lastClone.upid, b.lastClone.vmid = upid, opts.VMID
		return b.awaitClone(ctx, upid, pass)
	})
	copying.Abandon()
	if err != nil && pve.KindOf(err) != pve.VMExists && (upid != "" || pve.MayHaveRun(err)) {
		b.spoilt = append(b.spoilt, opts.VMID)
	}
	switch {
	case err == nil:
		made, _, _ := identity.ParseMark(opts.Description)
		b.known, b.wrote = progress{instance: made.Instance, cloned: true}, true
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
	c := b.source
	// Since 9.2, those who wait for a cluster-wide lock retry ever faster.
	req := gate.Request{Kind: fmt.Sprint("clone of ", c.Template.VMID), Orderly: b.cluster.Version.AtLeast(9, 2)}
	req.Keys = b.storageGates(c.Template.Node, c.Storages...)
	if b.target.Spec.Pool != "" {
		req.Keys = append(req.Keys, gate.UserFile())
	}
	return req
}

func (b *builder) copyGates() (req gate.Request) {
	if !b.source.Full {
		return req
	}
	node := b.source.Template.Node
	for _, name := range b.source.Storages {
		storage, _ := b.cluster.Node(node).Storage(name)
		req.Keys = append(req.Keys, gate.Copies(node, name, storage.Shared))
	}
	return req
}

// awaitTemplate waits while the template is locked, as during its backup.
func (b *builder) awaitTemplate(ctx context.Context) error {
	template := b.source.Template
	watch := b.watchLock(template.VMID)
	return retry.Until(ctx, func() (bool, error) {
		vm, err := observe.Find(ctx, b.client, template)
		if err != nil || vm.Lock() == "" {
			return true, nil // the next clone call says what else is wrong
		}
		return false, watch.stillHeld(ctx, vm)
	})
}

func (b *builder) awaitClone(ctx context.Context, upid pve.UPID, pass *gate.Pass) error {
	b.clones.Store(upid, b.ref.VMID)
	defer b.clones.Delete(upid)
	watch := lockWatcher(pass)
	if b.source.Full {
		// The lock covers only the allocation, so other work goes on beside the copy.
		defer time.AfterFunc(allocationTime, func() { pass.Leave(false) }).Stop()
		watch.Progress = func(percent int) {
			pass.Leave(false)
			b.emit(event.Event{Kind: event.Progress, Percent: percent})
		}
	}
	warnings, err := b.client.Watch(ctx, upid, watch)
	b.warn(warnings...)
	b.wrote = b.wrote || ctx.Err() != nil
	return err
}

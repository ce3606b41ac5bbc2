package apply

import (
	"context"

	"seedd/internal/queueing/parallel"
	"seedd/internal/queueing/retry"
	"seedd/internal/report/event"
	"seedd/pve"
	"seedd/upload"
)

// placing is a seed on its way to a node, beside the worker's other work.
type placing struct {
	node   string
	stop   context.CancelFunc
	done   chan struct{}
	result upload.Result
	err    error
}

// failure returns the error, if the placing has ended with one.
func (p *placing) failure() error {
	if p != nil && closed(p.done) {
		return p.err
	}
	return nil
}

// startSeed makes sure that the seed is on its way to the node, which a race can change after the first call.
// attached says that a VM has the file in a drive, so that it must not be rewritten without need.
func (b *builder) startSeed(ctx context.Context, node string, attached bool) {
	place := b.target.Place
	if place == nil || (b.seed != nil && b.seed.node == node) {
		return
	}
	if b.seed != nil {
		<-b.seed.done
		attached = attached || (b.seed.err == nil && place.Storage.Shared)
		b.stopSeed()
	}
	ctx, stop := context.WithCancel(ctx)
	p := &placing{node: node, stop: stop, done: make(chan struct{})}
	b.seed = p
	to := upload.Target{
		Node: node, Storage: place.Storage.Name, Shared: place.Storage.Shared, InUse: attached, Stop: ctx.Done(),
		Retrying: func(err error) {
			b.events.Emit(event.Event{Kind: event.Retrying, VM: b.step.Name, Stage: event.Seed, Detail: err.Error()})
		},
	}
	go func() {
		defer close(p.done)
		p.err = parallel.Safely(func() (err error) {
			p.result, err = b.placer.Place(b.beyondStop, place.File, to)
			return err
		})
	}()
}

// awaitSeed returns once the seed is verified on the node.
func (b *builder) awaitSeed(ctx context.Context, node string) error {
	if b.startSeed(ctx, node, false); b.seed == nil {
		return nil
	}
	if !closed(b.seed.done) {
		b.enter(event.Seed)
	}
	if <-b.seed.done; b.seed.err != nil {
		// Placing has its own retries.
		return retry.Stop(b.seed.err)
	}
	result := b.seed.result
	b.row.Seed.Verified = string(result.Verified)
	b.wrote = b.wrote || (result.Uploaded && b.step.Existing() != nil)
	b.warn(result.Warning)
	// These are shared by nature, but a node that has missed a file can go on missing it for a minute.
	if kind := b.target.Place.Storage.Type; result.NotShared && kind != "nfs" && kind != "cifs" {
		b.warn("storage " + b.target.Place.Storage.Name + " is marked as shared, but " + node +
			" does not see other nodes' files on it, so the seed was uploaded there")
	}
	return nil
}

// stopSeed begins nothing more, but sees an upload that is under way to its end.
func (b *builder) stopSeed() {
	if b.seed != nil {
		b.seed.stop()
		<-b.seed.done
		b.seed = nil
	}
}

// ifSeedMissing places the seed again if a write may have missed it: somebody can delete it at any time.
func (b *builder) ifSeedMissing(err error) error {
	if kind := pve.KindOf(err); (kind != pve.NoVolume && kind != pve.Unexplained) || b.seed == nil {
		return err
	}
	b.stopSeed()
	if pve.KindOf(err) == pve.NoVolume && !pve.Concerns(err, b.target.Seed) {
		return err
	}
	return retry.Again(err)
}

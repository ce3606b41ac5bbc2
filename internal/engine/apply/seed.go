package apply

import (
	"context"

	"seedd/internal/queueing/retry"
	"seedd/internal/report/event"
	"seedd/pve"
	"seedd/upload"
)

// placing is a seed on its way to a node, beside the worker's other work.
type placing struct {
	node   string
	cancel context.CancelFunc
	done   chan struct{}
	result upload.Result
	err    error
}

func (p *placing) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// failure returns the error, if the placing has ended with one.
func (p *placing) failure() error {
	if p.ended() {
		return p.err
	}
	return nil
}

// startSeed makes sure that the seed is on its way to the node, which a race can change after the first call.
// attached says that a VM has the file in a drive, so that it must not be rewritten without need.
func (b *builder) startSeed(ctx context.Context, node string, attached bool) {
	place := b.step.Place
	if place == nil || b.seed != nil && b.seed.node == node {
		return
	}
	if b.seed != nil {
		// An upload that is abandoned halfway would go on unwatched.
		<-b.seed.done
		attached = attached || b.seed.err == nil && place.Storage.Shared
		b.abandonSeed()
	}
	ctx, cancel := context.WithCancel(ctx)
	p := &placing{node: node, cancel: cancel, done: make(chan struct{})}
	b.seed = p
	retrying := event.Event{Kind: event.Retrying, VM: b.step.Name, Stage: event.Seed}
	go func() {
		defer close(p.done)
		p.result, p.err = b.placer.Place(ctx, place.File, upload.Target{
			Node: node, Storage: place.Storage.Name, Shared: place.Storage.Shared, InUse: attached,
			Retrying: func(err error) {
				retrying.Detail = err.Error()
				b.events.Emit(retrying)
			},
		})
	}()
}

// awaitSeed returns once the seed is verified on the node.
func (b *builder) awaitSeed(ctx context.Context, node string) error {
	if b.startSeed(ctx, node, false); b.seed == nil {
		return nil
	}
	if !b.seed.ended() {
		b.enter(event.Seed)
	}
	if <-b.seed.done; b.seed.err != nil {
		// Placing has its own retries.
		return retry.Stop(b.seed.err)
	}
	result := b.seed.result
	b.row.Seed.Verified = string(result.Verified)
	b.wrote = b.wrote || result.Uploaded && b.step.Have != nil
	if result.NotShared {
		b.warn("storage " + b.step.Place.Storage.Name + " is marked as shared, but " + node + " does not see other nodes' files on it, so the seed was uploaded there")
	}
	return nil
}

func (b *builder) abandonSeed() {
	if b.seed != nil {
		b.seed.cancel()
		<-b.seed.done
		b.seed = nil
	}
}

// ifSeedMissing places the seed again if a write may have missed it: somebody can delete it at any time.
func (b *builder) ifSeedMissing(err error) error {
	if kind := pve.KindOf(err); kind != pve.NoVolume && kind != pve.Unexplained || b.seed == nil {
		return err
	}
	b.abandonSeed()
	if pve.KindOf(err) == pve.NoVolume && !pve.Concerns(err, b.goal.Seed) {
		return err
	}
	return retry.Again(err)
}

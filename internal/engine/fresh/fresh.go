// Package fresh ties a write that takes no digest, such as a destroy, to a look at the cluster just before it.
package fresh

import (
	"context"
	"errors"
	"time"

	"seedd/internal/queueing/elapsed"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/pve"
)

// Limit is how old the look at one VM may be when the write leaves.
const Limit = 500 * time.Millisecond

// PerVM is how much older a look may be for each VM that it has to read.
const PerVM = 20 * time.Millisecond

// On a cluster that answers slowly, a limit is doubled this often at most.
const doublings = 4

var errStale = errors.New("the look at the cluster is too old")

// Look is a read that writes rest on. Several may share it at once.
type Look struct {
	read    func(context.Context) error
	longest time.Duration

	turn  chan struct{} // guards the rest
	at    time.Time     // when the last good read began
	limit time.Duration
}

// New returns a look whose read fails if the writes are no longer right. at is when it last began, or zero.
func New(at time.Time, limit time.Duration, read func(context.Context) error) *Look {
	return &Look{read: read, longest: limit << doublings, turn: make(chan struct{}, 1), at: at, limit: limit}
}

// Then calls write with a context in which nothing is sent once the look is too old, as it is after a pause of the
// process. It then looks again, and calls write again.
func (l *Look) Then(ctx context.Context, write func(context.Context) error) error {
	for range doublings + 2 {
		at, limit, err := l.renew(ctx)
		if err != nil {
			return err
		}
		err = write(pve.WithGuard(ctx, func() error {
			if elapsed.Since(at) > limit {
				return errStale
			}
			return nil
		}))
		if !errors.Is(err, errStale) {
			return err
		}
	}
	return retry.Again(report.Errorf(report.ProxmoxFailed,
		"the cluster takes over %s to answer, which is too long to be sure of what would be changed", l.longest).
		Fix("run this again when it is less busy"))
}

func (l *Look) renew(ctx context.Context) (at time.Time, limit time.Duration, err error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return at, 0, ctx.Err()
	}
	if elapsed.Since(l.at) > l.limit/2 {
		began := time.Now()
		if err := l.read(ctx); err != nil {
			return at, 0, err
		}
		if l.at = began; elapsed.Since(began) > l.limit/2 {
			l.limit = min(2*l.limit, l.longest)
		}
	}
	return l.at, l.limit, nil
}

// Package retry decides, by the class of an error, whether and when to try again.
package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"

	"seedd/pve"
)

// Faults that come and go get this many attempts, which span about two minutes.
const attempts = 16

type again struct{ error }

func (a again) Unwrap() error { return a.error }

// Again marks an error that another attempt may cure, although its kind does not say so.
func Again(err error) error { return again{err} }

type stop struct{ error }

func (s stop) Unwrap() error { return s.error }

// Stop marks an error that ends the attempts, although its kind may pass.
func Stop(err error) error { return stop{err} }

// Crowded reports whether the error came from too much work at once.
func Crowded(err error) bool {
	kind := pve.KindOf(err)
	return kind == pve.Busy || kind == pve.Overloaded
}

// Do calls attempt until it succeeds or fails for good. Waiting for a lock goes on for as long as ctx lasts.
// Each attempt must look at the state before it repeats a write. notify, if set, hears of each retry.
func Do(ctx context.Context, notify func(error), attempt func() error) error {
	var failures int
	var previous error
	err := backoff.RetryNotify(func() error {
		err := attempt()
		if final, ok := errors.AsType[stop](err); ok {
			return backoff.Permanent(final.error)
		}
		forced, marked := errors.AsType[again](err)
		if marked {
			// The mark is for this loop alone, not for one around it.
			err = forced.error
		}
		switch kind := pve.KindOf(err); {
		case ctx.Err() != nil:
			return backoff.Permanent(err)
		case !marked && (kind == pve.Busy || kind == pve.Locked):
			return err
		case marked || kind.Passes():
			if failures++; failures < attempts {
				return err
			}
		}
		return backoff.Permanent(err)
	}, delays(ctx, 15*time.Second), func(err error, _ time.Duration) {
		if previous = err; notify != nil {
			notify(err)
		}
	})
	if previous != nil && ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return fmt.Errorf("%w, after: %s", err, previous.Error())
	}
	return err
}

var errNotYet = errors.New("not yet")

// Until calls check, at growing intervals of up to 3 s, until it reports true or fails.
func Until(ctx context.Context, check func() (bool, error)) error {
	return backoff.Retry(func() error {
		if done, err := check(); done || err != nil {
			return backoff.Permanent(err)
		}
		return errNotYet
	}, delays(ctx, 3*time.Second))
}

func delays(ctx context.Context, longest time.Duration) backoff.BackOff {
	return backoff.WithContext(backoff.NewExponentialBackOff(backoff.WithInitialInterval(50*time.Millisecond),
		backoff.WithMultiplier(2), backoff.WithMaxInterval(longest), backoff.WithMaxElapsedTime(0)), ctx)
}

package remote

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v4"

	"seedd/internal/report"
	"seedd/internal/report/wire"
)

// How long failures may last.
const (
	firstContact = 10 * time.Second // short, since the address may simply be wrong
	restart      = 5 * time.Minute  // while following a job
	fullQueue    = 10 * time.Minute
)

// busyError is a refusal that says when to come back.
type busyError struct {
	*wire.Problem
	wait time.Duration
}

func (e *busyError) Unwrap() error { return e.Problem }

// persist repeats attempt until it succeeds, is refused, has failed for too long, or stop is closed. An attempt that
// gets somewhere calls progress, which starts the count again.
func persist(ctx context.Context, stop <-chan struct{}, patience time.Duration, attempt func(progress func()) error) error {
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMaxInterval(2*time.Second), backoff.WithMaxElapsedTime(patience))
	began := time.Now()
	for {
		err := attempt(pauses.Reset)
		pause := backoff.Stop
		if busy, ok := errors.AsType[*busyError](err); ok && time.Since(began)+busy.wait < fullQueue {
			pauses.Reset()
			pause = busy.wait + pauses.NextBackOff()
		} else if passing(err) {
			pause = pauses.NextBackOff()
		}
		if pause == backoff.Stop {
			return err
		}
		select {
		case <-time.After(pause):
		case <-stop:
			return context.Canceled
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// passing reports whether err may be gone at the next attempt.
func passing(err error) bool {
	if problem, ok := errors.AsType[*wire.Problem](err); ok {
		return problem.Status == http.StatusInternalServerError
	}
	_, final := errors.AsType[*report.Error](err)
	return err != nil && !final
}

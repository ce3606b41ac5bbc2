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

// persist repeats attempt until it succeeds, is refused, has failed for too long, or stop is closed. An attempt that
// gets somewhere calls progress, which starts the count again.
func persist(
	ctx context.Context, stop <-chan struct{}, limit time.Duration, attempt func(progress func()) error,
) error {
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(100*time.Millisecond),
		backoff.WithMaxInterval(2*time.Second), backoff.WithMaxElapsedTime(limit))
	began := time.Now()
	for {
		err := attempt(pauses.Reset)
		pause := backoff.Stop
		busy, _ := errors.AsType[*wire.Problem](err)
		if busy != nil && busy.RetryAfter != nil && time.Since(began)+*busy.RetryAfter < fullQueue {
			pauses.Reset()
			pause = *busy.RetryAfter + pauses.NextBackOff()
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

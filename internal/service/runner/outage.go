package runner

import (
	"context"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/internal/service/jobs"
)

// outlastOutage repeats a run that finds the cluster down, if nobody else would. After a power cut, the service may
// well be back before Proxmox is.
func (r Runner) outlastOutage(ctx context.Context, work jobs.Work, run func() report.Report) report.Report {
	unattended := work.Attempts > 1 || work.Created.Before(r.Since) || strings.HasPrefix(work.Origin, jobs.FromWatch)
	pauses := backoff.NewExponentialBackOff(backoff.WithMaxInterval(10*time.Second), backoff.WithMaxElapsedTime(0))
	var announced report.Code
	for {
		outcome := run()
		cause := outcome.Error
		if !unattended || cause == nil || (cause.Code != report.ClusterUnreachable && cause.Code != report.NoQuorum) {
			return outcome
		}
		if cause.Code != announced {
			announced = cause.Code
			work.Events.Emit(event.Event{Kind: event.Retrying, Detail: cause.Message})
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-work.Stop:
			return outcome
		case <-ctx.Done():
			return outcome
		}
	}
}

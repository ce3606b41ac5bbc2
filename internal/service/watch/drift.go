package watch

import (
	"context"
	"time"

	"seedd/internal/queueing/parallel"
	"seedd/internal/service/jobs"
	"seedd/internal/service/runner"
)

// maxPlanTime keeps one stack from holding up the others' plans for ever.
const maxPlanTime = 5 * time.Minute

// review is one drop-in's plan, with what it was made after.
type review struct {
	slot   *slot
	dropIn *dropIn
	job    string
	runner.Drift
}

// atRest reports whether the drop-in as it is now has had its job.
func (s *slot) atRest() bool {
	return s.current != nil && s.current.kind == jobs.Up && s.refusal == nil && s.missingSince.IsZero() &&
		s.Status.Ended() && s.Status.Digest == s.current.digest
}

// startReviews plans the drop-ins one after the other, beside Run. The channel is closed after the last.
func (w *Watcher) startReviews(ctx context.Context) <-chan review {
	var due []review
	for _, s := range w.slots {
		if s.atRest() {
			due = append(due, review{slot: s, dropIn: s.current, job: s.Status.ID})
		}
	}
	done := make(chan review)
	w.followers.Go(func() {
		defer close(done)
		for _, r := range due {
			if err := parallel.Safely(func() error { r.Drift = w.plan(ctx, r.dropIn); return ctx.Err() }); err != nil {
				new(complaint).log(w.Log, err, "source", r.dropIn.path)
				continue
			}
			select {
			case done <- r:
			case <-ctx.Done():
			}
		}
	})
	return done
}

func (w *Watcher) plan(ctx context.Context, in *dropIn) runner.Drift {
	ctx, cancel := context.WithTimeout(ctx, maxPlanTime)
	defer cancel()
	return w.Drift(ctx, in.order, in.stack)
}

// mend queues what a review found to do, and shows what it cannot. A review that was overtaken is dropped.
func (w *Watcher) mend(ctx context.Context, r review) error {
	s := r.slot
	if !s.atRest() || s.current.digest != r.dropIn.digest || s.Status.ID != r.job {
		return nil
	}
	rest := &r.Rest
	if rest.Error == nil && len(rest.VMs) == 0 {
		rest = nil
	}
	// A failure that is over would otherwise stand in the status for ever.
	if r.Mendable || (rest == nil && len(r.Skip) == 0 && s.Status.State == jobs.Failed) {
		if err := w.apply(ctx, s, r.dropIn, r.Skip); err != nil {
			return err
		}
		w.startFollowing(ctx, s)
	}
	s.Status.Drift, s.Status.Absent = rest, r.Absent
	return w.publish(ctx, s)
}

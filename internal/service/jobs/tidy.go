package jobs

import (
	"context"
	"errors"
	"time"
)

const forgetAtOnce = 200

func (q *Queue) tidy(ctx context.Context) error {
	return errors.Join(q.rescue(ctx, "lease < "+q.db.Now), q.forget(ctx), q.scrub(ctx))
}

// forget deletes old jobs.
func (q *Queue) forget(ctx context.Context) error {
	_, err := q.db.Exec(ctx, `
		DELETE FROM seedd_jobs WHERE seq IN (
			SELECT seq FROM seedd_jobs WHERE finished > 0 AND finished < $1 LIMIT $2`+q.db.SkipLocked+`)`,
		time.Now().Add(-q.config.Keep).UnixMilli(), forgetAtOnce)
	return err
}

func (q *Queue) scrub(ctx context.Context) error {
	if !q.erased.Swap(false) {
		return nil
	}
	err := q.db.Scrub(ctx)
	if err != nil {
		q.erased.Store(true)
	}
	return err
}

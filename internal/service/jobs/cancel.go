package jobs

import (
	"context"
	"errors"

	"seedd/internal/report"
)

// Cancel ends a job that has not begun. One that has starts nothing new, and ends once its running tasks have.
// A job that has ended stays as it is.
func (q *Queue) Cancel(ctx context.Context, id string) (Job, error) {
	job, err := q.Get(ctx, id)
	if err != nil || job.Ended() {
		return job, err
	}
	outcome := job.Failure(report.Errorf(report.Interrupted, "the job was cancelled before it began"))
	err = q.end(ctx, job, Cancelled, outcome, `attempts = $5`, 0)
	if errors.Is(err, errTicketVoid) {
		err = q.askToStop(ctx, id)
	}
	if err != nil {
		return Job{}, err
	}
	return q.Get(ctx, id)
}

// askToStop reaches a worker of this process at once, and any other when it next renews its lease.
func (q *Queue) askToStop(ctx context.Context, id string) error {
	_, err := q.db.Exec(ctx, `UPDATE seedd_jobs SET cancelling = TRUE WHERE id = $1 AND finished = 0`, id)
	if err != nil {
		return err
	}
	for _, a := range q.attempts() {
		if a.ID == id {
			a.cancel()
		}
	}
	return nil
}

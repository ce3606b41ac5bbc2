package jobs

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/internal/service/database"
)

// maxAttempts ends a job that may itself be what brings the service down.
const maxAttempts = 25

var errTicketVoid = errors.New("the job has ended or has gone to another worker")

// work runs a job that has been claimed. After an error the lease lapses, and the job is resumed.
func (q *Queue) work(running context.Context, a *attempt) error {
	// No transaction reads the payload: PostgreSQL cannot end one whose frozen client leaves a long answer unread.
	err := q.briefly(running, func(ctx context.Context) (err error) {
		a.Payload, err = q.payload(ctx, a.ID)
		return err
	})
	if err != nil {
		return err
	}
	outcome := q.perform(running, a)

	// What was done is recorded even while the service is stopping.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(running), q.config.lease)
	defer cancel()
	if running.Err() != nil && !outcome.OK() {
		return q.putBack(ctx, a)
	}
	if err := q.finish(ctx, a, outcome); !errors.Is(err, errTicketVoid) {
		return err
	}
	return nil
}

func (q *Queue) payload(ctx context.Context, id string) ([]byte, error) {
	found, err := database.Select(ctx, q.db, database.Column[[]byte],
		`SELECT payload FROM seedd_payloads WHERE job = $1`, id)
	if len(found) == 0 {
		return nil, cmp.Or(err, errTicketVoid)
	}
	return found[0], err
}

// perform runs the job, and returns once its events are stored.
func (q *Queue) perform(ctx context.Context, a *attempt) (outcome report.Report) {
	log := q.logFor(a.Job)
	log.Info("job started", "attempt", a.Attempts)
	q.changes.send(a.ID)
	if a.Attempts > maxAttempts {
		cause := report.Errorf(report.Interrupted, "the service was interrupted %d times during this job", maxAttempts)
		return a.Failure(cause.Fix("look for the cause in the service's log, then submit the job again"))
	}
	if a.Cancelling {
		if a.cancel(); a.Attempts == 1 {
			return notBegun(a.Job)
		}
	}
	recorder := q.record(context.WithoutCancel(ctx), a, log)
	defer recorder.close()
	work := a.Work
	work.Events = recorder.add
	work.Doomed = func(ctx context.Context, names []string) ([]string, error) { return q.doomed(ctx, a, names) }
	if a.Attempts > 1 {
		work.Events.Emit(event.Event{Kind: event.Retrying, Detail: "the service was interrupted"})
	}
	if err := parallel.Safely(func() error { outcome = q.config.Run(ctx, work); return nil }); err != nil {
		log.Error("job panicked", "error", err)
		return a.Failure(report.Errorf(report.Internal, "seedd has a bug").Fix("report it with the service's log"))
	}
	return outcome
}

func (q *Queue) doomed(ctx context.Context, a *attempt, names []string) ([]string, error) {
	var stored string
	err := q.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		return tx.QueryRowContext(ctx,
			`UPDATE seedd_jobs SET doomed = coalesce(doomed, $1) WHERE ticket = $2 RETURNING doomed`,
			strings.Join(names, " "), a.ticket).Scan(&stored)
	})
	return strings.Fields(stored), err
}

func (q *Queue) putBack(ctx context.Context, a *attempt) error {
	q.logFor(a.Job).Warn("job interrupted; it will be resumed")
	defer q.changes.send(a.ID)
	return q.change(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE seedd_jobs SET state = $1, ticket = NULL WHERE ticket = $2`,
			Queued, a.ticket)
		return err
	})
}

func (q *Queue) finish(ctx context.Context, a *attempt, outcome report.Report) error {
	job, state := a.Job, Failed
	switch {
	case outcome.OK():
		state, job.Reason = Succeeded, ""
	case isClosed(a.Stop):
		var err error
		if job, err = q.Get(ctx, a.ID); err != nil {
			return err
		}
		if state = Cancelled; job.Reason != "" {
			outcome.Error = report.Errorf(report.Interrupted, "%s", job.Reason)
		}
	}
	return q.end(ctx, job, state, outcome, `ticket = $6`, a.ticket)
}

// end gives a job its final state and erases its payload, if condition holds. That has value as $6.
func (q *Queue) end(
	ctx context.Context, job Job, state State, outcome report.Report, condition string, value int64,
) error {
	text, err := json.Marshal(outcome)
	if err != nil {
		return err
	}
	job.State, job.Finished, job.Report = state, time.Now(), &outcome
	err = q.change(ctx, func(ctx context.Context, tx *sql.Tx) error {
		ended, err := database.Touch(ctx, tx, `
			UPDATE seedd_jobs SET state = $1, finished = $2, report = $3, ticket = NULL, cancelling = FALSE,
				reason = $4, vms = '', doomed = NULL
			WHERE id = $5 AND finished = 0 AND `+condition,
			state, job.Finished.UnixMilli(), string(text), job.Reason, job.ID, value)
		if err != nil {
			return err
		}
		if !ended {
			return errTicketVoid
		}
		_, err = tx.ExecContext(ctx, `DELETE FROM seedd_payloads WHERE job = $1`, job.ID)
		return err
	})
	if err != nil {
		return err
	}
	q.erased.Store(true)
	defer q.changes.send(job.ID)
	if log, cause := q.logFor(job), outcome.FirstError(); cause != nil {
		log.Warn("job ended", "state", state, "code", cause.Code, "error", cause.Message)
	} else {
		log.Info("job ended", "state", state)
	}
	if q.config.Observer != nil {
		q.config.Observer.Ended(job)
	}
	return nil
}

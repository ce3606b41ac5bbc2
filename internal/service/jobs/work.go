package jobs

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/internal/service/database"
)

// maxAttempts ends a job that may itself be what brings the service down.
const maxAttempts = 25

var errTicketVoid = errors.New("the job has ended or has gone to another worker")

// attempt is a job that this process is running.
type attempt struct {
	Work
	ticket    int64
	lastEvent int       // the number of the last event of earlier attempts
	renewed   time.Time // once held, only tend touches it
	cancel    func()    // closes Work.Stop
	abandon   func()    // ends the run's context
}

// work redeems a ticket. Whatever goes wrong here, the lease lapses and the job gets another.
func (q *Queue) work(ctx context.Context, issued *river.Job[ticket]) error {
	running, abandon := context.WithCancel(ctx)
	defer abandon()
	stop := make(chan struct{})
	a := &attempt{Work: Work{Stop: stop}, ticket: issued.ID, renewed: time.Now(), abandon: abandon}
	a.cancel = sync.OnceFunc(func() { close(stop) })

	// What was done is recorded even while the service is stopping.
	ctx = context.WithoutCancel(ctx)
	err := q.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error { return q.claim(ctx, tx, a) })
	if err == nil {
		defer q.hold(a)()
		outcome := q.perform(running, a)
		ctx, stopWaiting := context.WithTimeout(ctx, q.config.lease)
		defer stopWaiting()
		if running.Err() != nil && !outcome.OK() {
			err = q.putBack(ctx, a)
		} else {
			err = q.finish(ctx, a, outcome)
		}
	}
	if err != nil && !errors.Is(err, errTicketVoid) {
		q.config.Log.Error("cannot record a job's progress; it will be resumed", "job_id", issued.Args.Job, "error", err)
	}
	return nil
}

func (q *Queue) claim(ctx context.Context, tx *sql.Tx, a *attempt) error {
	claimed, err := database.Select(ctx, tx, scanJob, `
		UPDATE seedd_jobs SET state = $1, attempts = attempts + 1, lease = `+q.db.Now+` + $2,
			started = CASE started WHEN 0 THEN $3 ELSE started END
		WHERE ticket = $4 RETURNING `+jobColumns, Running, q.config.lease.Milliseconds(), time.Now().UnixMilli(), a.ticket)
	if err != nil {
		return err
	}
	if len(claimed) == 0 {
		return errTicketVoid
	}
	a.Job = claimed[0]
	return tx.QueryRowContext(ctx, `
		SELECT payload, (SELECT coalesce(max(number), 0) FROM seedd_events WHERE job = $1)
		FROM seedd_payloads WHERE job = $1`, a.ID).Scan(&a.Payload, &a.lastEvent)
}

// hold has the attempt's lease renewed until release is called.
func (q *Queue) hold(a *attempt) (release func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held[a.ticket] = a
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.held, a.ticket)
	}
}

// perform runs the job, and returns once its events are stored.
func (q *Queue) perform(ctx context.Context, a *attempt) (outcome report.Report) {
	log := q.logFor(a.Job)
	log.Info("job started", "attempt", a.Attempts)
	q.changes.send(a.ID)
	if a.Attempts > maxAttempts {
		return a.Failure(report.Errorf(report.Interrupted, "the service was interrupted %d times during this job", maxAttempts).
			Fix("look for the cause in the service's log, then submit the job again"))
	}
	if a.Cancelling {
		a.cancel()
	}
	recorder := q.record(context.WithoutCancel(ctx), a, log)
	defer recorder.close()
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("job panicked", "cause", fmt.Sprint(cause), "trace", string(debug.Stack()))
			outcome = a.Failure(report.Errorf(report.Internal, "seedd has a bug").Fix("report it with the service's log"))
		}
	}()
	work := a.Work
	work.Events = recorder.add
	if a.Attempts > 1 {
		work.Events.Emit(event.Event{Kind: event.Retrying, Detail: "the service was interrupted"})
	}
	return q.config.Run(ctx, work)
}

func (q *Queue) putBack(ctx context.Context, a *attempt) error {
	q.logFor(a.Job).Warn("job interrupted; it will be resumed")
	defer q.changes.send(a.ID)
	return q.change(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE seedd_jobs SET state = $1, ticket = NULL WHERE ticket = $2`, Queued, a.ticket)
		return err
	})
}

func (q *Queue) finish(ctx context.Context, a *attempt, outcome report.Report) error {
	state := Succeeded
	if !outcome.OK() {
		state = Failed
		select {
		case <-a.Stop:
			state = Cancelled
		default:
		}
	}
	return q.end(ctx, a.Job, state, outcome, `ticket = $5`, a.ticket)
}

// end gives a job its final state and erases its payload, if condition holds. That has value as $5.
func (q *Queue) end(ctx context.Context, job Job, state State, outcome report.Report, condition string, value int64) error {
	text, err := json.Marshal(outcome)
	if err != nil {
		return err
	}
	job.State, job.Finished, job.Report = state, time.Now(), &outcome
	err = q.change(ctx, func(ctx context.Context, tx *sql.Tx) error {
		ended, err := database.Touch(ctx, tx, `
			UPDATE seedd_jobs SET state = $1, finished = $2, report = $3, ticket = NULL, cancelling = FALSE
			WHERE id = $4 AND finished = 0 AND `+condition, state, job.Finished.UnixMilli(), string(text), job.ID, value)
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
	if log, cause := q.logFor(job), outcome.FirstError(); cause != nil {
		log.Warn("job ended", "state", state, "code", cause.Code, "error", cause.Message)
	} else {
		log.Info("job ended", "state", state)
	}
	if q.config.Observer != nil {
		q.config.Observer.Ended(job)
	}
	q.changes.send(job.ID)
	return nil
}

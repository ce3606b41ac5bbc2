package jobs

import (
	"database/sql"
	"encoding/json"
	"time"

	"seedd/internal/report/wire"
)

type (
	// Job is kept in the form in which the API shows it.
	Job = wire.Job
	// Kind is the command that a job runs.
	Kind = wire.Kind
	// State is how far a job has come.
	State = wire.State
)

// The origins, kinds and states.
const (
	FromToken = wire.FromToken
	FromWatch = wire.FromWatch
	FromTTL   = wire.FromTTL

	Up     = wire.Up
	Down   = wire.Down
	Push   = wire.Push
	Expire = wire.Expire

	Queued    = wire.Queued
	Running   = wire.Running
	Succeeded = wire.Succeeded
	Failed    = wire.Failed
	Cancelled = wire.Cancelled
)

const jobColumns = `id, kind, stack, state, origin, request_id, created, started, finished,
	attempts, cancelling, reason, report`

func scanJob(rows *sql.Rows, job *Job) error { return scanJobAnd(rows, job) }

// scanJobAnd reads jobColumns, and then more.
func scanJobAnd(rows *sql.Rows, job *Job, more ...any) error {
	var created, started, finished int64
	var outcome []byte
	err := rows.Scan(append([]any{&job.ID, &job.Kind, &job.Stack, &job.State, &job.Origin, &job.RequestID,
		&created, &started, &finished, &job.Attempts, &job.Cancelling, &job.Reason, &outcome}, more...)...)
	job.Created, job.Started, job.Finished = fromMillis(created), fromMillis(started), fromMillis(finished)
	if err != nil || outcome == nil {
		return err
	}
	return json.Unmarshal(outcome, &job.Report)
}

func fromMillis(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

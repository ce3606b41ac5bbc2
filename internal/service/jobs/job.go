package jobs

import (
	"database/sql"
	"encoding/json"
	"time"

	"seedd/internal/report"
)

// Job is one accepted piece of work, as the API and the status files show it. Its JSON only ever gains fields.
type Job struct {
	ID         string         `json:"id,omitempty"`
	Kind       Kind           `json:"kind" enum:"up,down,push,expire"`
	Stack      string         `json:"stack,omitempty"`
	State      State          `json:"state" enum:"queued,running,succeeded,failed,cancelled"`
	Origin     string         `json:"origin" doc:"Who asked: token:NAME, watch:NAME or ttl"`
	RequestID  string         `json:"request_id,omitempty"`
	Created    time.Time      `json:"created,omitzero"`
	Started    time.Time      `json:"started,omitzero"`
	Finished   time.Time      `json:"finished,omitzero"`
	Attempts   int            `json:"attempts,omitempty" doc:"More than 1 if the service was interrupted and resumed the job"`
	Cancelling bool           `json:"cancelling,omitempty" doc:"A cancel was asked for, and running tasks are being awaited"`
	Report     *report.Report `json:"report,omitempty"`
}

// The origins. A token's name or a drop-in's follows the colon.
const (
	FromToken = "token:"
	FromWatch = "watch:"
	FromTTL   = "ttl"
)

// Kind is the command that a job runs.
type Kind string

// The kinds.
const (
	Up     Kind = "up"
	Down   Kind = "down"
	Push   Kind = "push"
	Expire Kind = "expire"
)

// State is how far a job has come.
type State string

// The states. The last three are final.
const (
	Queued    State = "queued"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Ended reports whether the job will never change again.
func (j Job) Ended() bool { return j.State == Succeeded || j.State == Failed || j.State == Cancelled }

// Failure returns the report of a job that got to no VM.
func (j Job) Failure(cause *report.Error) report.Report {
	return report.Failure(j.Stack, cause)
}

const jobColumns = `id, kind, stack, state, origin, request_id, created, started, finished, attempts, cancelling, report`

func scanJob(rows *sql.Rows, job *Job) error { return scanJobAnd(rows, job) }

// scanJobAnd reads jobColumns, and then more.
func scanJobAnd(rows *sql.Rows, job *Job, more ...any) error {
	var created, started, finished int64
	var outcome []byte
	err := rows.Scan(append([]any{&job.ID, &job.Kind, &job.Stack, &job.State, &job.Origin, &job.RequestID,
		&created, &started, &finished, &job.Attempts, &job.Cancelling, &outcome}, more...)...)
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

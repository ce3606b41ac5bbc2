package wire

import (
	"time"

	"seedd/internal/report"
)

// Job is one accepted piece of work, as the API and the status files show it. Its JSON only ever gains fields.
type Job struct {
	ID         string         `json:"id,omitempty"`
	Kind       Kind           `json:"kind" enum:"up,down,push,expire,start,stop,restart,adopt"`
	Stack      string         `json:"stack,omitempty"`
	State      State          `json:"state" enum:"queued,running,succeeded,failed,cancelled"`
	Origin     string         `json:"origin" doc:"Who asked: token:NAME, watch:NAME or ttl"`
	RequestID  string         `json:"request_id,omitempty"`
	Created    time.Time      `json:"created,omitzero"`
	Started    time.Time      `json:"started,omitzero"`
	Finished   time.Time      `json:"finished,omitzero"`
	Attempts   int            `json:"attempts,omitempty" doc:"More than 1 if the service resumed the job"`
	Cancelling bool           `json:"cancelling,omitempty" doc:"Cancelled, and running tasks are being awaited"`
	Reason     string         `json:"reason,omitempty" doc:"The job that superseded this one"`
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

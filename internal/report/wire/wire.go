// Package wire holds the API's bodies beside the report, for the server and its client.
package wire

import (
	"net/http"
	"time"

	"seedd/internal/report"
	"seedd/internal/report/diag"
)

// Problem is an error as RFC 9457 describes it.
type Problem struct {
	Type      string         `json:"type"`
	Title     string         `json:"title"`
	Status    int            `json:"status"`
	Detail    string         `json:"detail"`
	Code      report.Code    `json:"code" doc:"A stable name for this kind of problem"`
	Hint      string         `json:"hint,omitempty"`
	Findings  diag.List      `json:"findings,omitempty" doc:"Every fault of a wrong input"`
	Report    *report.Report `json:"report,omitempty" doc:"What a plan or a listing found before it failed"`
	RequestID string         `json:"request_id,omitempty"`

	// RetryAfter is the header of that name, where a client has read one.
	RetryAfter *time.Duration `json:"-"`
}

// The codes of problems that arise in the API itself.
const (
	Unauthorized report.Code = "unauthorized"           // 401: the token is missing or wrong
	Forbidden    report.Code = "forbidden"              // 403: the token is read-only, or the stack is not its own
	NotFound     report.Code = "not_found"              // 404: no such route, or no such job in the token's stacks
	NoSuchStack  report.Code = "no_such_stack"          // 404: the stack has no VMs
	BadRequest   report.Code = "bad_request"            // 400, 405, 408: a broken body, a wrong method, or too slow
	TooLarge     report.Code = "too_large"              // 413: the body is over 4 MiB
	KeyReused    report.Code = "idempotency_key_reused" // 422: the key belongs to another request
	QueueFull    report.Code = "queue_full"             // 429: come back after `Retry-After` seconds
	NotReady     report.Code = "not_ready"              // 503, only from `/readyz`
)

// NewProblem gives a failure its HTTP status.
func NewProblem(status int, failure *report.Error) *Problem {
	return &Problem{
		Type: "about:blank", Title: http.StatusText(status), Status: status,
		Detail: failure.Message, Code: failure.Code, Hint: failure.Hint, Findings: failure.Findings,
	}
}

// Failure is the inverse of NewProblem.
func (p *Problem) Failure() *report.Error {
	return &report.Error{Code: p.Code, Message: p.Detail, Hint: p.Hint, Findings: p.Findings}
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus returns the HTTP status.
func (p *Problem) GetStatus() int { return p.Status }

// ProblemType is the media type of a Problem.
const ProblemType = "application/problem+json"

// ContentType returns ProblemType, whatever the client accepts.
func (*Problem) ContentType(string) string { return ProblemType }

// JobPage is a part of the list of jobs, newest first.
type JobPage struct {
	Jobs []Job  `json:"jobs"`
	Next string `json:"next,omitempty" doc:"Pass it as cursor for the next page; absent on the last"`
}

// StackPage is a part of the list of stacks, by name.
type StackPage struct {
	Stacks   []report.Report `json:"stacks"`
	Warnings []string        `json:"warnings,omitempty"`
	Next     string          `json:"next,omitempty" doc:"Pass it as cursor for the next page; absent on the last"`
}

// The names of the server-sent events of a job.
const (
	ProgressEvent = "progress" // its data is an event.Event, and it has an id
	EndEvent      = "end"      // its data is the ended job, and nothing follows
)

// Trouble is a file in the watched directory that needs a person.
type Trouble struct {
	Kind   TroubleKind   `json:"kind" enum:"broken,failed,drifted"`
	Source string        `json:"source" doc:"Its path in the directory, or a dot for the directory itself"`
	Stack  string        `json:"stack,omitempty"`
	Job    string        `json:"job,omitempty" doc:"The id of the job that failed"`
	Error  *report.Error `json:"error,omitempty"`
	VMs    []report.VM   `json:"vms,omitempty" doc:"The rows of a plan that cannot be mended"`
}

// TroubleKind is what is wrong with a file.
type TroubleKind string

// The kinds of trouble.
const (
	Broken    TroubleKind = "broken" // it has faults, and was not applied
	JobFailed TroubleKind = "failed"
	Drifted   TroubleKind = "drifted"
)

// Watched is the state of the watched directory.
type Watched struct {
	Troubles []Trouble `json:"troubles"`
}

package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/internal/service/jobs"
)

// DefaultTimeout is the default of Runner.Timeout, and the same as the command line's.
const DefaultTimeout = time.Hour

// Runner does the jobs of a queue.
type Runner struct {
	Engine *engine.Engine
	// Applied is called after each attempt at an up, before the job can end.
	Applied func(context.Context, *manifest.Stack) error
	// Timeout limits each attempt, or a guest that never answers would hold up its stack for ever.
	Timeout time.Duration
	// Since is when the service started.
	Since time.Time
}

// Run is a jobs.Config.Run.
func (r Runner) Run(ctx context.Context, work jobs.Work) report.Report {
	order, stack, failure := open(ctx, work)
	if failure != nil {
		return work.Failure(failure)
	}
	timeout := cmp.Or(r.Timeout, DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	outcome := r.outlastOutage(limited, work, func() report.Report { return r.perform(limited, work, order, stack) })
	if !outcome.OK() && errors.Is(limited.Err(), context.DeadlineExceeded) {
		outcome.Warnings = append(outcome.Warnings, "the job was ended by the --timeout of seedd serve, which is "+timeout.String())
	}
	// An attempt that was refused changed nothing, but an earlier one may have.
	if work.Kind == jobs.Up && (!outcome.Refused() || work.Attempts > 1) {
		if err := r.Applied(ctx, stack); err != nil && outcome.Error == nil {
			outcome.Error = report.Errorf(report.Internal, "cannot schedule the expiry of the stack's VMs: %v", err).Fix("submit the job again")
		}
	}
	if outcome.Error != nil && outcome.Error.Code == report.NotConfirmed {
		outcome.Error.Hint = order.consentHint(work.Origin)
	}
	return WithWarnings(outcome, stack)
}

func (r Runner) perform(ctx context.Context, work jobs.Work, order Order, stack *manifest.Stack) report.Report {
	opts := engine.Options{
		Events: work.Events, Stop: work.Stop, Prune: order.Prune, Start: order.Start,
		Confirm: func(doomed report.Report) bool { return order.allows(work.Kind, doomed) },
	}
	switch work.Kind {
	case jobs.Up:
		return r.Engine.Up(ctx, stack, opts)
	case jobs.Down:
		return r.Engine.Down(ctx, work.Stack, stack.VMs, opts)
	case jobs.Push:
		return r.Engine.Push(ctx, stack, engine.PushOptions{Options: opts, Nodes: order.Nodes, Storage: order.Storage})
	case jobs.Expire:
		return r.Engine.Expire(ctx, work.Stack, opts)
	}
	return work.Failure(errNewer())
}

// WithWarnings adds the manifest's warnings, for a door that has no terminal to print them on.
func WithWarnings(outcome report.Report, stack *manifest.Stack) report.Report {
	for _, warning := range stack.Warnings {
		outcome.Warnings = append(outcome.Warnings, strings.Replace(warning.String(), "warning: ", "", 1))
	}
	return outcome
}

func (o Order) consentHint(origin string) string {
	switch {
	case strings.HasPrefix(origin, jobs.FromWatch):
		return "the watched directory never destroys a VM: use seedd up, or the API"
	case len(o.Confirmed) > 0:
		return "the stack is not as it was when consent was given: look at it, and ask again"
	}
	return "send the request again with ?replace=true"
}

func errNewer() *report.Error {
	return report.Errorf(report.Internal, "this seedd cannot read the job").Fix("run the same release on every replica")
}

// open returns a stack whose VMs are nil only if there is no manifest.
func open(ctx context.Context, work jobs.Work) (Order, *manifest.Stack, *report.Error) {
	var order Order
	// A field that is not understood might have been a limit on what may be destroyed.
	decoder := json.NewDecoder(bytes.NewReader(work.Payload))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&order) != nil {
		return order, nil, errNewer()
	}
	if len(order.Manifest) == 0 {
		return order, &manifest.Stack{Name: work.Stack}, nil
	}
	stack, err := order.Load(ctx, work.Kind, manifest.Options{Stack: work.Stack})
	if findings, ok := errors.AsType[diag.List](err); ok {
		return order, nil, report.Invalid(findings)
	}
	if err != nil {
		return order, nil, report.Errorf(report.Interrupted, "%v", err)
	}
	if stack.VMs == nil {
		stack.VMs = []manifest.VM{}
	}
	return order, stack, nil
}

package order

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"seedd/internal/diag"
	"seedd/internal/jobs"
	"seedd/internal/manifest"
	"seedd/internal/provision"
	"seedd/internal/report"
)

// Runner does the jobs of a queue.
type Runner struct {
	Engine *provision.Engine
	// Applied is called after each attempt at an up, before the job can end.
	Applied func(context.Context, *manifest.Stack) error
}

// Run is a jobs.Config.Run.
func (r Runner) Run(ctx context.Context, work jobs.Work) report.Report {
	order, stack, failure := open(ctx, work)
	if failure != nil {
		return report.Report{Stack: work.Stack, VMs: []report.VM{}, Error: failure}
	}
	opts := provision.Options{
		Events: work.Events, Stop: work.Stop, Prune: order.Prune, Start: order.Start,
		Confirm: func(doomed report.Report) bool { return order.allows(work.Kind, doomed) },
	}
	var outcome report.Report
	switch work.Kind {
	case jobs.Up:
		outcome = r.up(ctx, work, stack, opts)
	case jobs.Down:
		outcome = r.Engine.Down(ctx, work.Stack, stack.VMs, opts)
	case jobs.Push:
		outcome = r.Engine.Push(ctx, stack, provision.PushOptions{Options: opts, Nodes: order.Nodes, Storage: order.Storage})
	case jobs.Expire:
		outcome = r.Engine.Expire(ctx, work.Stack, opts)
	default:
		outcome = report.Report{Stack: work.Stack, VMs: []report.VM{}, Error: errNewer()}
	}
	if outcome.Error != nil && outcome.Error.Code == report.NotConfirmed {
		outcome.Error.Hint = order.consentHint(work.Origin)
	}
	return WithWarnings(outcome, stack)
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

func (r Runner) up(ctx context.Context, work jobs.Work, stack *manifest.Stack, opts provision.Options) report.Report {
	outcome := r.Engine.Up(ctx, stack, opts)
	// An attempt that was refused changed nothing, but an earlier one may have.
	if outcome.Refused() && work.Attempts == 1 {
		return outcome
	}
	if err := r.Applied(ctx, stack); err != nil && outcome.Error == nil {
		outcome.Error = report.Errorf(report.Internal, "cannot schedule the expiry of the stack's VMs: %v", err).Fix("submit the job again")
	}
	return outcome
}

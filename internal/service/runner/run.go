package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"seedd/internal/engine"
	"seedd/internal/engine/explain"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/service/jobs"
	"seedd/internal/service/limits"
	"seedd/internal/service/tokens"
)

// DefaultTimeout is the default of Runner.Timeout, and the same as the command line's.
const DefaultTimeout = time.Hour

// Runner does the jobs of a queue.
type Runner struct {
	Engine *engine.Engine
	Log    *slog.Logger
	Tokens *tokens.Set
	Limits limits.Reserver
	// Rendering gives jobs turns at that, which can take far more memory than its result.
	Rendering *semaphore.Weighted
	// Applied is called after each attempt at an up, before the job can end, and also before one that a ttl may end.
	Applied func(context.Context, *manifest.Stack) error
	// Timeout limits each attempt, or a guest that never answers would hold up its stack for ever.
	Timeout time.Duration
	// Since is when the service started.
	Since time.Time
}

// Run is a jobs.Config.Run.
func (r Runner) Run(ctx context.Context, work jobs.Work) report.Report {
	req, err := r.open(ctx, work)
	if err != nil {
		return work.Failure(explain.Error(err))
	}
	grant, err := r.grantFor(work.Job, req)
	if err != nil {
		return work.Failure(explain.Error(err))
	}
	req.Confined = grant.Scoped()
	timeout := cmp.Or(r.Timeout, DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if stack, _ := req.Scope.Manifest(); req.Command == engine.Up && slices.ContainsFunc(stack.VMs, waitsWithTTL) {
		_ = r.Applied(ctx, stack) // the call after the run reports a failure
	}
	planned := func(plan report.Report) error { return r.admit(limited, work, req, grant, plan) }
	outcome := r.outlastOutage(limited, work, func() report.Report {
		req, err := r.withoutRebuilt(limited, work, req)
		if err != nil {
			return work.Failure(explain.Error(err))
		}
		return r.Engine.Do(limited, req, engine.Controls{Events: work.Events, Stop: work.Stop, Planned: planned})
	})
	if !outcome.OK() && errors.Is(limited.Err(), context.DeadlineExceeded) {
		outcome.Warnings = append(outcome.Warnings,
			"the job was ended by the --timeout of seedd serve, which is "+timeout.String())
	}
	// An attempt that was refused changed nothing, but an earlier one may have.
	if stack, _ := req.Scope.Manifest(); req.Command == engine.Up && (!outcome.Refused() || work.Attempts > 1) {
		if err := r.Applied(ctx, stack); err != nil && outcome.Error == nil {
			outcome.Error = report.Errorf(report.Internal, "cannot schedule the expiry of the stack's VMs: %v", err).
				Fix("submit the job again")
		}
	}
	if outcome.Error != nil && outcome.Error.Code == report.NotConfirmed {
		outcome.Error.Hint = consentHint(req.Consent, work.Job)
	}
	return WithWarnings(outcome, req.Scope)
}

func (r Runner) open(ctx context.Context, work jobs.Work) (engine.Request, error) {
	if work.Kind == jobs.Up || work.Kind == jobs.Push {
		if err := r.Rendering.Acquire(ctx, 1); err != nil {
			return engine.Request{}, err
		}
		defer r.Rendering.Release(1)
	}
	return Open(ctx, work)
}

// grantFor returns what the job's token may do now, which the request must still be within.
func (r Runner) grantFor(job jobs.Job, req engine.Request) (tokens.Grant, error) {
	name, ofToken := strings.CutPrefix(job.Origin, jobs.FromToken)
	if !ofToken || name == tokens.Admin().Name {
		return tokens.Admin(), nil
	}
	grant, known := r.Tokens.Named(name)
	if !known || grant.ReadOnly || !grant.Allows(job.Stack) {
		return grant, report.Errorf(report.MissingPrivilege, "token %s may no longer change stack %s", name, job.Stack).
			Fix("check the service's tokens file, on every replica")
	}
	return grant, limits.CheckRequest(grant, req)
}

// admit has the last word before a job's first write.
func (r Runner) admit(
	ctx context.Context, work jobs.Work, req engine.Request, grant tokens.Grant, plan report.Report,
) error {
	err := keepToFirstPlan(ctx, work, req.Consent, plan)
	if err == nil {
		err = r.Limits.Reserve(ctx, grant, work.ID, plan)
	}
	if _, refusal := errors.AsType[*report.Error](err); err == nil || refusal || ctx.Err() != nil {
		return err
	}
	r.Log.Error("cannot store a job's plan", "job_id", work.ID, "error", err)
	return report.Errorf(report.Internal, "cannot store the job's plan, so nothing was changed").
		Fix("see the service's log, and submit the job again")
}

// waitsWithTTL reports whether a VM can expire while an up waits for it.
func waitsWithTTL(vm manifest.VM) bool { return vm.TTL > 0 && vm.Wait != manifest.WaitNone }

// WithWarnings adds the manifest's warnings, for a door that has no terminal to print them on.
func WithWarnings(outcome report.Report, scope engine.Scope) report.Report {
	if stack, named := scope.Manifest(); named {
		for _, warning := range stack.Warnings {
			outcome.Warnings = append(outcome.Warnings, strings.Replace(warning.String(), "warning: ", "", 1))
		}
	}
	return outcome
}

package runner

import (
	"context"
	"slices"
	"strings"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/service/jobs"
)

// keepToFirstPlan refuses a resumed job that would destroy a VM which its first attempt did not plan to. The consent
// was for the stack as it was then, and anything can have been made since.
func keepToFirstPlan(ctx context.Context, work jobs.Work, given engine.Consent, plan report.Report) error {
	if !given.Remove && !given.Replace {
		return nil
	}
	names := engine.DoomedNames(plan)
	first, err := work.Doomed(ctx, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		if vm, _, _ := strings.Cut(name, "@"); !slices.Contains(first, name) {
			return report.Errorf(report.NotConfirmed,
				"the job was interrupted, and would now destroy %s, which its first plan did not", vm)
		}
	}
	return nil
}

// withoutRebuilt leaves out of a resumed --replace the VMs that have been rebuilt since its first plan.
func (r Runner) withoutRebuilt(ctx context.Context, work jobs.Work, req engine.Request) (engine.Request, error) {
	if work.Attempts <= 1 || len(req.Rebuild) == 0 {
		return req, nil
	}
	dry := req
	dry.DryRun = true
	plan := r.Engine.Do(ctx, dry, engine.Controls{})
	if plan.Error != nil {
		return req, plan.Error
	}
	first, err := work.Doomed(ctx, engine.DoomedNames(plan))
	req.Rebuild = nil
	stack, _ := req.Scope.Manifest()
	for _, vm := range plan.VMs {
		asked := slices.ContainsFunc(stack.VMs, func(spec manifest.VM) bool {
			return spec.Name == vm.Name &&
				(slices.Contains(dry.Rebuild, spec.Name) || slices.Contains(dry.Rebuild, spec.Group))
		})
		// One that cannot be replaced now must fail, and not pass as unchanged.
		if asked && (vm.Error != nil || slices.Contains(first, engine.ConsentName(vm))) {
			req.Rebuild = append(req.Rebuild, vm.Name)
		}
	}
	return req, err
}

func consentHint(given engine.Consent, job jobs.Job) string {
	switch {
	case strings.HasPrefix(job.Origin, jobs.FromWatch):
		return "the watched directory never destroys a VM: use seedd up, or the API"
	case given.Limited || (job.Attempts > 1 && (given.Remove || given.Replace)):
		return "the stack is not as it was when consent was given: look at it, and ask again"
	}
	return "send the request again with ?replace=true"
}

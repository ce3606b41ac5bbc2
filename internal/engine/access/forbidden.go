package access

import (
	"context"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/pve"
)

// Forbidden finds what Proxmox would refuse of the plan even if all its Needs were met.
func Forbidden(ctx context.Context, client *pve.Client, cluster *observe.Cluster, p *plan.Plan) (diag.List, error) {
	policy, err := readTagPolicy(ctx, client, cluster, p)
	if err != nil {
		return nil, err
	}
	var findings diag.List
	for _, step := range p.Steps {
		if step.Target() == nil {
			continue
		}
		conflicts := []*report.Error{policy.check(step)}
		if client.User() != root {
			conflicts = append(conflicts, rootOnly(step, cluster.Version)...)
		}
		for _, conflict := range slices.DeleteFunc(conflicts, func(e *report.Error) bool { return e == nil }) {
			if !slices.ContainsFunc(findings, func(f diag.Finding) bool { return f.Message == conflict.Message }) {
				findings = append(findings, diag.Finding{
					Position: step.Spec.At(conflict.Key), Severity: diag.Error,
					Message: conflict.Message, Hint: conflict.Hint,
				})
			}
		}
	}
	return findings, nil
}

// before returns the config that the step's writes meet.
func before(step *plan.Step) pve.Options {
	if creation := step.Creation(); creation != nil {
		return creation.Clone.Config
	}
	return step.Existing().Config.Current
}

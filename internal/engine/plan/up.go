package plan

import (
	"errors"
	"maps"
	"slices"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/diag"
)

// Options are the choices that a manifest does not make.
type Options struct {
	Prune bool // remove the stack's VMs that the manifest does not name
	Start bool // start finished VMs that are stopped
	Now   time.Time
}

type planner struct {
	*Plan
	Options
	cluster   *observe.Cluster
	members   members
	spread    *spread
	templates map[string][]observe.Guest
	findings  diag.List
}

// Up plans the way from the observed cluster to the stack. The findings are what cannot work on this cluster.
func Up(stack *manifest.Stack, cluster *observe.Cluster, opts Options) (*Plan, diag.List) {
	p := &planner{
		Plan: &Plan{Stack: stack.Name}, Options: opts, cluster: cluster,
		members: findMembers(stack.Name, stack.VMs, cluster), templates: map[string][]observe.Guest{},
	}
	p.spread = newSpread(stack.VMs, p.members)
	named := map[string]bool{}
	for i := range stack.VMs {
		named[stack.VMs[i].Name] = true
		p.Steps = append(p.Steps, p.step(&stack.VMs[i]))
	}
	p.assignIDs()
	for _, name := range slices.SortedFunc(maps.Keys(p.members.byName), CompareNames) {
		if !named[name] {
			p.extra(p.members.byName[name])
		}
	}
	p.warnOfTakenAddresses()
	p.Warnings = append(p.Warnings, p.members.warnings()...)
	return p.Plan, p.findings
}

func (p *planner) step(spec *manifest.VM) *Step {
	step := &Step{Name: spec.Name, Goal: shape.Goal{Stack: p.Stack}}
	vm, doubt := p.members.find(spec)
	if vm != nil {
		step = existing(vm, report.Keep)
	}
	step.Spec = spec

	var err error
	switch {
	case doubt != nil:
		err = doubt
	case vm == nil:
		step.Action = report.Create
		err = p.create(step)
	case vm.Mark.State == identity.New && vm.Mark.Template == spec.Template:
		step.Action, step.Reason = report.Create, "finishes a VM that an earlier run began"
		err = p.finish(step)
	case vm.Mark.State == identity.New:
		step.Reason = "it was begun from template " + vm.Mark.Template
		err = p.replace(step)
	default:
		err = p.change(step)
	}
	p.record(step, err)
	return step
}

// record makes a conflict with the cluster a finding, which stops the run. Any other error stops only its VM.
func (p *planner) record(step *Step, err error) {
	if failure, ok := errors.AsType[*report.Error](err); ok {
		step.fail(failure)
	} else if conflict, ok := errors.AsType[*shape.Conflict](err); ok {
		step.Action = report.CannotPlan
		finding := diag.Finding{Position: step.Spec.At(conflict.Key), Severity: diag.Error, Message: conflict.Message, Hint: conflict.Hint}
		if !slices.Contains(p.findings, finding) {
			p.findings = append(p.findings, finding)
		}
	} else if err != nil {
		step.fail(report.Errorf(report.Internal, "%v", err))
	}
}

func (p *planner) compare(step *Step, vm *observe.VM) error {
	diff, conflict := shape.Compare(step.Goal, vm, p.Now)
	if conflict != nil {
		return conflict
	}
	step.Diff = diff
	return nil
}

func (p *planner) warn(text string) {
	if !slices.Contains(p.Warnings, text) {
		p.Warnings = append(p.Warnings, text)
	}
}

func (p *planner) extra(vms []*observe.VM) {
	for _, vm := range vms {
		step := existing(vm, report.KeepExtra)
		step.Reason = "it is not in the manifest: --prune would remove it"
		if p.Prune {
			step = removal(vm, nil, p.cluster)
			step.Reason = "it is not in the manifest"
		}
		p.Steps = append(p.Steps, step)
	}
}

// warnOfTakenAddresses catches a renamed group. A VM's addresses are only in its seed, so it can merely suspect.
func (p *planner) warnOfTakenAddresses() {
	stays := func(s *Step) bool { return s.Action == report.KeepExtra && s.Have.Running }
	comes := func(s *Step) bool { return s.Action == report.Create && len(staticAddresses(s.Spec)) > 0 }
	if slices.ContainsFunc(p.Steps, stays) && slices.ContainsFunc(p.Steps, comes) {
		p.warn("VMs that left the manifest still run, and may hold the new VMs' static addresses: --prune removes them first")
	}
}

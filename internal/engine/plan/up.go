package plan

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/diag"
)

type planner struct {
	*Plan
	Options
	cluster   *observe.Cluster
	members   members
	spread    *spread
	templates map[string][]observe.Guest
	rebuilt   choice
	builds    []*Build // all that were considered
	findings  diag.List
}

// Up plans the way from the observed cluster to the stack. The findings are what cannot work on this cluster.
func Up(stack *manifest.Stack, cluster *observe.Cluster, opts Options) (*Plan, diag.List) {
	p := &planner{
		Plan: &Plan{
			Stack: stack.Name, Leases: opts.Leases, Fixed: stack.FixedAddresses(),
		}, Options: opts, cluster: cluster,
		members: findMembers(stack.Search(), cluster), templates: map[string][]observe.Guest{},
	}
	p.spread = newSpread(stack.VMs, p.members)
	chosen, err := p.choose(stack.VMs)
	if err != nil {
		failure, _ := errors.AsType[*report.Error](err)
		return p.Plan, diag.List{{Severity: diag.Error, Message: failure.Message, Hint: failure.Hint}}
	}
	named := map[string]bool{}
	for i := range stack.VMs {
		spec := &stack.VMs[i]
		step := &Step{Stack: p.Stack, Name: spec.Name, Spec: spec, Work: &Gone{}}
		p.Steps, named[spec.Name] = append(p.Steps, step), true
		if !chosen.has(spec.Name) {
			if vm, doubt := p.members.find(spec); vm != nil {
				step.Work = &Keep{vm}
			} else if doubt != nil {
				step.Work = &Refuse{Err: doubt}
			}
		} else if step.Work, err = p.decide(step); err != nil {
			p.refuse(step, err)
		}
	}
	p.assignIDs()
	p.keepUsedBuilds()
	for _, name := range slices.SortedFunc(maps.Keys(p.members.byName), CompareNames) {
		if named[name] {
			p.removeSurplus(name)
		} else {
			p.extra(name)
		}
	}
	p.holdBackReaders()
	p.checkClashes(chosen)
	p.warnOfTakenAddresses()
	p.narrow(chosen)
	p.Warnings = slices.Concat(p.Warnings, p.members.warnings(), p.members.unknownWarnings())
	return p.Plan, p.findings
}

// choose resolves --vm and --replace.
func (p *planner) choose(specs []manifest.VM) (chosen choice, err error) {
	named, all := map[string]string{}, map[string]string{}
	for name, vms := range p.members.byName {
		all[name] = vms[0].Mark.Group
	}
	for _, spec := range specs {
		named[spec.Name], all[spec.Name] = spec.Group, spec.Group
	}
	if chosen, err = choose("--vm", p.Only, all); err != nil {
		return nil, err
	}
	if p.rebuilt, err = choose("--replace", p.Rebuild, named); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(p.rebuilt)) {
		if !chosen.has(name) {
			return nil, report.Errorf(report.InvalidInput, "--replace names %s, which --vm leaves out", name).
				Fix("name it in both, or leave --vm out")
		}
	}
	return chosen, nil
}

// decide returns the work for a VM that the manifest names. It may set the step's reason and warnings.
func (p *planner) decide(step *Step) (Work, error) {
	switch vm, doubt := p.members.find(step.Spec); {
	case p.Failed[step.Name] != nil:
		return nil, p.Failed[step.Name]
	case doubt != nil:
		return nil, doubt
	case p.Plan.Leases[step.Name].Err != nil:
		return nil, p.Plan.Leases[step.Name].Err
	case !p.cluster.Version.AtLeast(8, 0) && slices.ContainsFunc(step.Spec.WaitCommand, splitsBefore8):
		return nil, report.Conflict("wait_command",
			"before 8.0, Proxmox splits arguments at spaces, commas and semicolons").
			Fix("put the command into a script in the guest, and name that")
	case vm == nil:
		return p.create(step, nil)
	case p.rebuilt[step.Name]:
		step.Reason = "--replace names it"
		return p.replace(step, vm)
	case vm.Mark.State == identity.New && vm.Mark.Template == step.Spec.Template:
		step.Reason = "finishes a VM that an earlier run began"
		return p.finish(step, vm)
	case vm.Mark.State == identity.New:
		step.Reason = "it was begun from template " + vm.Mark.Template
		return p.replace(step, vm)
	default:
		return p.change(step, vm)
	}
}

func splitsBefore8(word string) bool { return word == "" || strings.ContainsAny(word, " \t\n,;") }

// refuse makes a conflict with the cluster a finding, which stops the run. Any other error stops only its VM.
func (p *planner) refuse(step *Step, err error) {
	failure, known := errors.AsType[*report.Error](err)
	if !known {
		failure = report.Errorf(report.Internal, "%v", err)
	}
	refusal := &Refuse{Err: failure}
	if found := p.members.byName[step.Name]; len(found) == 1 {
		refusal.VM = found[0]
	}
	if step.Work, step.Reason, step.Warnings = refusal, "", nil; failure.Key == "" {
		return
	}
	finding := diag.Finding{
		Position: step.Spec.At(failure.Key), Severity: diag.Error, Message: failure.Message, Hint: failure.Hint,
	}
	// One key can fail for many VMs, and the first stands for them.
	same := func(f diag.Finding) bool {
		return f.Position == finding.Position && strings.HasPrefix(f.Message, failure.Message)
	}
	if failure.Key == "template" {
		finding.Message += ", for " + step.Name
	}
	if !slices.ContainsFunc(p.findings, same) {
		p.findings = append(p.findings, finding)
	}
}

func (p *planner) extra(name string) {
	for _, vm := range p.members.byName[name] {
		step := &Step{Stack: p.Stack, Name: name, Work: &Extra{vm}, Reason: "it is not in the manifest"}
		if p.Prune {
			step.Work = removal(vm, nil, Superseded, p.cluster, p.Options)
		} else {
			step.Reason += ": --prune would remove it"
		}
		p.Steps = append(p.Steps, step)
	}
}

// removeSurplus plans for the second clones that killed runs have left beside a VM.
func (p *planner) removeSurplus(name string) {
	inUse, clones := splitStaging(p.members.byName[name])
	if len(inUse) != 1 {
		return
	}
	for _, vm := range clones {
		p.Steps = append(p.Steps, &Step{
			Stack: p.Stack, Name: name, Work: removal(vm, nil, Surplus, p.cluster, p.Options),
			Reason: "it is a second clone, which was never used",
		})
	}
}

// warnOfTakenAddresses catches a renamed group. It can merely suspect a VM that the first release made.
func (p *planner) warnOfTakenAddresses() {
	stays := func(s *Step) bool {
		extra, ok := s.Work.(*Extra)
		return ok && extra.VM.Running && extra.VM.Mark.Inputs == ""
	}
	comes := func(s *Step) bool { return p.Row(s).Action == report.Create && len(s.Spec.StaticAddresses()) > 0 }
	if slices.ContainsFunc(p.Steps, stays) && slices.ContainsFunc(p.Steps, comes) {
		p.warn("VMs that left the manifest still run, and may hold the new VMs' static addresses: " +
			"--prune removes them first")
	}
}

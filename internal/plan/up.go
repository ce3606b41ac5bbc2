package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"seedd/internal/diag"
	"seedd/internal/manifest"
	"seedd/internal/mark"
	"seedd/internal/observe"
	"seedd/internal/report"
	"seedd/internal/seed"
	"seedd/internal/shape"
	"seedd/pve"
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
	case vm.Mark.State == mark.New && vm.Mark.Template == spec.Template:
		step.Action, step.Reason = report.Create, "finishes a VM that an earlier run began"
		err = p.finish(step)
	case vm.Mark.State == mark.New:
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

func (p *planner) create(step *Step) error {
	routes, err := p.routes(step.Spec)
	if err != nil {
		return err
	}
	chosen := p.spread.pick(step, routes)
	step.Node, step.Clone, step.Start = chosen.node.Name, chosen.clone, step.Spec.Start
	if conflict := shape.TooLarge(step.Spec, chosen.clone.Config); conflict != nil {
		return conflict
	}
	if err := p.place(step); err != nil {
		return err
	}
	for _, loss := range shape.Losses(step.Spec, chosen.clone.Config) {
		p.warn("clones of " + step.Spec.Template + " " + loss)
	}
	return p.compare(step, p.freshClone(step))
}

// freshClone is the VM as its clone will leave it.
func (p *planner) freshClone(step *Step) *observe.VM {
	options := maps.Clone(step.Clone.Config)
	delete(options, "template")
	vmid := observe.HomeID(p.Stack, step.Spec)
	options["name"], options["description"] = mark.StagingName(p.Stack, step.Name), step.Description(vmid, p.Now)
	return observe.NewVM(pve.VMRef{Node: step.Node, VMID: vmid}, pve.VMConfig{Current: options, Next: options})
}

// Description returns what the clone call writes: a new mark, above the manifest's text or else the template's.
func (s *Step) Description(vmid int, now time.Time) string {
	var inherited string
	if s.Spec.Description == "" {
		_, inherited, _ = mark.Parse(s.Clone.Config["description"])
	}
	m, notes := s.Mark(mark.Mark{Stack: s.Stack, Name: s.Name, VMID: vmid, State: mark.New, Template: s.Spec.Template}, inherited, now)
	return m.Above(notes)
}

// finish plans for a VM that was cloned already. It stays where it is, unless its migration is still to come.
func (p *planner) finish(step *Step) error {
	// The template is needed only if the clone is still running and then fails.
	routes, _ := p.routes(step.Spec)
	routes = slices.DeleteFunc(routes, func(r route) bool {
		onTheWay := awaitsPlace(step.Have) && r.clone.Template.Node == step.Node && (r.clone.Migrate || step.Have.Lock() == "clone")
		return r.node.Name != step.Node && !onTheWay
	})
	if len(routes) > 0 {
		chosen := p.spread.pick(step, routes)
		step.Node, step.Clone = chosen.node.Name, chosen.clone
	}
	step.Start = step.Spec.Start
	if err := p.place(step); err != nil {
		return err
	}
	if step.Have.Lock() == "clone" {
		// It has only some of its drives yet.
		return nil
	}
	return p.compare(step, step.Have)
}

func (p *planner) replace(step *Step) error {
	step.Action = report.Replace
	if err := indestructible(step, p.cluster); err != nil {
		return err
	}
	return p.create(step)
}

// change plans for a finished VM.
func (p *planner) change(step *Step) error {
	vm, spec := step.Have, step.Spec
	what, sameTemplate := "its seed files differ", vm.Mark.Template == spec.Template
	if !sameTemplate {
		what = fmt.Sprintf("it was made from template %s, not %s", vm.Mark.Template, spec.Template)
	}
	switch {
	case !observe.Differs(vm, spec):
		return p.update(step, false)
	case spec.OnChange == manifest.Replace:
		step.Reason = what
		return p.replace(step)
	case spec.OnChange == manifest.Reseed && sameTemplate:
		step.Reason = what
		return p.update(step, true)
	}
	step.Action, step.Err = report.KeepDrift, Drift(what)
	return nil
}

// update plans whatever can be done to a finished VM in place, which may be nothing.
func (p *planner) update(step *Step, reseed bool) error {
	vm, spec := step.Have, step.Spec
	step.Start = p.Start && spec.Start && !vm.Running
	if reseed || !vm.SeedPresent || step.Start || !attached(vm) {
		if err := p.place(step); err != nil {
			return err
		}
	}
	if err := p.compare(step, vm); err != nil {
		return err
	}
	if vm.Hibernated() && !step.Diff.Empty() {
		return Hibernated(vm)
	}

	if reseed {
		step.Warnings = append(step.Warnings, reseedWarning)
	} else if !vm.SeedPresent {
		step.Reason = "its seed is not on " + vm.Node
		step.Warnings = append(step.Warnings, fmt.Sprintf("its seed %s was not on %s, so it could not have started there", vm.Mark.Seed, vm.Node))
	}
	if step.Start {
		step.Diff.Changes = append(step.Diff.Changes, "started")
	} else if !vm.Running && spec.Start {
		step.Warnings = append(step.Warnings, "it is stopped: --start would start it")
	}
	if step.Place == nil && step.Diff.Empty() {
		return nil
	}
	step.Action = report.Update
	return checkBridges(p.cluster.Node(vm.Node), spec)
}

// Drift is the refusal to change a finished VM.
func Drift(what string) *report.Error {
	return report.Errorf(report.Drift, "%s", what).
		Fix("undo the change, or set on_change to reseed (swap the seed alone) or to replace (destroy the VM and make it anew)")
}

func attached(vm *observe.VM) bool {
	return slices.ContainsFunc(vm.Config.Next.Drives(), func(d pve.Drive) bool { return d.Volume == vm.Mark.Seed })
}

const reseedWarning = "at its next boot, if the instance id changed, cloud-init runs as on a first boot: it makes new SSH host keys, " +
	"and applies users, packages, files, commands and the network again"

func (p *planner) compare(step *Step, vm *observe.VM) error {
	diff, conflict := shape.Compare(step.Goal, vm, p.Now)
	if conflict != nil {
		return conflict
	}
	step.Diff = diff
	return nil
}

// place names the step's seed and picks its storage.
func (p *planner) place(step *Step) error {
	storage, err := p.seedStorage(step)
	if err != nil {
		return err
	}
	spec := step.Spec
	file, err := SeedFile(func() (seed.Image, error) { return seed.Build(p.Stack, spec.Name, spec.Files) })
	step.Place = &Placement{File: file, Storage: storage}
	step.Files, step.Seed = seed.Digest(spec.Files), pve.ISOVolume(storage.Name, file.Name)
	return err
}

// seedStorage is where the VM's seed is already, unless the VM is made anew or its node no longer has that storage.
func (p *planner) seedStorage(step *Step) (pve.Storage, error) {
	node := p.cluster.Node(step.Node)
	switch kept, _ := node.Storage(pve.StorageOf(step.Seed)); {
	case step.Action == report.Replace || !kept.Holds("iso"):
	case kept.Active:
		return kept, nil
	case kept.Offline && step.Have.Mark.State == mark.Ready:
		return kept, offline(node, kept.Name).Fix("it holds the VM's seed: bring it back, or disable it to have the seed placed elsewhere")
	}
	storage, err := SeedStorage(node, step.Spec.SeedStorage)
	if err == nil && !storage.Shared && step.Spec.SeedStorage == "" && len(p.cluster.Nodes) > 1 {
		p.warn("seeds go on each node's own storage, so these VMs cannot migrate: a shared storage for ISOs would allow it")
	}
	return storage, err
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

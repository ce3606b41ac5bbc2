package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// create plans a new VM, but for its id. old is the VM that it replaces, or nil.
func (p *planner) create(step *Step, old *observe.VM) (*Create, error) {
	spec := step.Spec
	routes, err := p.routes(spec)
	if err != nil {
		return nil, err
	}
	chosen := p.spread.pick(spec, old, routes)
	c := &Create{Target: p.newTarget(spec), At: pve.VMRef{Node: chosen.node.Name}, Clone: chosen.clone}
	if conflict := shape.TooLarge(spec, c.Clone.Config); conflict != nil {
		return nil, conflict
	}
	if err := p.place(&c.Target, c.At.Node, nil); err != nil {
		return nil, err
	}
	for _, loss := range shape.Losses(spec, c.Clone.Config) {
		p.warn("clones of " + spec.Template + " " + loss)
	}
	return c, p.compare(&c.Target, p.freshClone(c), c.At.Node, spec.Storage)
}

func (p *planner) newTarget(spec *manifest.VM) Target {
	return Target{Goal: shape.Goal{Stack: p.Stack, Spec: spec}, Start: spec.Start}
}

// freshClone is the VM as its clone will leave it.
func (p *planner) freshClone(c *Create) *observe.VM {
	options := maps.Clone(c.Clone.Config)
	delete(options, "template")
	ref := pve.VMRef{Node: c.At.Node, VMID: c.Spec.Member(p.Stack).Home()}
	options["name"] = c.Clone.Name(p.Stack, c.Spec.Name)
	options["description"] = c.Clone.Description(c.Goal, ref.VMID, p.Now)
	return observe.NewVM(ref, pve.VMConfig{Current: options, Next: options})
}

// Description returns what the clone call writes: a new mark, above the manifest's text or else the template's.
func (c *Clone) Description(goal shape.Goal, vmid int, now time.Time) string {
	var inherited string
	if goal.Spec.Description == "" {
		_, inherited, _ = identity.ParseMark(c.Config["description"])
		_, inherited, _ = identity.ParseImageMark(inherited)
	}
	m, notes := goal.Mark(identity.NewMark(goal.Stack, goal.Spec.Name, vmid, goal.Spec.Template), inherited, now)
	return m.Above(notes)
}

// finish plans for a VM that was cloned already. It stays where it is, unless its migration is still to come.
func (p *planner) finish(step *Step, vm *observe.VM) (Work, error) {
	f := &Finish{Target: p.newTarget(step.Spec), VM: vm, Node: vm.Node}
	cloning := vm.Lock() == "clone"
	routes, _ := p.routes(step.Spec)
	routes = slices.DeleteFunc(routes, func(r route) bool {
		onTheWay := vm.Staging() && r.clone.Template.Node == vm.Node && (r.clone.Migrate || cloning)
		return (r.node.Name != vm.Node && !onTheWay) || r.clone.Build != nil
	})
	if len(routes) > 0 {
		chosen := p.spread.pick(step.Spec, vm, routes)
		f.Node, f.Clone = chosen.node.Name, chosen.clone
	}
	if err := p.place(&f.Target, f.Node, vm); err != nil {
		return nil, err
	}
	if cloning && f.Clone != nil {
		// A running clone has only some of its drives yet.
		vm = p.freshClone(&Create{Target: f.Target, At: pve.VMRef{Node: f.Node}, Clone: f.Clone})
	} else if cloning {
		return nil, report.Errorf(report.StuckLock, "its clone is still running, from a template that is not at hand").
			Fix("run this again when that has ended")
	}
	return f, p.compare(&f.Target, vm, f.Node, step.Spec.Storage)
}

func (p *planner) replace(step *Step, old *observe.VM) (Work, error) {
	if err := cmp.Or(indestructible(old, step.Spec, p.cluster), ownsKept(old, step.Spec)); err != nil {
		return nil, err
	}
	successor, err := p.create(step, old)
	if err != nil {
		return nil, err
	}
	return &Replace{Old: Remove{VM: old, Why: Superseded}, New: *successor}, nil
}

package plan

import (
	"maps"
	"slices"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/report"
	"seedd/pve"
)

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
	options["name"], options["description"] = identity.StagingName(p.Stack, step.Name), step.Description(vmid, p.Now)
	return observe.NewVM(pve.VMRef{Node: step.Node, VMID: vmid}, pve.VMConfig{Current: options, Next: options})
}

// Description returns what the clone call writes: a new mark, above the manifest's text or else the template's.
func (s *Step) Description(vmid int, now time.Time) string {
	var inherited string
	if s.Spec.Description == "" {
		_, inherited, _ = identity.ParseMark(s.Clone.Config["description"])
	}
	m, notes := s.Mark(identity.Mark{Stack: s.Stack, Name: s.Name, VMID: vmid, State: identity.New, Template: s.Spec.Template}, inherited, now)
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

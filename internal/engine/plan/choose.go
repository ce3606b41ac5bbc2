package plan

import (
	"maps"
	"slices"
	"strings"

	"seedd/internal/report"
)

// choice is the VMs that a user picked, by name. Nil is all.
type choice map[string]bool

func (c choice) has(name string) bool { return c == nil || c[name] }

// choose resolves names of VMs and of groups, given the group of each VM by its name. A name
// that matches nothing is an error, so that a typo never passes for "already done".
func choose(flag string, names []string, groups map[string]string) (choice, error) {
	if len(names) == 0 {
		return nil, nil
	}
	vmsOf := map[string][]string{}
	for name, group := range groups {
		vmsOf[name] = []string{name}
		// A VM that is itself called web is not the group of web-1.
		if _, isVM := groups[group]; group != "" && !isVM {
			vmsOf[group] = append(vmsOf[group], name)
		}
	}
	chosen := choice{}
	for _, name := range names {
		if len(vmsOf[name]) == 0 {
			hint := choices(name, "VMs and groups", slices.Collect(maps.Keys(vmsOf)))
			if len(vmsOf) == 0 {
				hint = "the stack has no VMs"
			}
			return nil, report.Errorf(report.InvalidInput, "%s %.70q matches no VM and no group", flag, name).
				Fix("%s", strings.Replace(hint, "the token sees", "there are", 1))
		}
		for _, vm := range vmsOf[name] {
			chosen[vm] = true
		}
	}
	return chosen, nil
}

// groupOf is the group that a name suggests: web for web-2. That is too little to destroy a VM by.
func groupOf(name string) string {
	if group, isMember := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "-"); isMember {
		return group
	}
	return name
}

// narrow drops the steps that were not chosen. Their VMs still count when a roll asks who is down.
func (p *Plan) narrow(chosen choice) {
	p.Narrowed = chosen != nil
	p.Steps = slices.DeleteFunc(p.Steps, func(s *Step) bool {
		refusal, _ := s.Work.(*Refuse)
		switch vm := s.Existing(); {
		case chosen.has(s.Name) || s.Spec == nil:
		case vm != nil:
			p.Bystanders = append(p.Bystanders, &Step{Stack: s.Stack, Name: s.Name, Spec: s.Spec, Work: &Keep{vm}})
		case refusal != nil && refusal.Err.Code == report.NodeUnreachable:
			p.Bystanders = append(p.Bystanders, s)
		}
		return !chosen.has(s.Name)
	})
}

// Narrow keeps only the steps for these VMs and groups, or all if none is named.
func (p *Plan) Narrow(names []string) error {
	groups := map[string]string{}
	for _, step := range p.Steps {
		if groups[step.Name] = step.Group; step.Spec != nil {
			groups[step.Name] = step.Spec.Group
		}
	}
	chosen, err := choose("--vm", names, groups)
	p.narrow(chosen)
	return err
}

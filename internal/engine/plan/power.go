package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
)

// Switch plans to start, stop or restart the manifest's VMs.
func Switch(to report.Action, stack *manifest.Stack, cluster *observe.Cluster, opts Options) (*Plan, error) {
	m := findMembers(stack.Search(), cluster)
	p := newSwitch(to, m)
	p.Warnings = append(p.Warnings, m.unknownWarnings()...)
	for i := range stack.VMs {
		spec := &stack.VMs[i]
		step := &Step{Stack: p.Stack, Name: spec.Name, Spec: spec}
		switch vm, doubt := m.find(spec); {
		case doubt != nil:
			step.Work = &Refuse{Err: doubt}
		case vm == nil && to == report.Stop:
			step.Work, step.Reason = &Gone{}, "it does not exist"
		case vm == nil:
			step.Work = &Refuse{Err: report.Errorf(report.VMLost, "it does not exist").Fix("make it with seedd up")}
		case to != report.Stop && !vm.Running && !spec.Start && len(opts.Only) == 0:
			step.Work, step.Reason = &Keep{vm}, "it has start: false, so it starts only if --vm names it"
		default:
			step.power(to, vm)
		}
		p.Steps = append(p.Steps, step)
	}
	return p, p.Narrow(opts.Only)
}

// SwitchAll is Switch for every VM of the stack. Only their names show the groups of the first release's.
func SwitchAll(to report.Action, stack string, cluster *observe.Cluster, opts Options) (*Plan, error) {
	m := findMembers(identity.NewSearch(stack), cluster)
	p := newSwitch(to, m)
	for _, name := range slices.SortedFunc(maps.Keys(m.byName), CompareNames) {
		spec := &manifest.VM{Name: name, Group: cmp.Or(m.byName[name][0].Mark.Group, name), Start: true}
		if m.byName[name][0].Mark.Group == "" && m.byName[groupOf(name)] == nil {
			spec.Group = groupOf(name)
		}
		step := &Step{Stack: stack, Name: name, Spec: spec}
		if vm, doubt := m.find(spec); doubt != nil {
			step.Work = &Refuse{Err: doubt}
		} else {
			step.power(to, vm)
		}
		p.Steps = append(p.Steps, step)
	}
	for _, guest := range m.unread() {
		name := cmp.Or(guest.Name, strconv.Itoa(guest.VMID))
		p.Steps = append(p.Steps, &Step{
			Stack: stack, Name: name, Spec: &manifest.VM{Name: name, Group: groupOf(name), Start: true},
			Work: &Refuse{At: guest.VMRef, Err: awayError(guest)},
		})
	}
	if len(p.Steps) == 0 {
		return nil, report.Errorf(report.InvalidInput, "stack %s has no VMs", stack).Fix("seedd ls shows the stacks")
	}
	return p, p.Narrow(opts.Only)
}

func newSwitch(to report.Action, m members) *Plan {
	p := &Plan{Stack: m.stack, Warnings: m.warnings()}
	if to == report.Stop {
		p.Order = Backward
	}
	return p
}

func (s *Step) power(to report.Action, vm *observe.VM) {
	switch {
	case to == report.Stop && !vm.Running:
		s.Work, s.Reason = &Keep{vm}, "it is stopped already"
	case to == report.Stop:
		s.Work = &Power{VM: vm, To: to}
	case vm.Mark.State != identity.Ready:
		// Its guest might boot without its seed.
		s.Work = &Refuse{VM: vm, Err: report.Errorf(report.NotReady, "it is not finished").Fix("run seedd up")}
	case to == report.Start && vm.Halt == observe.Crashed:
		s.Work = &Refuse{VM: vm, Err: Halted(vm.Halt)}
	case to == report.Start && vm.Up():
		s.Work, s.Reason = &Keep{vm}, "it runs already"
	case !vm.Running && !attached(vm):
		s.Work = &Refuse{VM: vm, Err: report.Errorf(report.NotReady, "its seed is not attached").
			Fix("run seedd up --start")}
	default:
		s.Work = &Power{VM: vm, To: to}
	}
}

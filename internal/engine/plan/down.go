package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/manifest"
	"seedd/internal/report"
)

// Down plans the removal of the VMs that the specs name.
func Down(stack string, specs []manifest.VM, cluster *observe.Cluster) *Plan {
	m := findMembers(stack, specs, cluster)
	p := &Plan{Stack: stack, Warnings: m.warnings()}
	for i := range specs {
		spec := &specs[i]
		step := &Step{Name: spec.Name, Action: report.Keep, Reason: "it is already gone", Goal: shape.Goal{Stack: stack}}
		home := cluster.Guests[observe.HomeID(stack, spec)]
		switch found := m.byName[spec.Name]; {
		case len(found) > 1:
			step.fail(duplicate(found))
		case len(found) == 1:
			step = removal(found[0], spec, cluster)
		case m.unreachable(spec.Name) != nil:
			step.fail(m.unreachable(spec.Name))
		case home.Stub():
			// Whose it is shows once its lock is gone, and a lock that stays must be reported.
			step.Action, step.Node, step.VMID = report.Remove, home.Node, home.VMID
		case cluster.HiddenRisk && home.VMID == 0:
			step.Spec, step.Probe = spec, true
		}
		if step.Action != report.Keep {
			step.Reason = ""
		}
		p.Steps = append(p.Steps, step)
		delete(m.byName, spec.Name)
	}
	if len(m.byName) > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("VMs that were not named stay, such as %s: down --stack %s removes them all",
			slices.MinFunc(slices.Collect(maps.Keys(m.byName)), CompareNames), stack))
	}
	return p
}

// DownAll plans the removal of every VM of the stack.
func DownAll(stack string, cluster *observe.Cluster) *Plan {
	m := findMembers(stack, nil, cluster)
	away := slices.Concat(slices.Collect(maps.Values(m.away)), m.unknown)
	m.unknown = nil
	p := &Plan{Stack: stack, Warnings: m.warnings()}
	for _, name := range slices.SortedFunc(maps.Keys(m.byName), CompareNames) {
		for _, vm := range m.byName[name] {
			p.Steps = append(p.Steps, removal(vm, nil, cluster))
		}
	}
	for _, guest := range away {
		step := &Step{Name: cmp.Or(guest.Name, strconv.Itoa(guest.VMID)), Node: guest.Node, VMID: guest.VMID}
		step.fail(awayError(guest))
		p.Steps = append(p.Steps, step)
	}
	for _, guest := range cluster.SortedGuests() {
		if guest.Stub() && guest.Lock != "create" {
			p.Warnings = append(p.Warnings, "VM "+strconv.Itoa(guest.VMID)+" is a nameless stub, so its stack is not known. If no task is at work on it, "+
				UnlockHint(guest.Node, guest.VMID, true))
		}
	}
	return p
}

// Expired plans the removal of the stack's VMs, or with "" of any stack's, whose time to live has passed.
func Expired(stack string, cluster *observe.Cluster, now time.Time) *Plan {
	p := &Plan{Stack: stack}
	for _, vm := range cluster.VMs {
		if !vm.Marked || !vm.Mark.Expired(now) || stack != "" && vm.Mark.Stack != stack {
			continue
		}
		step := removal(vm, nil, cluster)
		step.OnlyExpired, step.Reason = true, "it expired at "+vm.Mark.Expires.Format(time.RFC3339)
		if step.Err != nil {
			step.Action, step.Reason, step.Err = report.Keep, step.Reason+", but "+step.Err.Message, nil
		}
		p.Steps = append(p.Steps, step)
	}
	slices.SortFunc(p.Steps, func(a, b *Step) int { return cmp.Or(cmp.Compare(a.Stack, b.Stack), CompareNames(a.Name, b.Name)) })
	return p
}

func removal(vm *observe.VM, spec *manifest.VM, cluster *observe.Cluster) *Step {
	step := existing(vm, report.Remove)
	step.Spec = spec
	if err := indestructible(step, cluster); err != nil {
		step.fail(err)
	}
	return step
}

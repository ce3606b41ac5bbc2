package plan

import (
	"fmt"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
)

// members sorts what was read into the stack's VMs, and guests that may be its VMs in disguise.
type members struct {
	stack      string
	byName     map[string][]*observe.VM
	lookalikes []*observe.VM // they have the stack's mark or tag, but no mark that counts
	// On nodes that do not answer: guests known by name or id, and those that could be any of the stack's.
	away    map[string]observe.Guest
	unknown []observe.Guest
}

func findMembers(stack string, specs []manifest.VM, cluster *observe.Cluster) members {
	m := members{stack: stack, byName: map[string][]*observe.VM{}, away: map[string]observe.Guest{}}
	inStack := observe.InStack(stack)
	for _, vm := range cluster.VMs {
		switch {
		case vm.Marked && vm.Mark.Stack == stack:
			m.byName[vm.Mark.Name] = append(m.byName[vm.Mark.Name], vm)
		case !vm.Marked && !vm.Config.Current.On("template") && (vm.Mark.Stack == stack || inStack(cluster.Guests[vm.VMID])):
			m.lookalikes = append(m.lookalikes, vm)
		}
	}
	if len(cluster.Unread) == 0 {
		return m
	}
	names, homes := map[string]bool{}, map[int]string{}
	for i, spec := range specs {
		names[spec.Name], homes[observe.HomeID(stack, &specs[i])] = true, spec.Name
	}
	for _, guest := range cluster.Unread {
		_, staged, staging := identity.ParseStagingName(guest.Name)
		switch home := homes[guest.VMID]; {
		case guest.Template:
		case staging && inStack(guest):
			m.away[staged] = guest
		case inStack(guest) && names[guest.Name]:
			m.away[guest.Name] = guest
		case home != "" && (inStack(guest) || guest.Name == ""):
			m.away[home] = guest
		case inStack(guest):
			m.unknown = append(m.unknown, guest)
		}
	}
	return m
}

// find returns the spec's VM. If there is none and no error, it is safe to create.
func (m members) find(spec *manifest.VM) (*observe.VM, *report.Error) {
	switch found := m.byName[spec.Name]; {
	case len(found) > 1:
		return nil, duplicate(found)
	case len(found) == 1 && found[0].Newer:
		return found[0], Newer(found[0])
	case len(found) == 1:
		return found[0], nil
	}
	if err := m.unreachable(spec.Name); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(m.lookalikes, func(vm *observe.VM) bool { return m.mayBe(vm, spec) }); i >= 0 {
		vm := m.lookalikes[i]
		return nil, report.Errorf(report.MayExist, "VM %d on %s looks like %s, restored or edited, but has no mark that names its id", vm.VMID, vm.Node, spec.Name).
			Fix("to adopt it, make the mark the first line of its description, with vmid=%d; to disown it, delete the mark and the tag %s", vm.VMID, identity.StackTag(m.stack))
	}
	return nil, nil
}

// mayBe tells a restored VM from a hand-made clone, which gets new MACs and another name.
func (m members) mayBe(vm *observe.VM, spec *manifest.VM) bool {
	name, macs := vm.Config.Current["name"], shape.MACs(vm.Config.Current)
	return name == spec.Name || name == identity.StagingName(m.stack, spec.Name) ||
		slices.ContainsFunc(spec.NICs, func(nic manifest.NIC) bool { return slices.Contains(macs, nic.MAC) })
}

func (m members) unreachable(name string) *report.Error {
	if guest, ok := m.away[name]; ok {
		return awayError(guest)
	}
	if len(m.unknown) > 0 {
		return awayError(m.unknown[0])
	}
	return nil
}

func (m members) warnings() []string {
	var warnings []string
	for _, vm := range m.lookalikes {
		if !vm.Stub() {
			warnings = append(warnings, fmt.Sprintf("VM %d on %s is left alone: it looks like one of this stack, but has no mark that names its id", vm.VMID, vm.Node))
		}
	}
	for _, guest := range m.unknown {
		warnings = append(warnings, fmt.Sprintf("VM %d has this stack's tag, but its node %s does not answer", guest.VMID, guest.Node))
	}
	return warnings
}

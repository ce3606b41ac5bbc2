package plan

import (
	"fmt"
	"maps"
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
	byName     map[string][]*observe.VM // by id
	lookalikes []*observe.VM            // they have the stack's mark or tag, but no mark that counts
	// On nodes that do not answer: guests known by name or id, and those that could be any of the stack's.
	away    map[string]observe.Guest
	unknown []observe.Guest
}

func findMembers(search identity.Search, cluster *observe.Cluster) members {
	m := members{stack: search.Stack(), byName: map[string][]*observe.VM{}, away: map[string]observe.Guest{}}
	labelled := observe.Matching(search, identity.Labelled)
	for _, vm := range cluster.VMs {
		switch {
		case vm.Marked && vm.Mark.Stack == m.stack:
			m.byName[vm.Mark.Name] = append(m.byName[vm.Mark.Name], vm)
		case vm.Marked || vm.Config.Current.On("template"):
		case vm.Mark.Stack == m.stack || labelled(cluster.Guests[vm.VMID]):
			m.lookalikes = append(m.lookalikes, vm)
		}
	}
	for _, guest := range cluster.Unread {
		switch name, clue := search.Match(guest.Listed()); {
		case guest.Template || clue < identity.Likely:
		case name != "":
			m.away[name] = guest
		default:
			m.unknown = append(m.unknown, guest)
		}
	}
	return m
}

// splitStaging tells the VMs that have been put to use from clones that have not.
func splitStaging(vms []*observe.VM) (inUse, clones []*observe.VM) {
	for _, vm := range vms {
		if vm.Staging() {
			clones = append(clones, vm)
		} else {
			inUse = append(inUse, vm)
		}
	}
	return inUse, clones
}

// find returns the spec's VM. If there is none and no error, it is safe to create.
func (m members) find(spec *manifest.VM) (*observe.VM, *report.Error) {
	inUse, clones := splitStaging(m.byName[spec.Name])
	switch found := slices.Concat(inUse, clones); {
	case len(inUse) > 1:
		return nil, duplicate(inUse)
	case len(found) > 0 && found[0].Newer:
		return nil, Newer(found[0])
	case len(found) > 0:
		return found[0], nil
	}
	if err := m.unreachable(spec.Name); err != nil {
		return nil, err
	}
	member := spec.Member(m.stack)
	i := slices.IndexFunc(m.lookalikes, func(vm *observe.VM) bool {
		return member.Resembles(vm.Config.Current["name"], shape.MACs(vm.Config.Current))
	})
	if i >= 0 {
		return nil, lookalike(m.lookalikes[i], member)
	}
	return nil, nil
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

// unread returns the guests that may be the stack's, on nodes that do not answer.
func (m members) unread() []observe.Guest {
	all := slices.AppendSeq(slices.Clone(m.unknown), maps.Values(m.away))
	return slices.SortedFunc(slices.Values(all), func(a, b observe.Guest) int { return a.VMID - b.VMID })
}

func (m members) warnings() []string {
	var warnings []string
	for _, vm := range m.lookalikes {
		if !vm.Stub() {
			warnings = append(warnings, fmt.Sprintf(
				"VM %d on %s is left alone: it looks like one of this stack, but has no mark that names its id",
				vm.VMID, vm.Node))
		}
	}
	return warnings
}

func (m members) unknownWarnings() []string {
	var warnings []string
	for _, guest := range m.unknown {
		warnings = append(warnings,
			fmt.Sprintf("VM %d has this stack's tag, but its node %s does not answer", guest.VMID, guest.Node))
	}
	return warnings
}

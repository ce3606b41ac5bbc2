package plan

import (
	"cmp"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/manifest"
)

// spread picks nodes: the one with the fewest of the group's VMs, and among those the one with the most free memory.
type spread struct {
	count    map[seat]int
	promised map[string]int64 // memory of the VMs planned for each node
}

type seat struct{ group, node string }

func newSpread(specs []manifest.VM, m members) *spread {
	s := &spread{count: map[seat]int{}, promised: map[string]int64{}}
	for _, spec := range specs {
		for _, vm := range m.byName[spec.Name] {
			if !awaitsPlace(vm) {
				s.count[seat{spec.Group, vm.Node}]++
			}
		}
	}
	return s
}

// awaitsPlace reports whether a VM may still be on its way to its node.
func awaitsPlace(vm *observe.VM) bool {
	return vm.Mark.State == identity.New && vm.Staging() && !vm.Running
}

func (s *spread) pick(step *Step, routes []route) route {
	group := step.Spec.Group
	// A VM that has its seat keeps it, also through a replacement.
	if vm := step.Have; vm != nil && !awaitsPlace(vm) {
		if i := slices.IndexFunc(routes, func(r route) bool { return r.node.Name == vm.Node }); i >= 0 {
			return routes[i]
		}
		s.count[seat{group, vm.Node}]--
	}
	free := func(r route) int64 { return r.node.FreeMemory - s.promised[r.node.Name] }
	best := slices.MinFunc(routes, func(a, b route) int {
		return cmp.Or(s.count[seat{group, a.node.Name}]-s.count[seat{group, b.node.Name}], cmp.Compare(free(b), free(a)))
	})
	s.count[seat{group, best.node.Name}]++
	s.promised[best.node.Name] += int64(cmp.Or(step.Spec.MemoryMiB, best.clone.Config.MemoryMiB())) << 20
	return best
}

package plan

import (
	"cmp"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/manifest"
)

// spread picks nodes: the one with the fewest of the group's VMs, and among those the one with the most free memory.
type spread struct {
	count    map[groupOnNode]int
	promised map[string]int64 // memory of the VMs planned for each node
}

type groupOnNode struct{ group, node string }

func newSpread(specs []manifest.VM, m members) *spread {
	s := &spread{count: map[groupOnNode]int{}, promised: map[string]int64{}}
	for _, spec := range specs {
		// A clone may still be on its way to its node.
		inUse, _ := splitStaging(m.byName[spec.Name])
		for _, vm := range inUse {
			s.count[groupOnNode{spec.Group, vm.Node}]++
		}
	}
	return s
}

// pick returns the route for the spec. vm is the VM that exists for it, or nil.
func (s *spread) pick(spec *manifest.VM, vm *observe.VM, routes []route) route {
	// A VM keeps its node, also through a replacement.
	if vm != nil && !vm.Staging() {
		if i := slices.IndexFunc(routes, func(r route) bool { return r.node.Name == vm.Node }); i >= 0 {
			return routes[i]
		}
		s.count[groupOnNode{spec.Group, vm.Node}]--
	}
	count := func(r route) int { return s.count[groupOnNode{spec.Group, r.node.Name}] }
	free := func(r route) int64 { return r.node.FreeMemory - s.promised[r.node.Name] }
	builds := func(r route) int { return map[bool]int{true: 1}[r.clone.Build != nil] }
	best := slices.MinFunc(routes, func(a, b route) int {
		return cmp.Or(count(a)-count(b), builds(a)-builds(b), cmp.Compare(free(b), free(a)))
	})
	s.count[groupOnNode{spec.Group, best.node.Name}]++
	s.promised[best.node.Name] += int64(cmp.Or(spec.MemoryMiB, best.clone.Config.MemoryMiB())) << 20
	return best
}

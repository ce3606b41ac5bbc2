package plan

import (
	"cmp"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/manifest"
)

// route is one way to have the VM on one node.
type route struct {
	node  *observe.Node
	clone *Clone
}

// routes returns the ways to each node that the VM may go on. Every node that the spec names must have one.
func (p *planner) routes(spec *manifest.VM) ([]route, error) {
	if spec.Image != nil {
		return p.imageRoutes(spec)
	}
	templates, err := p.findTemplates(spec)
	if err != nil {
		return nil, err
	}
	nodes, err := p.nodesFor(spec)
	if err != nil {
		return nil, err
	}
	var routes []route
	var refusal error
	for _, node := range nodes {
		clone, err := p.routeTo(node, spec, templates)
		switch {
		case err != nil && len(spec.Nodes) > 0:
			return nil, err
		case err != nil && (refusal == nil || node.Name == templates[0].Node):
			refusal = err
		case err == nil:
			routes = append(routes, route{node, clone})
		}
	}
	if len(routes) == 0 {
		return nil, refusal
	}
	if len(spec.Nodes) == 0 && slices.ContainsFunc(routes, func(r route) bool { return !r.clone.Migrate }) {
		routes = slices.DeleteFunc(routes, func(r route) bool { return r.clone.Migrate })
	}
	return routes, nil
}

// routeTo prefers the node's own template, then a clone across shared storage, and last a migration.
func (p *planner) routeTo(node *observe.Node, spec *manifest.VM, templates []observe.Guest) (*Clone, error) {
	if i := slices.IndexFunc(templates, func(g observe.Guest) bool { return g.Node == node.Name }); i >= 0 {
		templates = templates[i : i+1]
	}
	var best *Clone
	var refusal error
	for _, template := range templates {
		clone, err := p.cloneFrom(template.VMRef, p.cluster.Templates[template.VMID], node, spec)
		refusal = cmp.Or(refusal, err)
		if err == nil && (best == nil || (best.Migrate && !clone.Migrate)) {
			best = clone
		}
	}
	if best == nil {
		return nil, refusal
	}
	return best, p.checkRoute(node, spec, best)
}

// checkRoute refuses a node that lacks what the clone needs besides its disks.
func (p *planner) checkRoute(node *observe.Node, spec *manifest.VM, clone *Clone) error {
	if _, err := SeedStorage(node, spec.SeedStorage); err != nil {
		return err
	}
	return cmp.Or(checkBridges(node, spec), p.checkInheritedBridges(node, spec, clone))
}

package plan

import (
	"cmp"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/manifest"
	"seedd/pve"
)

// imageRoutes is routes for a VM that is made from an image. Each node that the spec names gets a template within its
// reach. If it names none, one template is enough, and the VM goes where that reaches.
func (p *planner) imageRoutes(spec *manifest.VM) ([]route, error) {
	nodes, err := p.nodesFor(spec)
	if err != nil {
		return nil, err
	}
	if len(spec.Nodes) == 0 &&
		!slices.ContainsFunc(nodes, func(n *observe.Node) bool { return p.reach(n, spec) != nil }) {
		if err := p.buildOnAny(nodes, spec); err != nil {
			return nil, err
		}
	}
	var routes []route
	var refusal error
	for _, node := range nodes {
		if p.reach(node, spec) == nil && len(spec.Nodes) == 0 {
			continue
		}
		clone, err := p.imageRouteTo(node, spec)
		if err != nil && len(spec.Nodes) > 0 {
			return nil, err
		} else if refusal = cmp.Or(refusal, err); err == nil {
			routes = append(routes, route{node, clone})
		}
	}
	if len(routes) == 0 {
		return nil, refusal
	}
	return routes, nil
}

func (p *planner) imageRouteTo(node *observe.Node, spec *manifest.VM) (*Clone, error) {
	if p.reach(node, spec) == nil {
		if err := p.buildOn(node, spec); err != nil {
			return nil, err
		}
	}
	from := p.reach(node, spec)
	clone, err := p.cloneFrom(from.Template, from.Config, node, spec)
	if err != nil {
		return nil, err
	}
	clone.Build = from.Build
	return clone, p.checkRoute(node, spec, clone)
}

// reach finds the newest template of the spec's image that the node can clone from, or else one that is planned.
// Of the Clone it sets only where that is from.
func (p *planner) reach(node *observe.Node, spec *manifest.VM) *Clone {
	reaches := func(home, name string) bool {
		storage, _ := node.Storage(name)
		return (spec.Storage == "" || spec.Storage == name) && (home == node.Name || (storage.Shared && storage.Active))
	}
	for _, t := range p.cluster.Images {
		if disk, _ := t.Disk(); t.Ready() && isOf(t, spec.Image) && reaches(t.Node, pve.StorageOf(disk.Volume)) {
			return &Clone{Template: t.VMRef, Config: t.Config.Current}
		}
	}
	for _, b := range p.builds {
		same := b.Image.Source == spec.Image.Source && b.Image.Checksum == spec.Image.Checksum
		if same && reaches(b.Node, b.Disks.Name) {
			return &Clone{Template: pve.VMRef{Node: b.Node}, Config: b.config(), Build: b}
		}
	}
	return nil
}

func isOf(t *observe.Image, image *manifest.Image) bool {
	return t.Mark.Source == image.Source && (image.Checksum == "" || t.Mark.Checksum == image.Checksum)
}

// buildOnAny plans a template on the first node that can have one and the VM. Racing runs choose alike.
func (p *planner) buildOnAny(nodes []*observe.Node, spec *manifest.VM) error {
	var refusal error
	for _, node := range nodes {
		err := checkBridges(node, spec)
		if err == nil {
			if err = p.buildOn(node, spec); err == nil {
				return nil
			}
		}
		refusal = cmp.Or(refusal, err)
	}
	return refusal
}

// keepUsedBuilds puts into the plan the templates that its new VMs are cloned from.
func (p *planner) keepUsedBuilds() {
	for _, step := range p.Steps {
		if c := step.Creation(); c != nil && c.Clone.Build != nil {
			b := c.Clone.Build
			if b.clones = append(b.clones, c); len(b.clones) == 1 {
				p.Builds = append(p.Builds, b)
			}
		}
	}
}

// Pull plans a template of the newest build of the spec's image. Unless the spec says where, it goes wherever the
// image has one now.
func Pull(spec manifest.VM, cluster *observe.Cluster) (*Plan, error) {
	p := &planner{Plan: &Plan{}, cluster: cluster}
	nodes, err := EveryNode(cluster, spec.Nodes)
	if err != nil {
		return nil, err
	}
	var places []manifest.VM
	for _, t := range cluster.Images {
		if disk, _ := t.Disk(); t.Ready() && t.Mark.Source == spec.Image.Source &&
			len(spec.Nodes)+len(spec.Storage) == 0 {
			beside := spec
			beside.Nodes, beside.Storage = []string{t.Node}, pve.StorageOf(disk.Volume)
			places = append(places, beside)
		}
	}
	for _, name := range spec.Nodes {
		one := spec
		one.Nodes = []string{name}
		places = append(places, one)
	}
	if len(places) == 0 {
		err = p.buildOnAny(nodes, &spec)
	}
	for _, place := range places {
		refusal := p.buildOnAny([]*observe.Node{cluster.Node(place.Nodes[0])}, &place)
		err = cmp.Or(err, refusal)
	}
	p.Builds = p.builds
	return p.Plan, err
}

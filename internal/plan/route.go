package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/diag"
	"seedd/internal/manifest"
	"seedd/internal/observe"
	"seedd/internal/report"
	"seedd/internal/shape"
	"seedd/pve"
)

// route is one way to have the VM on one node.
type route struct {
	node  *observe.Node
	clone *Clone
}

// choices is the hint for a name that was not found.
func choices(name, what string, known []string) string {
	slices.Sort(known)
	known = slices.Compact(known)
	if near := diag.Closest(name, known); near != "" {
		return "did you mean " + near + "?"
	} else if len(known) == 0 {
		return "the token sees no " + what + ": seedd doctor shows what it lacks"
	}
	const shown = 10
	return "the token sees these " + what + ": " + strings.Join(known[:min(len(known), shown)], ", ")
}

// routes returns the ways to each node that the VM may go on. Every node that the spec names must have one.
func (p *planner) routes(spec *manifest.VM) ([]route, error) {
	templates, err := p.findTemplates(spec)
	if err != nil {
		return nil, err
	}
	nodes, err := Nodes(p.cluster, spec.Nodes)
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

// Nodes returns the named nodes, or without names all, that are online.
func Nodes(cluster *observe.Cluster, names []string) ([]*observe.Node, error) {
	var known []string
	for _, node := range cluster.Nodes {
		known = append(known, node.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, shape.Conflictf("nodes", choices(name, "nodes", known), "the cluster has no node %q", name)
		}
	}
	if len(names) == 0 {
		names = known
	}
	nodes := slices.DeleteFunc(cluster.Online(), func(n *observe.Node) bool { return !slices.Contains(names, n.Name) })
	if len(nodes) == 0 {
		return nil, report.Errorf(report.NodeUnreachable, "no node answers among %s", strings.Join(names, ", ")).Fix("bring one back, or name other nodes")
	}
	return nodes, nil
}

func (p *planner) findTemplates(spec *manifest.VM) ([]observe.Guest, error) {
	if p.templates[spec.Template] == nil {
		p.templates[spec.Template] = p.cluster.TemplatesNamed(spec.Template)
	}
	all := p.templates[spec.Template]
	if len(all) == 0 {
		return nil, p.unknownTemplate(spec.Template)
	}
	var usable []observe.Guest
	for _, template := range all {
		if i := slices.IndexFunc(usable, func(g observe.Guest) bool { return g.Node == template.Node }); i >= 0 {
			return nil, shape.Conflictf("template", "name one by its VMID", "templates %d and %d on %s are both called %q", usable[i].VMID, template.VMID, template.Node, spec.Template)
		}
		if p.cluster.Templates[template.VMID] != nil {
			usable = append(usable, template)
		}
	}
	if len(usable) == 0 {
		return nil, report.Errorf(report.NodeUnreachable, "template %s is on %s, which does not answer", spec.Template, all[0].Node).
			Fix("bring %s back, or keep a template of that name on each node", all[0].Node)
	}
	return usable, nil
}

func (p *planner) unknownTemplate(name string) error {
	var known []string
	for _, guest := range p.cluster.SortedGuests() {
		switch {
		case guest.Template && !guest.Container:
			known = append(known, guest.Name)
		case guest.Name != name && strconv.Itoa(guest.VMID) != name:
		case guest.Container:
			return shape.Conflictf("template", "name a VM's template", "%s is a container", name)
		default:
			return shape.Conflictf("template", fmt.Sprintf("convert it with: qm template %d", guest.VMID), "%s is a guest, not a VM template", name)
		}
	}
	hint := choices(name, "templates", known)
	if p.cluster.HiddenRisk {
		return shape.Conflictf("template", hint+" (a template shows only with VM.Audit on it, and a new token starts with no privileges)",
			"template %q does not exist, or is hidden from this token", name)
	}
	if len(p.cluster.Online()) < len(p.cluster.Nodes) {
		hint += " (it may also be on a node that does not answer)"
	}
	return shape.Conflictf("template", hint, "template %q does not exist", name)
}

// routeTo prefers the node's own template, then a clone across shared storage, and last a migration.
func (p *planner) routeTo(node *observe.Node, spec *manifest.VM, templates []observe.Guest) (*Clone, error) {
	if i := slices.IndexFunc(templates, func(g observe.Guest) bool { return g.Node == node.Name }); i >= 0 {
		templates = templates[i : i+1]
	}
	var best *Clone
	var refusal error
	for _, template := range templates {
		clone, err := cloneFrom(p.cluster.Node(template.Node), template.VMRef, p.cluster.Templates[template.VMID], node, spec)
		refusal = cmp.Or(refusal, err)
		if err == nil && (best == nil || best.Migrate && !clone.Migrate) {
			best = clone
		}
	}
	if best == nil {
		return nil, refusal
	}
	_, err := SeedStorage(node, spec.SeedStorage)
	return best, cmp.Or(err, checkBridges(node, spec), p.checkInheritedBridges(node, spec, best))
}

// checkInheritedBridges refuses a node that lacks a bridge which the template's node has. One that
// is listed on neither may only be hidden from the token, which the check of privileges reports.
func (p *planner) checkInheritedBridges(node *observe.Node, spec *manifest.VM, clone *Clone) error {
	inherited := observe.Bridges(clone.Config)
	for i, nic := range spec.NICs {
		if nic.Bridge != "" {
			delete(inherited, "net"+strconv.Itoa(i))
		}
	}
	for _, bridge := range slices.Sorted(maps.Values(inherited)) {
		if len(node.Bridges) > 0 && !slices.Contains(node.Bridges, bridge) && slices.Contains(p.cluster.Node(clone.Template.Node).Bridges, bridge) {
			return shape.Conflictf("nodes", "name other nodes, or another bridge in nics", "%s has no bridge %q, which the template uses", node.Name, bridge)
		}
	}
	return nil
}

func checkBridges(node *observe.Node, spec *manifest.VM) error {
	for _, nic := range spec.NICs {
		if nic.Bridge != "" && len(node.Bridges) > 0 && !slices.Contains(node.Bridges, nic.Bridge) {
			return shape.Conflictf("nics", choices(nic.Bridge, "bridges", slices.Clone(node.Bridges)),
				"%s has no bridge %q, or the token lacks SDN.Use on it", node.Name, nic.Bridge)
		}
	}
	return nil
}

// usable returns a storage that is active on the node and takes the content.
func usable(node *observe.Node, key, name, content string) (pve.Storage, error) {
	var fitting []string
	for _, s := range node.Storages {
		if s.Active && s.Holds(content) {
			fitting = append(fitting, s.Name)
		}
	}
	hint := choices(name, "storages for "+content+" on "+node.Name, fitting)
	switch storage, ok := node.Storage(name); {
	case !ok:
		return storage, shape.Conflictf(key, hint, "storage %q does not exist, or the token has neither Datastore.Audit nor Datastore.AllocateSpace on it", name)
	case !storage.Holds(content):
		return storage, shape.Conflictf(key, hint, "storage %s does not take the content type %s", name, content)
	case storage.Offline:
		return storage, offline(node, name).Fix("bring it back, or name another in %s", key)
	case !storage.Active:
		return storage, shape.Conflictf(key, hint, "storage %s is not available on %s", name, node.Name)
	default:
		return storage, nil
	}
}

func offline(node *observe.Node, storage string) *report.Error {
	return report.Errorf(report.StorageUnreachable, "storage %s is offline on %s", storage, node.Name)
}

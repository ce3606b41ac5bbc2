package plan

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/pve"
)

// onlineNodes returns the named nodes, or without names all, that are online.
func onlineNodes(cluster *observe.Cluster, names []string) ([]*observe.Node, error) {
	var known []string
	for _, node := range cluster.Nodes {
		known = append(known, node.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, report.Conflict("nodes", "the cluster has no node %q", name).
				Fix("%s", choices(name, "nodes", known))
		}
	}
	if len(names) == 0 {
		names = known
	}
	nodes := slices.DeleteFunc(cluster.Online(), func(n *observe.Node) bool { return !slices.Contains(names, n.Name) })
	if len(nodes) == 0 {
		return nil, report.Errorf(report.NodeUnreachable, "no node answers among %s", strings.Join(names, ", ")).
			Fix("bring one back, or name other nodes")
	}
	return nodes, nil
}

// EveryNode is onlineNodes for work that each named node needs, so that none of them may be offline.
func EveryNode(cluster *observe.Cluster, names []string) ([]*observe.Node, error) {
	nodes, err := onlineNodes(cluster, names)
	for _, name := range names {
		if err == nil && !cluster.Node(name).Online {
			return nil, report.Errorf(report.NodeUnreachable, "node %s does not answer", name).
				Fix("bring it back, or name other nodes")
		}
	}
	return nodes, err
}

// usable returns a storage that is active on the node and takes the content.
func usable(node *observe.Node, key, name, content string) (pve.Storage, *report.Error) {
	var fitting []string
	for _, s := range node.Storages {
		if s.Active && s.Holds(content) {
			fitting = append(fitting, s.Name)
		}
	}
	hint := choices(name, "storages for "+content+" on "+node.Name, fitting)
	switch storage, ok := node.Storage(name); {
	case !ok:
		return storage, report.Conflict(key, "storage %q does not exist, "+
			"or the token has neither Datastore.Audit nor Datastore.AllocateSpace on it", name).Fix("%s", hint)
	case !storage.Holds(content):
		return storage, report.Conflict(key, "storage %s does not take the content type %s", name, content).
			Fix("%s", hint)
	case storage.Offline:
		return storage, offline(node, name).Fix("bring it back, or name another in %s", key)
	case !storage.Active:
		return storage, report.Conflict(key, "storage %s is not available on %s", name, node.Name).Fix("%s", hint)
	default:
		return storage, nil
	}
}

func checkBridges(node *observe.Node, spec *manifest.VM) error {
	for _, nic := range spec.NICs {
		if nic.Bridge != "" && len(node.Bridges) > 0 && !slices.Contains(node.Bridges, nic.Bridge) {
			return report.Conflict("nics", "%s has no bridge %q, or the token lacks SDN.Use on it", node.Name,
				nic.Bridge).Fix("%s", choices(nic.Bridge, "bridges", slices.Clone(node.Bridges)))
		}
	}
	return nil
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
	atSource := p.cluster.Node(clone.Template.Node).Bridges
	for _, bridge := range slices.Sorted(maps.Values(inherited)) {
		if len(node.Bridges) > 0 && !slices.Contains(node.Bridges, bridge) && slices.Contains(atSource, bridge) {
			return report.Conflict("nodes", "%s has no bridge %q, which the template uses", node.Name, bridge).
				Fix("name other nodes, or another bridge in nics")
		}
	}
	return nil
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

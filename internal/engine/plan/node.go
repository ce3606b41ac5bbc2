package plan

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/pve"
)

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

func checkBridges(node *observe.Node, spec *manifest.VM) error {
	for _, nic := range spec.NICs {
		if nic.Bridge != "" && len(node.Bridges) > 0 && !slices.Contains(node.Bridges, nic.Bridge) {
			return shape.Conflictf("nics", choices(nic.Bridge, "bridges", slices.Clone(node.Bridges)),
				"%s has no bridge %q, or the token lacks SDN.Use on it", node.Name, nic.Bridge)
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
	for _, bridge := range slices.Sorted(maps.Values(inherited)) {
		if len(node.Bridges) > 0 && !slices.Contains(node.Bridges, bridge) && slices.Contains(p.cluster.Node(clone.Template.Node).Bridges, bridge) {
			return shape.Conflictf("nodes", "name other nodes, or another bridge in nics", "%s has no bridge %q, which the template uses", node.Name, bridge)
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

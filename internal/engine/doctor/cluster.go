package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/pve"
)

func (e *exam) checkVersion(version pve.Version) {
	if version.AtLeast(7, 4) && !version.AtLeast(10, 0) {
		e.add("version", Passed, "", "Proxmox VE %s", version)
	} else {
		e.add("version", Warning, "", "Proxmox VE %s, while seedd knows 7.4, 8 and 9", version)
	}
}

func (e *exam) checkQuorum(ctx context.Context) {
	quorate, err := e.client.Quorate(ctx)
	if pve.KindOf(err) == pve.Forbidden {
		// Too few nodes are enough for up to refuse.
		if index, unread := e.client.Resources(ctx); unread == nil && index.NoQuorum {
			quorate, err = false, nil
		}
	}
	switch {
	case pve.KindOf(err) == pve.Forbidden:
		e.add("quorum", Unknown, "", "asking needs Sys.Audit on /, which is optional")
	case err != nil:
		e.fail("quorum", err)
	case quorate:
		e.add("quorum", Passed, "", "the cluster takes changes")
	default:
		e.add("quorum", Failed, "bring enough nodes back", "the cluster has no quorum, so it takes no changes")
	}
}

func (e *exam) checkNodes(cluster *observe.Cluster) {
	var offline []string
	for _, node := range cluster.Nodes {
		if !node.Online {
			offline = append(offline, node.Name)
		}
	}
	if len(offline) > 0 {
		e.add("nodes", Warning, "", "%s online; no answer from %s", some(onlineNames(cluster)), some(offline))
	} else {
		e.add("nodes", Passed, "", "%s", some(onlineNames(cluster)))
	}
}

func onlineNames(cluster *observe.Cluster) []string {
	var names []string
	for _, node := range cluster.Online() {
		names = append(names, node.Name)
	}
	return names
}

func (e *exam) checkStorages(cluster *observe.Cluster) {
	for _, kind := range []struct{ content, words string }{{"iso", "ISOs"}, {"images", "disks"}} {
		activeOn, shared := map[string][]string{}, map[string]bool{}
		for _, node := range cluster.Online() {
			for _, s := range node.Storages {
				if s.Active && s.Holds(kind.content) {
					activeOn[s.Name], shared[s.Name] = append(activeOn[s.Name], node.Name), s.Shared
				}
			}
		}
		var storages []string
		for _, name := range slices.Sorted(maps.Keys(activeOn)) {
			where := "on each node"
			if len(activeOn[name]) < len(cluster.Online()) {
				where = "on " + some(activeOn[name])
			} else if shared[name] {
				where = "shared"
			}
			storages = append(storages, fmt.Sprintf("%s (%s)", name, where))
		}
		if len(storages) == 0 {
			e.add("storages", Warning, "", "none for %s is visible", kind.words)
		} else {
			e.add("storages", Passed, "", "for %s: %s", kind.words, some(storages))
		}
	}
}

func (e *exam) checkTemplates(cluster *observe.Cluster) {
	var templates []string
	for _, guest := range visibleTemplates(cluster) {
		templates = append(templates, fmt.Sprintf("%s (%d on %s)", guest.Name, guest.VMID, guest.Node))
	}
	switch {
	case len(templates) > 0:
		e.add("templates", Passed, "", "%s", some(templates))
	case canImport(cluster):
		e.add("templates", Passed, "", "none yet; up --image makes one")
	default:
		e.add("templates", Warning, "seedd setup allows images, and with --template an existing one", "none is visible")
	}
}

func canImport(cluster *observe.Cluster) bool {
	return cluster.Version.AtLeast(8, 4) && hasStorage(cluster, func(s pve.Storage) bool { return s.Holds("import") })
}

func visibleTemplates(cluster *observe.Cluster) []observe.Guest {
	return slices.DeleteFunc(cluster.SortedGuests(), func(g observe.Guest) bool { return !g.Template || g.Container })
}

// some lists as many as fit a line or two.
func some(items []string) string {
	const shown = 8
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

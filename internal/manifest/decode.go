package manifest

import (
	"fmt"
	"slices"
	"strings"

	"seedd/internal/report/diag"
)

// decode sets target from a map's keys, and returns where those that are not null stand.
func decode[T any](from value, keys []key[T], target *T) map[string]diag.Position {
	positions := map[string]diag.Position{}
	for name, v := range from.pairs() {
		known := find(keys, name.node.Value)
		switch {
		case known != nil && from.l.NamesOnly && !known.identifies && (!known.orders || !from.l.withOrder):
		case known != nil:
			before := from.l.errors
			known.set(target, v)
			from.l.dataInDoubt = from.l.dataInDoubt || (known.templated && from.l.errors > before)
			if !v.isNull() {
				positions[known.name] = v.at()
			}
		case from.parent == nil && isFreeKey(name.node.Value):
		case !from.l.flooded():
			from.l.fail(name.at(), fmt.Sprintf("unknown key %.40q", name.node.Value),
				from.l.unknownKeyHint(name.node.Value, names(keys)))
		}
	}
	return positions
}

// isFreeKey is true of top-level keys that hold anchors or speak to an editor.
func isFreeKey(name string) bool { return strings.HasPrefix(name, "x-") || name == "$schema" }

// unknownKeyHint guesses what was meant: another tool's word for a key here, a key of another level, or a typo.
func (l *loader) unknownKeyHint(name string, known []string) string {
	synonym := map[string]string{
		"cpu": "cores", "cpus": "cores", "vcpus": "cores", "ram": "memory", "mem": "memory", "disk_size": "disk",
		"hostname": "name", "replicas": "count", "target_node": "nodes", "node_name": "nodes",
		"vm_id": "vmid", "id": "vmid", "network": "nics", "networks": "nics", "depends_on": "after", "username": "user",
		"ciuser": "user", "ssh_authorized_keys": "ssh_keys", "protection": "protect", "variables": "vars",
		"ip": "address", "gw": "gateway", "gateway4": "gateway", "nameservers": "dns", "tag": "vlan",
		"macaddress": "mac",
	}[name]
	switch {
	case slices.Contains(known, synonym):
		return fmt.Sprintf("did you mean %q?", synonym)
	case find(l.vmKeys, name) != nil:
		return "it is a key of a VM: put it in an entry of vms or under defaults, and check its indentation"
	case find(l.nicKeys, name) != nil:
		return "it is a key of a NIC: put it in an entry of nics"
	case find(documentKeys(), name) != nil:
		return "it belongs at the top level: check its indentation"
	case slices.Contains(known, "config"):
		return l.didYouMean(name, known, "other Proxmox options go under config; docs/manifest.md lists the keys")
	}
	return l.didYouMean(name, known, "the keys here are "+strings.Join(known, ", "))
}

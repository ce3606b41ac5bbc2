package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// checkRules finds the faults that lie between keys, and between entries.
func (l *loader) checkRules(doc *document) {
	for _, e := range doc.entries {
		if e.Name != "" && !l.flooded() {
			l.checkEntry(e)
			l.checkUnused(e)
		}
	}
	l.checkIdentities(doc)
	l.checkOrder(doc)
}

func (l *loader) checkEntry(e *entry) {
	if _, given := e.Positions["template"]; !given && !l.Offline {
		l.fail(e.At(""), e.Name+" has no template", "name the Proxmox template to clone, with the template key or --template")
	}
	if e.count != nil && e.instanceID != "" {
		l.fail(e.At("instance_id"), "instance_id cannot go with count: each VM needs its own", "remove it, and seedd derives one for each")
	}
	if e.count != nil && slices.ContainsFunc(e.NICs, func(nic NIC) bool { return nic.MAC != "" }) {
		l.fail(e.At("nics"), "mac cannot go with count: each VM needs its own", "remove it, and seedd derives one for each")
		l.dataInDoubt = true
	}
	if e.VMID+e.size()-1 > lastVMID {
		l.fail(e.At("vmid"), fmt.Sprintf("the group's VMIDs count up beyond %d", lastVMID), "start lower")
	}
	if e.VMID == 0 && e.VMIDRange.Last-e.VMIDRange.First+1 < e.size() {
		l.fail(e.At("vmid_range"), fmt.Sprintf("vmid_range has no room for %d VMs", e.size()), "widen it")
	}
	if e.Clone == Linked && e.Storage != "" {
		l.fail(e.At("storage"), "storage cannot go with clone: linked, whose disks stay beside the template's", "remove storage, or use clone: full")
	}
	if _, taken := e.Config[e.SeedSlot]; taken {
		l.fail(e.At("config"), fmt.Sprintf("config cannot set %s, which is the seed's slot", e.SeedSlot), "move one of them to another slot")
	}
}

// checkUnused warns of keys that feed a generated file, where a fixed file takes its place.
// It is silent about inherited keys that an entry overrides with a file of its own.
func (l *loader) checkUnused(e *entry) {
	check := func(key string, isSet bool, file seedFile) {
		given := e.sources[file]
		if !isSet || given == nil || given.isTemplate || !e.owns(key) && given != e.defaults.sources[file] {
			return
		}
		l.warn(e.At(key), fmt.Sprintf("%s does not reach the guest, because %s is given", key, seedKeys[file]),
			"put it in that file, or make the file a template that reads it")
	}
	check("user", e.user != "", userData)
	check("ssh_keys", len(e.sshKeys) > 0, userData)
	check("instance_id", e.instanceID != "", metaData)
}

// checkIdentities refuses a VMID or a MAC that two VMs would share. Addresses are left to the linter, which also
// sees those in the user's own network-config.
func (l *loader) checkIdentities(doc *document) {
	type identity struct{ what, value string }
	owners := map[identity]string{}
	for _, e := range doc.entries {
		reported := map[string]bool{}
		claim := func(vm VM, key string, id identity) {
			if owner, taken := owners[id]; taken && !reported[id.what] && !l.dataInDoubt {
				reported[id.what] = true
				l.fail(vm.At(key), fmt.Sprintf("%s has the %s %s, and so does %s", vm.Name, id.what, id.value, owner), "give each its own")
			}
			owners[id] = vm.Name
		}
		for _, vm := range e.members {
			if vm.VMID != 0 {
				claim(vm, "vmid", identity{what: "VMID", value: fmt.Sprint(vm.VMID)})
			}
			for _, nic := range vm.NICs {
				claim(vm, "nics", identity{what: "MAC", value: nic.MAC})
				l.checkGateways(vm, nic)
			}
		}
	}
}

func (l *loader) checkGateways(vm VM, nic NIC) {
	for _, subnet := range nic.Addresses {
		if address := subnet.Addr(); address == nic.Gateway || address == nic.Gateway6 {
			l.fail(vm.At("nics"), fmt.Sprintf("%s has the address of its own gateway, %s", vm.Name, address), "choose another address")
		}
	}
}

// checkOrder refuses an after that names no group, or that closes a cycle.
func (l *loader) checkOrder(doc *document) {
	groups := map[string]*entry{}
	for _, e := range doc.entries {
		groups[e.Name] = e
	}
	var path []string
	onPath, done, unknown := map[*entry]bool{}, map[*entry]bool{}, map[string]bool{}
	var visit func(*entry)
	visit = func(e *entry) {
		path, onPath[e] = append(path, e.Name), true
		for _, name := range e.After {
			switch next := groups[name]; {
			case l.flooded(), done[next]:
			case next == nil && !unknown[name]:
				unknown[name] = true
				l.fail(e.At("after"), fmt.Sprintf("after names %q, which is not an entry of vms", name),
					l.didYouMean(name, slices.Sorted(maps.Keys(groups)), "name a whole entry, not one VM of a group"))
			case next == nil:
			case onPath[next]:
				cycle := append(slices.Clone(path[slices.Index(path, name):]), name)
				l.fail(e.At("after"), fmt.Sprintf("after forms a cycle: %.500s", strings.Join(cycle, " after ")), "remove one of these")
			default:
				visit(next)
			}
		}
		path, onPath[e], done[e] = path[:len(path)-1], false, true
	}
	for _, e := range doc.entries {
		if !done[e] {
			visit(e)
		}
	}
}

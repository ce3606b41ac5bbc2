package manifest

import (
	"fmt"
	"slices"
)

// checkRules finds the faults that lie between keys, and between entries.
func (l *loader) checkRules(doc *document) {
	for _, e := range doc.allEntries() {
		if e.Name != "" && !l.flooded() {
			l.checkEntry(e)
		}
	}
	l.checkExclusive(doc)
	l.checkRolls(doc)
}

func (l *loader) checkEntry(e *entry) {
	if e.baseFrom == nil && !l.Offline {
		l.fail(e.At(""), e.Name+" has no template",
			"name the Proxmox template to clone, with the template key or --template; or an image, such as debian-13")
	}
	if e.count != nil && e.group == nil && e.instanceID != "" {
		l.fail(e.At("instance_id"), "instance_id cannot go with count: each VM needs its own",
			"remove it, and seedd derives one for each")
	}
	hasMAC := func(nic NIC) bool { return nic.MAC != "" }
	if e.count != nil && e.group == nil && slices.ContainsFunc(e.NICs, hasMAC) {
		l.fail(e.At("nics"), "mac cannot go with count: each VM needs its own",
			"remove it, and seedd derives one for each")
		l.dataInDoubt = true
	}
	const longestFQDN = 253
	if n := len(e.members); n > 0 && len(e.members[n-1].Name+"."+e.Domain) > longestFQDN {
		l.fail(e.At("domain"), fmt.Sprintf("name and domain are longer than %d characters together", longestFQDN),
			"shorten one of them")
	}
	if e.group == nil && e.VMID+e.size()-1 > lastVMID {
		l.fail(e.At("vmid"), fmt.Sprintf("the group's VMIDs count up beyond %d", lastVMID), "start lower")
	}
	if e.VMID == 0 && e.VMIDRange.Size() < len(e.members) {
		l.fail(e.At("vmid_range"), fmt.Sprintf("vmid_range has no room for %d VMs", e.size()), "widen it")
	}
	if e.Clone == Linked && e.Storage != "" && e.Image == nil {
		l.fail(e.At("storage"), "storage cannot go with clone: linked, whose disks stay beside the template's",
			"remove storage, or use clone: full")
	}
	for _, vm := range e.members {
		for _, nic := range vm.NICs {
			l.checkGateways(vm, nic)
		}
	}
	if _, taken := e.Config[e.SeedSlot]; taken {
		l.fail(e.At("config"), fmt.Sprintf("config cannot set %s, which is the seed's slot", e.SeedSlot),
			"move one of them to another slot")
	}
}

func (l *loader) checkGateways(vm VM, nic NIC) {
	for _, subnet := range nic.Addresses {
		if address := subnet.Addr(); address == nic.Gateway || address == nic.Gateway6 {
			l.fail(vm.At("nics"), fmt.Sprintf("%s has the address of its own gateway, %s", vm.Name, address),
				"choose another address")
		}
	}
}

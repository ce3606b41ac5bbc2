package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// exclusive is something that only one VM can have. IP addresses are left to the linter, which also sees those in
// the user's own network-config.
type exclusive struct{ what, id string }

const (
	aVolume    = "volume"
	aHostDisk  = "host disk"
	aHostCard  = "host device"
	ownVolumes = "to give each VM a new disk, write STORAGE:SIZE, such as local-lvm:32"
)

// checkExclusive refuses what two VMs would share and cannot.
func (l *loader) checkExclusive(doc *document) {
	holders := map[exclusive][]*VM{}
	for _, e := range doc.entries {
		reported := map[string]bool{}
		claim := func(vm *VM, key string, thing exclusive) {
			if reported[thing.what] || l.flooded() || (l.dataInDoubt && key != "config") {
				return
			}
			others := holders[thing]
			if i := slices.IndexFunc(others, func(other *VM) bool { return thing.clashes(e, vm, other) }); i >= 0 {
				reported[thing.what] = true
				l.reportShared(thing, key, vm, others[i])
			} else if len(others) < maxItems {
				holders[thing] = append(others, vm)
			}
		}
		inConfig := exclusiveOptions(e.Config)
		for i := range e.members {
			vm := &e.members[i]
			if vm.VMID != 0 {
				claim(vm, "vmid", exclusive{"VMID", strconv.Itoa(vm.VMID)})
			}
			for _, nic := range vm.NICs {
				claim(vm, "nics", exclusive{"MAC", nic.MAC})
			}
			things := inConfig
			if e.variants[i+1] != nil {
				things = exclusiveOptions(vm.Config)
			}
			for _, thing := range things {
				claim(vm, "config", thing)
			}
		}
	}
}

// clashes reports whether vm, of the entry e, would get the very thing that other has. Each node has its own devices.
func (x exclusive) clashes(e *entry, vm, other *VM) bool {
	apart := len(vm.Nodes) > 0 && len(other.Nodes) > 0 &&
		!slices.ContainsFunc(vm.Nodes, func(node string) bool { return slices.Contains(other.Nodes, node) })
	switch x.what {
	case aHostDisk:
		return !apart
	case aHostCard:
		spread := vm.Group == other.Group && e.size() <= len(vm.Nodes)
		return !apart && !spread && vm != other && vm.Start && other.Start
	}
	return true
}

func (l *loader) reportShared(thing exclusive, key string, vm, other *VM) {
	message := fmt.Sprintf("%s has the %s %.200s, and so does %s", vm.Name, thing.what, thing.id, other.Name)
	if vm == other {
		message = fmt.Sprintf("%s has the %s %.200s twice", vm.Name, thing.what, thing.id)
	}
	switch thing.what {
	case aVolume:
		l.fail(vm.At(key), message, "two writers ruin a disk: "+ownVolumes)
	case aHostDisk:
		l.fail(vm.At(key), message, "two writers ruin a disk: keep the VMs apart with nodes, or, "+ownVolumes)
	case aHostCard: // no data is at stake, and the VMs may land on different nodes
		l.warn(vm.At(key), message, "on one node only one VM can use it: keep them apart with nodes, or use a mapping")
	default:
		l.fail(vm.At(key), message, "give each its own")
	}
}

// exclusiveOptions returns what raw Proxmox options take for one VM alone.
func exclusiveOptions(config map[string]string) (things []exclusive) {
	for _, name := range slices.Sorted(maps.Keys(config)) {
		p := properties(config[name])
		var thing exclusive
		switch strings.TrimRight(name, "0123456789") {
		case "ide", "sata", "scsi", "virtio", "efidisk", "tpmstate", "unused", "vmstate":
			thing = exclusiveDisk(p)
		case "smbios":
			thing = exclusive{"SMBIOS UUID", strings.ToLower(p["uuid"])}
		case "vmgenid":
			if len(p[""]) > 1 { // 1 makes one, and 0 none
				thing = exclusive{"generation id", strings.ToLower(p[""])}
			}
		case "hostpci", "usb", "serial", "parallel":
			if host := cmp.Or(p["host"], p[""]); host != "spice" && host != "socket" && p["mdev"] == "" {
				thing = exclusive{aHostCard, strings.TrimPrefix(host, "0000:")}
			}
		}
		if thing.id != "" {
			things = append(things, thing)
		}
	}
	return things
}

// exclusiveDisk leaves out what is only read, and what Proxmox is to allocate.
func exclusiveDisk(p map[string]string) exclusive {
	volume := cmp.Or(p["file"], p["volume"], p[""])
	_, name, _ := strings.Cut(volume, ":")
	readOnly, _ := truth(p["ro"])
	switch {
	case p["media"] == "cdrom", readOnly, p["ro"] == "1":
	case strings.HasPrefix(volume, "/"):
		return exclusive{aHostDisk, path.Clean(volume)}
	case strings.Trim(name, "0123456789.") != "" && !strings.HasPrefix(name, "iso/"):
		return exclusive{aVolume, volume}
	}
	return exclusive{}
}

// properties splits one of Proxmox's property strings. The value without a key is under "".
func properties(option string) map[string]string {
	found := map[string]string{}
	for property := range strings.SplitSeq(option, ",") {
		key, value, hasKey := strings.Cut(strings.TrimSpace(property), "=")
		if !hasKey {
			key, value = "", key
		}
		found[key] = cmp.Or(value, found[key])
	}
	return found
}

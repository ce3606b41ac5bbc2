package pvesim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// option is one key of a VM's config.
type option struct {
	check rule
	// privileges, any of which allows a change. None means root alone, unless byValue is set.
	privileges []string
	byValue    bool // the value decides which privilege is needed
	numeric    bool // read back as a JSON number
	immediate  bool // takes effect on a running VM, whatever its hotplug setting
	since      Version
}

var vmOptions = sync.OnceValue(func() map[string]option {
	all := map[string]option{}
	add := func(base option, numbers, texts rules) {
		for key, check := range numbers {
			all[key] = option{
				check: check, privileges: base.privileges, byValue: base.byValue, immediate: base.immediate,
				numeric: true,
			}
		}
		for key, check := range texts {
			base.check = check
			all[key] = base
		}
	}
	needs := func(anyOf ...string) option { return option{privileges: anyOf} }
	add(needs("VM.Config.CPU"),
		rules{
			"cores": atLeast(1), "sockets": atLeast(1), "smp": atLeast(1), "vcpus": atLeast(1), "numa": boolean,
			"cpuunits": between(1, 262144),
		},
		numbered(rules{"cpu": anyText, "cpulimit": decimal}, "numa", 8, anyText))
	add(needs("VM.Config.Memory"), rules{"balloon": atLeast(0), "shares": between(0, 50000), "allow-ksm": boolean},
		rules{"memory": properties("current", rules{"current": atLeast(16)})})
	add(needs("VM.Config.HWType"), rules{"acpi": boolean, "kvm": boolean, "tablet": boolean}, rules{
		"hotplug": anyText, "machine": anyText, "smbios1": maxLength(512), "vga": anyText, "watchdog": anyText,
		"audio0": anyText, "rng0": anyText,
		"scsihw": oneOf("lsi", "lsi53c810", "virtio-scsi-pci", "virtio-scsi-single", "megasas", "pvscsi"),
	})
	add(needs("VM.Config.Options"), rules{"autostart": boolean, "localtime": boolean, "reboot": boolean, "tdf": boolean,
		"template": boolean}, rules{
		"agent": anyText, "bios": oneOf("seabios", "ovmf"), "keyboard": anyText, "startdate": anyText,
		"ostype": oneOf("other", "wxp", "w2k", "w2k3", "w2k8", "wvista", "win7", "win8", "win10", "win11", "l24", "l26",
			"solaris"),
	})
	add(option{privileges: []string{"VM.Config.Options"}, immediate: true},
		rules{"onboot": boolean, "protection": boolean, "migrate_speed": atLeast(0), "migrate_downtime": decimal},
		rules{"name": dnsName, "description": maxLength(8192), "startup": anyText})
	add(option{privileges: []string{"VM.Config.Cloudinit", "VM.Config.Network"}, immediate: true},
		rules{"ciupgrade": boolean}, numbered(rules{
			"cicustom": anyText, "cipassword": anyText, "citype": oneOf("configdrive2", "nocloud", "opennebula"),
			"ciuser":     anyText,
			"nameserver": anyText, "searchdomain": anyText,
			"sshkeys": format(`[-%a-zA-Z0-9_.!~*'()]*`, "invalid urlencoded string: %s"),
		}, "ipconfig", 32, anyText))
	add(needs("VM.PowerMgmt"), rules{"freeze": boolean}, nil)
	add(needs("VM.Config.Disk"), nil,
		rules{"boot": properties("legacy", rules{"legacy": matching("[acdn]{1,4}"), "order": anyText}),
			"bootdisk": matching(`(ide|sata|scsi|virtio)\d+`), "vmstatestorage": storageID})
	add(needs("VM.Config.Network"), nil, numbered(rules{}, "net", 32, nicRule()))
	add(option{byValue: true, immediate: true}, nil, rules{"tags": tagList})
	add(option{byValue: true}, nil, deviceRules())
	add(option{}, rules{"keephugepages": boolean}, numbered(rules{
		"affinity": anyText, "arch": oneOf("x86_64", "aarch64"), "args": anyText, "hookscript": anyText,
		"hugepages": oneOf("any", "2", "1024"),
		"ivshmem":   anyText, "vmgenid": anyText, "spice_enhancements": anyText,
		"lock": oneOf("backup", "clone", "create", "migrate", "rollback", "snapshot", "snapshot-delete", "suspending",
			"suspended"),
	}, "parallel", 3, anyText))
	for key, o := range all {
		o.since = map[string]Version{"ciupgrade": V8, "virtiofs": V8, "allow-ksm": V9}[family(key)]
		all[key] = o
	}
	return all
})

func numbered(into rules, prefix string, count int, check rule) rules {
	for i := range count {
		into[prefix+strconv.Itoa(i)] = check
	}
	return into
}

func deviceRules() rules {
	drive := rules{"file": anyText, "volume": anyText, "media": oneOf("cdrom", "disk"),
		"discard": oneOf("ignore", "on"),
		"size":    format(`\d+(\.\d+)?[KMGT]?`, "value does not look like a valid disk size: %s")}
	for key := range strings.FieldsSeq(driveFlags) {
		drive[key] = func(v string) string { return boolean(spellFlag(v)) }
	}
	for key := range strings.FieldsSeq(`aio bps bps_rd bps_wr cache efitype format iops iops_max iops_rd iops_rd_max
		iops_wr iops_wr_max mbps mbps_max mbps_rd mbps_rd_max mbps_wr mbps_wr_max model ms-cert product queues
		import-from rerror serial vendor version werror wwn`) {
		drive[key] = anyText
	}
	all := numbered(rules{}, "unused", 256, anyText)
	for _, slot := range append(driveSlots(), "cdrom") {
		all[slot] = properties("file", drive)
	}
	numbered(all, "serial", 4, matching(`/dev/[^,]+|socket`))
	numbered(all, "usb", 14, anyText)
	numbered(all, "virtiofs", 10, anyText)
	return numbered(all, "hostpci", 16, anyText)
}

var driveSlots = sync.OnceValue(func() []string {
	var slots []string
	for _, bus := range []struct {
		name  string
		slots int
	}{{"ide", 4}, {"scsi", 31}, {"virtio", 16}, {"sata", 6}, {"efidisk", 1}, {"tpmstate", 1}} {
		for i := range bus.slots {
			slots = append(slots, bus.name+strconv.Itoa(i))
		}
	}
	return slices.Clip(slots)
})

// family is a key without its number.
func family(key string) string { return strings.TrimRight(key, "0123456789") }

func isDriveSlot(key string) bool {
	return family(key) != key &&
		slices.Contains([]string{"ide", "scsi", "virtio", "sata", "efidisk", "tpmstate"}, family(key))
}

func nicModels() []string {
	return []string{"e1000", "e1000-82540em", "e1000-82544gc", "e1000-82545em", "e1000e", "i82551", "i82557b",
		"i82559er",
		"ne2k_isa", "ne2k_pci", "pcnet", "rtl8139", "virtio", "vmxnet3"}
}

func nicRule() rule {
	mac := format(`(?i)[0-9a-f][02468ace](:[0-9a-f]{2}){5}`, "value does not look like a valid unicast MAC address")
	keys := rules{"model": oneOf(nicModels()...), "macaddr": mac, "bridge": matching(`[-_.\w]+`),
		"tag": between(1, 4094),
		"mtu": between(1, 65520), "firewall": boolean, "link_down": boolean,
		"queues": between(0, 64), "rate": decimal, "trunks": anyText}
	for _, model := range nicModels() {
		keys[model] = mac
	}
	check := properties("model", keys)
	return func(v string) string {
		if complaint := check(v); complaint != "" || parseNIC(v)["model"] != "" {
			return complaint
		}
		return invalidFormat("format error\nmodel: property is missing and it is not optional")
	}
}

// properties checks a list such as "a,b=1", whose value without a key belongs to the default key.
func properties(defaultKey string, keys rules) rule {
	return func(v string) string {
		seen := map[string]bool{}
		for part := range strings.SplitSeq(v, ",") {
			key, value, keyed := strings.Cut(part, "=")
			if !keyed {
				key, value = defaultKey, part
			}
			switch check := keys[key]; {
			case part == "":
				continue
			case value == "":
				return invalidFormat("missing key in comma-separated list property")
			case seen[key]:
				return invalidFormat("duplicate key in comma-separated list property: %s", key)
			case check == nil:
				return invalidFormat("format error\n%s: property is not defined in schema "+
					"and the schema does not allow additional properties", key)
			case check(value) != "":
				return invalidFormat("format error\n%s: %s", key, check(value))
			}
			seen[key] = true
		}
		return ""
	}
}

// propertyList is a parsed list such as "a,b=1".
type propertyList map[string]string

func parseProperties(defaultKey, text string) propertyList {
	list := propertyList{}
	for part := range strings.SplitSeq(text, ",") {
		if key, value, keyed := strings.Cut(part, "="); keyed {
			list[key] = value
		} else if part != "" {
			list[defaultKey] = part
		}
	}
	return list
}

// after writes the properties in Proxmox's order behind a first one, leaving out those that it stands for.
func (l propertyList) after(first string, skip ...string) string {
	parts := []string{first}
	for _, key := range slices.Sorted(maps.Keys(l)) {
		if !slices.Contains(skip, key) {
			parts = append(parts, key+"="+l[key])
		}
	}
	return strings.Join(parts, ",")
}

func parseNIC(text string) propertyList {
	nic := parseProperties("model", text)
	for _, model := range nicModels() {
		if mac, ok := nic[model]; ok {
			nic["model"], nic["macaddr"] = model, mac
			delete(nic, model)
		}
	}
	return nic
}

// formatNIC makes up a MAC if the NIC has none.
func (w *world) formatNIC(nic propertyList) string {
	mac := nic["macaddr"]
	if mac == "" {
		n := w.ids.Uint32()
		mac = fmt.Sprintf("BC:24:11:%02X:%02X:%02X", byte(n>>16), byte(n>>8), byte(n))
	}
	return nic.after(nic["model"]+"="+mac, "model", "macaddr")
}

package manifest

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
)

func configSchema() schema {
	return schema{
		Type:                 []string{"object"},
		PropertyNames:        &schema{Pattern: optionFormat.pattern},
		AdditionalProperties: schema{Type: []string{"string", "number", "boolean", "null"}},
	}
}

// setConfig merges raw Proxmox options over the inherited ones.
func setConfig(e *entry, v value) {
	switch {
	case v.isNull():
		e.Config = nil
	case v.l.ForbidConfig:
		v.fail("remove it, or use an API token that is not scoped", "is not allowed here")
	case !v.isMap():
	case len(v.node.Content) > 2*maxItems:
		v.fail("", "has more than %d options", maxItems)
	default:
		merged := map[string]string{}
		maps.Copy(merged, e.Config)
		for name, option := range v.pairs() {
			if delete(merged, option.key); !option.isNull() && allowedOption(name) {
				merged[option.key] = optionValue(option)
			}
		}
		e.Config = merged
	}
}

func allowedOption(name value) bool {
	name.key = "a key of config"
	option := matching(optionFormat).read(name)
	var hint string
	switch family := strings.TrimRight(option, "0123456789"); family {
	case "name", "cores", "memory", "tags", "description", "template", "vmid", "pool", "storage":
		hint = "use the VM's own key " + option
	case "node":
		hint = "use the VM's own key nodes"
	case "protection":
		hint = "use the VM's own key protect"
	case "net", "ipconfig", "nameserver", "searchdomain":
		hint = "use nics"
	case "ciuser", "cipassword", "sshkeys", "cicustom", "citype", "ciupgrade":
		hint = "the seed takes the place of Proxmox's cloud-init drive: use user, ssh_keys or user_data"
	case "delete", "revert", "digest", "lock", "skiplock", "force", "background_delay":
		hint = "remove it: it steers the call that writes the config"
	default:
		return option != ""
	}
	name.l.fail(name.at(), "config cannot set "+option, hint)
	return false
}

func optionValue(v value) string {
	const longest = 8192
	option := v.key
	v.key = "config's " + option
	text, ok := v.text()
	switch {
	case !ok:
	case text == "":
		v.fail("give it a value, or null to drop an inherited one", "is empty")
	case len(text) > longest:
		v.fail("shorten it", "is longer than %d bytes", longest)
	case isCloudInitDrive(text):
		v.fail("remove it: a guest must see one seed only", "is a cloud-init drive")
	default:
		checkFreeText(v, text, "")
	}
	checkAmount(v, option, text)
	// Proxmox writes its booleans 1 and 0. The keyboard "no" is Norwegian.
	if is, isBoolean := truth(text); isBoolean && option != "keyboard" {
		if is {
			return "1"
		}
		return "0"
	}
	return text
}

// checkAmount warns of an amount that is written as a switch. Proxmox takes it, as the amount 1.
func checkAmount(v value, option, text string) {
	const leastMemory = 16
	on, _ := truth(text)
	size, err := strconv.Atoi(text)
	switch option {
	case "balloon":
		if on || (err == nil && 0 < size && size < leastMemory) {
			v.l.warn(v.at(), fmt.Sprintf("config's balloon is a size, so this lets the VM's memory shrink to %d MiB",
				max(size, 1)), "give the least memory in MiB, or 0 for no balloon; without the option, the VM has one")
		}
	case "shares", "cpulimit", "cpuunits", "vcpus", "sockets", "smp", "migrate_speed", "migrate_downtime":
		if on {
			v.l.warn(v.at(), v.key+" is an amount and no switch, so this sets it to 1", "give a number")
		}
	}
}

func isCloudInitDrive(text string) bool {
	for property := range strings.SplitSeq(text, ",") {
		if strings.HasSuffix(property, ":cloudinit") {
			return true
		}
	}
	return false
}

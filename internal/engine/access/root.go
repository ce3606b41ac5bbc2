package access

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"seedd/internal/engine/plan"
	"seedd/internal/report"
	"seedd/pve"
)

// root has rights that no grant gives, not even to a token of its own.
const root = "root@pam"

// rootOnly returns what the step asks for that only root may do.
func rootOnly(step *plan.Step, version pve.Version) (conflicts []*report.Error) {
	config, set := before(step), step.Target().Diff.Main.Set
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if step.Creation() != nil && version.AtLeast(8, 0) && unmapped(key, config[key]) {
			conflicts = append(conflicts, report.Conflict("template",
				"only %s may clone template %s, whose %s is a host's device: no token can",
				root, step.Spec.Template, key).
				Fix("give the template a resource mapping in its place (Datacenter, Resource Mappings)"))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(set)) {
		fix := "set it on the template, whose clones inherit it"
		switch {
		case unmapped(key, set[key]):
			fix = "name a resource mapping in its place, as in mapping=NAME (from Proxmox VE 8)"
		case hostPath(key, set[key]):
			fix = "name a volume of a storage in its place, or add it as root afterwards"
		case !rootOption(key, set[key]):
			continue
		}
		conflicts = append(conflicts,
			report.Conflict("config", "only %s may set %s to this: no token can", root, key).Fix("%s", fix))
	}
	return conflicts
}

// unmapped reports whether the option passes a host's device through by its address.
func unmapped(key, value string) bool {
	p := pve.ParseProperties(value)
	host := cmp.Or(p.Get("host"), p.Get(""))
	return host != "" && (pve.Bus(key) == "hostpci" || (pve.Bus(key) == "usb" && !strings.EqualFold(host, "spice")))
}

func hostPath(key, value string) bool {
	drive, _ := pve.ParseDrive(key, value)
	return strings.HasPrefix(drive.Volume, "/") || strings.HasPrefix(pve.ParseProperties(value).Get("import-from"), "/")
}

// rootOption knows the options that no privilege covers. Those of later releases are left to Proxmox.
func rootOption(key, value string) bool {
	switch pve.Bus(key) {
	case "parallel":
		return true
	case "serial":
		return value != "socket"
	case "hostpci":
		return pve.ParseProperties(value).Get("romfile") != ""
	}
	return slices.Contains([]string{
		"affinity", "amd-sev", "arch", "args", "hookscript", "hugepages", "intel-tdx", "ivshmem", "keephugepages",
		"lock", "spice_enhancements", "vmgenid",
	}, key)
}

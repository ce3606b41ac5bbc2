package plan

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"seedd/internal/manifest"
	"seedd/pve"
)

// warnOfGuest says what a clone's guest will not take from its seed.
func (p *planner) warnOfGuest(spec *manifest.VM) {
	found, _ := p.findTemplates(spec)
	for _, template := range found {
		option := func(key string) string { return cmp.Or(spec.Config[key], p.cluster.Templates[template.VMID][key]) }
		clones := "clones of " + spec.Template
		if (spec.SeedSlot == "ide1" || spec.SeedSlot == "ide3") && strings.Contains(option("machine"), "q35") &&
			!p.cluster.Version.AtLeast(8, 1) {
			p.warn(clones + " are q35 machines, which before Proxmox VE 8.1 do not start with a disc on " +
				spec.SeedSlot + ": set seed_slot to ide0, ide2 or a SCSI slot")
		}
		if seedsBySerial(option("smbios1")) {
			p.warn(clones + " have an SMBIOS serial that gives cloud-init a name, an id or another seed, " +
				"which it prefers to their own: remove the serial from smbios1")
		}
		if strings.HasPrefix(option("ostype"), "w") {
			p.warnOfWindows(spec)
		}
	}
}

// seedsBySerial reports a serial such as ds=nocloud;h=NAME. A bare ds=nocloud only picks the data source.
func seedsBySerial(smbios string) bool {
	properties := pve.ParseProperties(smbios)
	serial := properties.Get("serial")
	if decoded, err := base64.StdEncoding.DecodeString(serial); err == nil && properties.Get("base64") != "" {
		serial = string(decoded)
	}
	_, settings, _ := strings.Cut(serial, "ds=nocloud")
	return strings.Contains(settings, "=")
}

// warnOfWindows knows cloudbase-init, which reads the seed there.
func (p *planner) warnOfWindows(spec *manifest.VM) {
	const longestName = 15
	if spec.User != "" {
		p.warn("clones of " + spec.Template + " run Windows, where user has no effect: cloudbase-init gives ssh_keys " +
			"to the user that its own configuration names, and makes others from users in user-data")
	}
	if len(spec.Name) > longestName {
		short := spec.Name[:longestName]
		warning := func(outcome string) string {
			return "Windows cuts names to 15 characters, so " + outcome + " called " + short + ": choose a shorter name"
		}
		clashes := func(other *Step) bool { return other.Name != spec.Name && strings.HasPrefix(other.Name, short) }
		if i := slices.IndexFunc(p.Steps, clashes); i < 0 {
			p.warn(warning("the guest of " + spec.Name + " is"))
		} else {
			first := p.Steps[i].Name
			p.Warnings = slices.DeleteFunc(p.Warnings, func(w string) bool {
				return w == warning("the guest of "+first+" is")
			})
			p.warn(warning("the guests of " + first + " and others are all"))
		}
	}
	both := func(nic manifest.NIC) bool { return nic.Gateway.IsValid() && nic.Gateway6.IsValid() }
	if bytes.Contains(spec.Files.NetworkConfig, []byte("gateway6:")) && slices.ContainsFunc(spec.NICs, both) {
		p.warn("clones of " + spec.Template + " run Windows, where cloudbase-init takes only gateway6 from a NIC " +
			"with both gateways: leave gateway6 out, or give a network_config of version 1")
	}
}

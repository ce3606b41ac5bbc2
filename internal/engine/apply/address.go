package apply

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"seedd/internal/manifest"
	"seedd/internal/report"
)

// lackingAddress names what the guest is still waited for, or returns "". A router's advertisement can come before
// DHCP does, so an address counts only in a family that a NIC asks for, and IPv4 goes first.
func lackingAddress(nics []manifest.NIC, got []string) string {
	is6 := func(address string) bool { return strings.Contains(address, ":") }
	asks4 := slices.ContainsFunc(nics, func(nic manifest.NIC) bool {
		return nic.DHCP || slices.ContainsFunc(nic.Addresses, func(p netip.Prefix) bool { return p.Addr().Is4() })
	})
	switch {
	case len(got) == 0:
		return "address"
	case asks4 && !slices.ContainsFunc(got, func(address string) bool { return !is6(address) }):
		return "IPv4 address"
	case !asks4 && len(staticAddresses(nics)) > 0 && !slices.ContainsFunc(got, is6):
		return "IPv6 address"
	}
	return ""
}

// strayAddresses warns of a guest that has addresses, and none of those that its seed gives it.
func strayAddresses(nics []manifest.NIC, got []string) string {
	static := staticAddresses(nics)
	given := func(address string) bool { return slices.Contains(static, address) }
	leases := func(nic manifest.NIC) bool { return nic.DHCP }
	if len(static) == 0 || slices.ContainsFunc(got, given) || slices.ContainsFunc(nics, leases) {
		return ""
	}
	return "its guest has " + strings.Join(got, ", ") + " in place of " + strings.Join(static, ", ") +
		", so it may not have read its seed"
}

func staticAddresses(nics []manifest.NIC) []string { return manifest.VM{NICs: nics}.StaticAddresses() }

// flagSharedAddresses catches clones that kept their template's machine id, and so got one DHCP lease.
func flagSharedAddresses(rows []report.VM) {
	holders := map[string][]string{}
	for _, row := range rows {
		for _, address := range row.Addresses {
			holders[address] = append(holders[address], row.Name)
		}
	}
	for i, row := range rows {
		for _, address := range row.Addresses {
			if names := holders[address]; len(names) > 1 {
				rows[i].Warnings = append(rows[i].Warnings, fmt.Sprintf(
					"%s all have the address %s: if it came from DHCP, empty /etc/machine-id in the template",
					strings.Join(names[:min(len(names), 5)], ", "), address))
			}
		}
	}
}

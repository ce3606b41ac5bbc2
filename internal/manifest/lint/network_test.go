package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"seedd/internal/manifest/lint"
)

const (
	v1Link   = "version: 1\nconfig:\n- type: physical\n  name: eth0\n"
	v2Device = "version: 2\nethernets:\n  eth0:\n"
)

func TestTheShapeOfANetworkConfigIsChecked(t *testing.T) {
	examples{
		"":                                 "",
		"config: disabled\n":               "",
		"network: {config: disabled}\n":    "",
		"ethernets: {}\n":                  "1 error: no version",
		"version: '2'\n":                   "1 error: without quotes",
		"version: 3\n":                     "1 error: 1 or 2",
		"version: 1\n":                     "1 error: has no config",
		"version: 2\nethernet: {}\n":       `2 error: did you mean "ethernets"?`,
		"version: 2\nethernets: [eth0]":    "2 error: must be a map",
		"version: 2\nvlans: {a: {id: 5}}":  "2 error: has no link",
		"version: 1\nconfig:\n- name: a":   "3 error: has no type",
		"version: 1\nconfig:\n- type: eth": "3 error: no such type",

		"network:\n  version: 2\n  ethernets:\n    eth0: {dhcp4: yes}\n":          "",
		"network:\n  version: 2\n  ethernets:\n    eth0: {addresses: [a]}\n":      "4 error: not a valid address",
		"network:\n  version: 1\n  config:\n  - {type: physical, name: eth0}\n":   "",
		"network:\n  version: 1\n  config:\n  - {type: nameserver, address: a}\n": "4 warning: name server",
	}.run(t, lint.NetworkConfig, "")
}

func TestVersion2DevicesAreChecked(t *testing.T) {
	examples{
		"addresses: [192.0.2.10/24, 2001:db8::10/64, {192.0.2.11/24: {label: a}}]":      "",
		"routes: [{to: 0.0.0.0/0, via: 192.0.2.1}, {to: 198.51.100.0/24, scope: link}]": "",
		"addresses: [192.0.2.300/24]": "4 error: not a valid address",
		"addresses: [192.0.2.10/33]":  "4 error: not a valid address",
		"addresses: [192.0.2.10]":     "4 error: no prefix length",
		"addresses: 192.0.2.10/24":    "4 error: must be a list",

		"adresses: [192.0.2.10/24]": `4 error: did you mean "addresses"?`,

		"future-option: 1":                            "4 warning: unknown",
		"gateway4: 192.0.2.1/24":                      "4 error: not an IP address",
		"gateway6: 2001:0:0:0:0:0:0:1":                "4 error: as a number",
		"routes: [{to: anywhere, via: 192.0.2.1}]":    "4 error: not a network",
		"nameservers: [192.0.2.1]":                    "4 error: must be a map",
		"nameservers: {addresses: [dns.example.org]}": "4 error: not an IP address",
		"dhcp4: 'false'":                              "4 warning: take it for true",
		"mtu: 1e3":                                    "4 warning: must be a number",
		"match: {macaddress: 52:54:00:12:34:56}":      "4 error: gets no network",
		"match: {macaddress: '52:54:00:12:34'}":       "4 error: not a MAC address",
		"macaddress: 52:54:00:00:00:01":               "4 error: quote it",
		"macaddress: 52:54:00:12:34:60":               "",
		"macaddress: 02:54:00:12:34:56":               "",
	}.run(t, lint.NetworkConfig, v2Device+"    ")
}

func TestVersion1LinksAreChecked(t *testing.T) {
	examples{
		"subnets: [{type: static, address: 192.0.2.10, netmask: 255.255.255.0, gateway: 192.0.2.1}]": "",
		"subnets: [{type: static, address: 192.0.2.10/255.255.255.0}, {type: dhcp6}]":                "",

		"subnets: [{type: static, address: 192.0.2.10, netmask: 255.0.255.0}]": "5 error: not a netmask",

		"subnets: [{type: static, address: 192.0.2}]": "5 error: not a valid address",
		"subnets: [{type: static}]":                   "5 error: has no address",
		"subnets: [{type: dhpc}]":                     "5 warning: no such type",
		"subnets: {type: dhcp}":                       "5 error: must be a list",
		"mac_address: 52:54:00:12:34:56":              "5 error: gets no network",
	}.run(t, lint.NetworkConfig, v1Link+"  ")
}

func networked(name, config string, macs ...string) lint.VM {
	return lint.VM{Name: name, MACs: macs, Files: []lint.File{file(lint.NetworkConfig, config)}}
}

func byMAC(mac, address string) string {
	return fmt.Sprintf("  nic%s:\n    match: {macaddress: %q}\n    addresses: [%s]\n", mac[len(mac)-2:], mac, address)
}

func TestAStacksAddressesAndMACsAreCompared(t *testing.T) {
	const one, two, start = "02:00:00:00:00:0a", "02:00:00:00:00:0b", "version: 2\nethernets:\n"
	static := v2Device + "    addresses: [192.0.2.10/24]\n"
	on := func(vm lint.VM, network string) lint.VM {
		vm.Networks = []string{network}
		return vm
	}
	generated := networked("a", start+byMAC(one, "192.0.2.10/24"), one)
	generated.Files[0].Generated = true
	talos := networked("a", v1Link+"  mac_address: 52:54:00:12:34:56\n", "52:54:00:12:34:56")
	talos.Files = append(talos.Files, file(lint.UserData, talosConfig))
	shared, local := v2Device+"    addresses: [192.0.2.10/32]\n", v2Device+"    addresses: [fe80::1/64]\n"

	for name, c := range map[string]struct {
		vms  []lint.VM
		want string
	}{
		"one file for three VMs": {
			[]lint.VM{networked("a", static), networked("b", static), networked("c", static)},
			"4 error: address of b (and 1 more) is used twice",
		},
		"a generated file and version 1": {
			[]lint.VM{generated, networked("b", v1Link+"  subnets: [{type: static, address: 192.0.2.10}]\n")},
			"5 error: a has it too",
		},
		"separate networks": {
			[]lint.VM{on(networked("a", static), "vmbr0.1"), on(networked("b", static), "vmbr0.2")},
			"4 warning: used twice",
		},
		"a shared lone address": {[]lint.VM{networked("a", shared), networked("b", shared)}, "4 warning: used twice"},
		"link-local addresses":  {[]lint.VM{networked("a", local), networked("b", local)}, ""},
		"the NIC's MAC": {
			[]lint.VM{networked("a", start+byMAC(strings.ToUpper(one), "192.0.2.10/24"), one)}, "",
		},
		"another MAC": {
			[]lint.VM{networked("a", start+byMAC(two, "192.0.2.10/24"), one)}, "4 error: a has " + one,
		},
		"a MAC, and no NICs": {
			[]lint.VM{networked("a", start+byMAC(two, "192.0.2.10/24"))}, "4 warning: no NIC of a",
		},
		"one MAC of two": {
			[]lint.VM{networked("a", start+byMAC(one, "192.0.2.10/24")+byMAC(two, "192.0.2.11/24"), one)},
			"7 warning: no NIC of a",
		},
		"upper case, to rename": {
			[]lint.VM{networked("a", v1Link+"  mac_address: "+strings.ToUpper(one), one)}, "5 warning: lower case",
		},
		"Talos and a bare MAC": {[]lint.VM{talos}, ""},
	} {
		if problem := mismatch(lint.Stack(c.vms), c.want); problem != "" {
			t.Errorf("%s: %s", name, problem)
		}
	}
}

package manifest

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/identity"
	"seedd/internal/manifest/yamldoc"
	"seedd/internal/report/diag"
	"seedd/templates"
)

const maxNICs = 32 // net0 to net31

func nicKeys() []key[NIC] {
	return []key[NIC]{
		field("bridge", "The bridge to connect to.",
			matching(bridgeFormat), func(n *NIC) *string { return &n.Bridge }),
		field("vlan", "The VLAN tag; 0 for none.",
			integer(0, 4094), func(n *NIC) *int { return &n.VLAN }),
		field("mtu", "The MTU of a virtio NIC; 1 takes the bridge's.",
			integer(1, 65520), func(n *NIC) *int { return &n.MTU }),
		field("mac", "The MAC address. Default: derived from stack, name and position.",
			macAddress(), func(n *NIC) *string { return &n.MAC }),
		{
			name: "address", doc: "An address in CIDR form, `auto`, `dhcp` (the default), a list of those, or `none`.",
			schema: oneOrMany(schema{
				Type: []string{"string"}, Examples: []any{"auto", "dhcp", "none", "192.0.2.10/24"},
			}),
			set: setAddresses,
		},
		field("range", "With `auto`, the addresses to pick from, as `FIRST-LAST/PREFIX`.",
			addressRange(), func(n *NIC) *identity.AddressRange { return &n.Range }),
		field("gateway", "The IPv4 default gateway.",
			ipAddress("an IPv4 address", netip.Addr.Is4), func(n *NIC) *netip.Addr { return &n.Gateway }),
		field("gateway6", "The IPv6 default gateway.",
			ipAddress("an IPv6 address", netip.Addr.Is6), func(n *NIC) *netip.Addr { return &n.Gateway6 }),
		field("dns", "Name servers.",
			listOf(ipAddress("an IP address", netip.Addr.IsValid)), func(n *NIC) *[]netip.Addr { return &n.DNS }),
		field("search", "DNS search domains.",
			listOf(matching(domainFormat)), func(n *NIC) *[]string { return &n.Search }),
	}
}

func nicList() kind[[]NIC] {
	return kind[[]NIC]{oneOrMany(schema{Ref: nicRef}), func(v value) (nics []NIC) {
		for _, item := range v.items(maxNICs) {
			nic := NIC{DHCP: true}
			if item.key = "each entry of nics"; item.isMap() {
				at := decode(item, v.l.nicKeys, &nic)
				_, hasVLAN := at["vlan"]
				nic.Untagged = hasVLAN && nic.VLAN == 0
				checkAuto(v.l, &nic, at)
				checkReach(v.l, nic, at)
			}
			nics = append(nics, nic)
		}
		return nics
	}}
}

// warnOfLostNICKeys says so when nics replace inherited ones, and leave out some of what those gave.
func warnOfLostNICKeys(k key[entry]) key[entry] {
	set := k.set
	k.set = func(e *entry, v value) {
		inherited, own := nicNodes(e.nicsNode), nicNodes(v.node)
		var lost []string
		for i, nic := range inherited {
			if i >= len(own) {
				lost = append(lost, fmt.Sprintf("NIC %d", i+1))
				continue
			}
			for _, name := range []string{"bridge", "vlan", "mtu", "address", "gateway", "gateway6", "dns", "search"} {
				if !yamldoc.IsNull(yamldoc.Child(nic, name)) && yamldoc.Child(own[i], name) == nil &&
					!slices.Contains(lost, name) {
					lost = append(lost, name)
				}
			}
		}
		if len(lost) > 0 && len(own) > 0 {
			v.l.warn(v.at(), "these nics replace the inherited ones whole, and so lose "+strings.Join(lost, ", "),
				"repeat here what the VM needs, or set such a key to null")
		}
		set(e, v)
		e.nicsNode = v.node
	}
	return k
}

func nicNodes(node *yaml.Node) []*yaml.Node {
	switch {
	case yamldoc.IsNull(node):
		return nil
	case node.Kind == yaml.SequenceNode:
		return node.Content[:min(len(node.Content), maxNICs)]
	}
	return []*yaml.Node{node}
}

// checkReach warns of a gateway that the guest may not reach.
func checkReach(l *loader, nic NIC, at map[string]diag.Position) {
	for key, gateway := range map[string]netip.Addr{"gateway": nic.Gateway, "gateway6": nic.Gateway6} {
		alike := func(p netip.Prefix) bool { return p.Addr().Is4() == gateway.Is4() }
		ofFamily := slices.ContainsFunc(nic.Addresses, alike)
		switch {
		case !gateway.IsValid(), !ofFamily && (gateway.Is6() || nic.DHCP): // the network gives address and route
		case !ofFamily:
			l.warn(at[key], "gateway has no IPv4 address beside it, so only a guest with netplan uses it",
				"give the NIC such an address, or remove gateway")
		case !inSubnet(nic.Addresses, gateway) && !gateway.IsLinkLocalUnicast():
			l.warn(at[key],
				fmt.Sprintf("gateway %s is outside the NIC's subnets, so it is taken to be on the link", gateway),
				"check the gateway and the prefix length")
		}
	}
}

// inSubnet also accepts a lone /32, whose gateway is meant to be outside it.
func inSubnet(addresses []netip.Prefix, gateway netip.Addr) bool {
	return slices.ContainsFunc(addresses, func(p netip.Prefix) bool { return p.Contains(gateway) || p.IsSingleIP() })
}

func macAddress() kind[string] {
	return scalar(schema{Type: []string{"string"}}, func(v value, text string) string {
		mac, err := net.ParseMAC(text)
		switch {
		case err != nil || len(mac) != 6 || slices.Max(mac) == 0:
			v.reject("a MAC address", "write it like 02:00:5e:10:00:01")
		case mac[0]&1 != 0:
			v.reject("a unicast address", "make the first pair of digits even")
		default:
			return mac.String()
		}
		return ""
	})
}

func ipAddress(what string, fits func(netip.Addr) bool) kind[netip.Addr] {
	return scalar(schema{Type: []string{"string"}}, func(v value, text string) netip.Addr {
		address, err := netip.ParseAddr(text)
		if err != nil || address.Zone() != "" || !fits(address) || address.IsUnspecified() || address.IsMulticast() {
			v.reject(what, "write one address without a prefix length; gateway is for IPv4 and gateway6 for IPv6")
			return netip.Addr{}
		}
		return address
	})
}

func setAddresses(nic *NIC, v value) {
	if v.isNull() {
		return
	}
	nic.DHCP = false
	for _, item := range v.items(maxItems) {
		text, ok := item.text()
		address, err := netip.ParsePrefix(text)
		switch word := strings.ToLower(text); {
		case !ok, word == "none" && v.node.Kind == yaml.ScalarNode:
		case word == "auto":
			nic.auto = true
		case word == "dhcp":
			nic.DHCP = true
		case err != nil:
			item.reject("auto, dhcp, none or an address with its prefix length",
				"write it like 192.0.2.10/24 or 2001:db8::10/64")
		case !isHost(address):
			item.reject("a host's address", "choose one inside the subnet, neither its first nor its last")
		default:
			nic.Addresses = append(nic.Addresses, address)
		}
	}
}

// isHost is false of what no NIC can have, such as an IPv4 subnet's own address and its broadcast address.
func isHost(p netip.Prefix) bool {
	address := p.Addr()
	if !p.IsValid() || address.IsUnspecified() || address.IsMulticast() || address.Is4In6() {
		return false
	}
	return address.Is6() || p.Bits() >= 31 || (p.Contains(address.Prev()) && p.Contains(address.Next()))
}

func (n NIC) templateData() templates.NIC {
	data := templates.NIC{
		MAC: n.MAC, Bridge: n.Bridge, VLAN: n.VLAN, MTU: n.MTU, DHCP: n.DHCP,
		Addresses: texts(n.Addresses), DNS: texts(n.DNS), Search: n.Search,
	}
	if n.Gateway.IsValid() {
		data.Gateway = n.Gateway.String()
	}
	if n.Gateway6.IsValid() {
		data.Gateway6 = n.Gateway6.String()
	}
	return data
}

func texts[T fmt.Stringer](values []T) (list []string) {
	for _, v := range values {
		list = append(list, v.String())
	}
	return list
}

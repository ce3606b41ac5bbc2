package lint

import (
	"slices"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

const noNetwork = "the guest gets no network"

func (c *checker) networkConfig(text []byte) {
	root := c.load(text)
	if wrapped := child(root, "network"); wrapped != nil {
		root = wrapped
	}
	if typeOf(root) == null || !c.want(mapping, "network-config", root, "the guest ignores all of it") ||
		len(root.Content) == 0 {
		return
	}
	if config := child(root, "config"); config != nil && config.Value == "disabled" {
		return
	}
	switch version := child(root, "version"); {
	case version == nil:
		c.fail(at(root), "network-config has no version, so "+noNetwork,
			`add "version: 2" beside ethernets, or "version: 1" beside config`)
	case typeOf(version)&number == 0 || !slices.Contains([]string{"1", "2", "1.0", "2.0"}, version.Value):
		c.fail(at(version), "version must be the number 1 or 2, so "+noNetwork, "write 1 or 2, without quotes")
	case version.Value[0] == '1':
		c.rules.networkV1(c, "a version 1 network-config", root)
	default:
		c.rules.networkV2(c, "a version 2 network-config", root)
	}
}

func networkV1Rule() rule {
	route := keys{
		"destination network": v1Network,
		"gateway":             ipAddress,
		"netmask":             netmask,

		"metric mtu onlink prefix table type": nil,
	}
	subnet := all(needs("type"), v1Address, mapOf(warnOfUnknown, keys{
		"type": oneOf(diag.Warning,
			"dhcp dhcp4 dhcp6 static static6 ipv6_dhcpv6-stateful ipv6_dhcpv6-stateless ipv6_slaac loopback manual"),
		"gateway":         ipAddress,
		"netmask":         netmask,
		"dns_nameservers": byShape(nil, listOf(nameserver), must(list)),
		"routes":          listOf(mapOf(warnOfUnknown, route)),

		"address broadcast control dns_search ip_address ipv4 ipv6 metric mtu network prefix scope": nil,
	}))
	link := func(required ...string) rule {
		return all(startDevice, needs(required...), v1Identity, mapOf(warnOfUnknown, keys{
			"subnets": listOf(subnet),
			"mtu":     should(integer),
			"params":  must(mapping),

			"bond_interfaces bridge_interfaces": should(list),

			"accept-ra id keep_configuration mac_address name optional type vlan_id vlan_link wakeonlan": nil,
		}))
	}
	byType := map[string]rule{
		"physical":   link("name"),
		"loopback":   link("name"),
		"infiniband": link("name"),
		"bond":       link("name", "bond_interfaces"),
		"bridge":     link("name"),
		"vlan":       link("name", "vlan_id", "vlan_link"),
		"route":      mapOf(warnOfUnknown, route),
		"nameserver": mapOf(warnOfUnknown, keys{"address": oneOrMany(nameserver), "interface search type": nil}),
	}
	knownType := oneOf(diag.Error, "physical bond bridge vlan nameserver route loopback infiniband")
	entry := func(c *checker, name string, node *yaml.Node) {
		if entryType := child(node, "type"); entryType != nil {
			c.apply(knownType, "type", entryType)
			c.apply(byType[entryType.Value], name, node)
		}
	}
	return all(needs("config"), mapOf(warnOfUnknown, keys{
		"version": nil,
		"config":  listOf(all(must(mapping), needs("type"), entry)),
	}))
}

func networkV2Rule() rule {
	route := mapOf(failTypos, keys{
		"to":  v2Destination,
		"via": ipAddress,

		"advertised-mss advertised-receive-window congestion-window from metric mtu on-link scope table type": nil,
	})
	device := all(startDevice, v2Identity, mapOf(failTypos, keys{
		"addresses":         listOf(v2Address),
		"gateway4 gateway6": ipAddress,
		"routes":            listOf(route),
		"nameservers":       mapOf(failTypos, keys{"addresses": listOf(ipAddress), "search": should(list)}),
		"match":             mapOf(failTypos, keys{"macaddress name driver device_id": nil}),
		"dhcp4 dhcp6":       strictFlag,
		"interfaces":        must(list),
		"mtu":               should(integer),

		"accept-ra activation-mode auth critical delay-virtual-functions-rebind dhcp-identifier dhcp4-overrides " +
			"dhcp6-overrides embedded-switch-mode emit-lldp generic-receive-offload generic-segmentation-offload " +
			"hairpin id ignore-carrier infiniband-mode ipv6-address-generation ipv6-address-token ipv6-mtu " +
			"ipv6-privacy large-receive-offload link link-local macaddress neigh-suppress " +
			"networkmanager openvswitch optional " +
			"optional-addresses parameters port-mac-learning ra-overrides receive-checksum-offload renderer " +
			"routing-policy set-name tcp-segmentation-offload tcp6-segmentation-offload transmit-checksum-offload " +
			"virtual-function-count wakeonlan": nil,
	}))
	devices := func(each rule) rule {
		return func(c *checker, name string, node *yaml.Node) {
			if !c.want(mapping, name, node, noNetwork) {
				return
			}
			for pair := range slices.Chunk(node.Content, 2) {
				if pair[0].Value != "renderer" {
					c.apply(each, "a device in "+name, pair[1])
				}
			}
		}
	}
	return mapOf(failTypos, keys{
		"ethernets bonds bridges": devices(device),
		"vlans":                   devices(all(needs("id", "link"), device)),
		"config":                  should(null),

		"dummy-devices modems nm-devices openvswitch renderer tunnels version virtual-ethernets vrfs wifis": nil,
	})
}

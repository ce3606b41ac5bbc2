package lint

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

// This file covers version 2, which cloud-init hands to netplan as it is, and translates for the other renderers.

const netplanRefuses = "netplan refuses the whole file"

// refused reports what netplan refuses. Talos and Ignition guests have no netplan.
func (c *checker) refused(node *yaml.Node, cause, hint string) {
	severity := diag.Error
	if c.goReader {
		severity = diag.Warning
	}
	c.add(severity, at(node), cause+", so "+netplanRefuses, hint)
}

// needsNetplan reports what only netplan follows. seedd's own files have it only where nothing else would do.
func (c *checker) needsNetplan(node *yaml.Node, outcome, hint string) {
	if !c.generated && !c.goReader {
		c.warn(at(node), "in a guest without netplan, "+outcome, hint)
	}
}

func networkV2Rule() rule {
	common := linkKeys()
	device := func(own keys, more ...rule) rule {
		table := maps.Clone(common)
		maps.Copy(table, own)
		each := all(append(more, startDevice, v2Identity, sameOverrides, mapOf(failTypos, table))...)
		return func(c *checker, name string, node *yaml.Node) {
			if !c.want(mapping, name, node, noNetwork) {
				return
			}
			for pair := range slices.Chunk(node.Content, 2) {
				if pair[0].Value == "renderer" {
					c.present(common["renderer"], "renderer", pair[1])
				} else {
					c.present(each, "a device in "+name, pair[1])
				}
			}
		}
	}
	members := listOf(word)
	return all(mapOf(failTypos, keys{
		"ethernets": device(ethernetKeys(), renameNeedsMatch),
		"bonds":     device(keys{"interfaces": members, "parameters": bondParameters()}),
		"bridges":   device(keys{"interfaces": members, "parameters": bridgeParameters()}),
		"vlans":     device(keys{"id": upTo(4094), "link": word}, needs("id", "link")),
		"vrfs":      device(keys{"interfaces": members, "table": unsigned}, needs("table")),
		"renderer":  common["renderer"],
		"config":    should(null),
		"version":   nil,

		"dummy-devices modems nm-devices openvswitch tunnels virtual-ethernets wifis": must(mapping),
	}), devicesFit)
}

// linkKeys are those of every kind of device.
func linkKeys() keys {
	overrides := mapOf(failTypos, keys{
		"send-hostname use-dns use-hostname use-mtu use-ntp use-routes": yesOrNo,

		"hostname use-domains": word, "route-metric": unsigned,
	})
	return keys{
		"addresses": listOf(v2Address),
		"gateway4":  gatewayOf("IPv4", "gateway6", netip.Addr.Is4),
		"gateway6":  gatewayOf("IPv6", "gateway4", netip.Addr.Is6),
		"nameservers": mapOf(
			failTypos,
			keys{"addresses": listOf(ipAddress), "search": listOf(byShape(text, word, word))},
		),
		"routes": listOf(all(v2Route, mapOf(failTypos, keys{
			"to": v2Destination, "via": ipAddress, "from": v1Network, "on-link": yesOrNo,

			"advertised-mss advertised-receive-window congestion-window metric mtu table": unsigned,

			"scope": oneOf(diag.Error, "global link host"),
			"type": oneOf(diag.Error,
				"unicast anycast blackhole broadcast local multicast nat prohibit throw unreachable xresolve"),
		}))),
		"routing-policy": listOf(all(policyHasAddress, mapOf(failTypos, keys{
			"from to": v1Network, "mark priority table": unsigned, "type-of-service": upTo(255),
		}))),
		"dhcp4 dhcp6":                     dhcpSwitch,
		"dhcp4-overrides dhcp6-overrides": overrides,
		"dhcp-identifier":                 oneOf(diag.Error, "mac duid"),
		"mtu ipv6-mtu":                    unsigned,
		"macaddress":                      ownMAC,
		"renderer":                        oneOf(diag.Error, "networkd NetworkManager sriov"),
		"activation-mode":                 oneOf(diag.Error, "manual off"),
		"ipv6-address-generation":         oneOf(diag.Error, "eui64 stable-privacy"),
		"ipv6-address-token":              ipAddress,
		"link-local":                      listOf(oneOf(diag.Error, "ipv4 ipv6")),
		"optional-addresses":              listOf(oneOf(diag.Error, "ipv4-ll ipv6-ra dhcp4 dhcp6 static")),

		"networkmanager openvswitch ra-overrides": must(mapping),

		"accept-ra critical hairpin ignore-carrier ipv6-privacy neigh-suppress optional port-mac-learning": yesOrNo,
	}
}

func ethernetKeys() keys {
	return keys{
		"match": mapOf(failTypos, keys{"macaddress device_id": nil, "name": word, "driver": oneOrMany(word)}),
		"auth":  must(mapping),

		"set-name link embedded-switch-mode infiniband-mode": word, "virtual-function-count": unsigned,

		"delay-virtual-functions-rebind emit-lldp wakeonlan generic-receive-offload large-receive-offload": yesOrNo,
		"generic-segmentation-offload tcp-segmentation-offload tcp6-segmentation-offload":                  yesOrNo,
		"receive-checksum-offload transmit-checksum-offload":                                               yesOrNo,
	}
}

const bondModes = "balance-rr active-backup balance-xor broadcast 802.3ad balance-tlb balance-alb"

func bondParameters() rule {
	return mapOf(failTypos, keys{
		"mode":                 oneOf(diag.Error, bondModes+" balance-tcp balance-slb"),
		"lacp-rate":            choice("slow fast"),
		"transmit-hash-policy": choice("layer2 layer2+3 layer3+4 encap2+3 encap3+4"),
		"arp-ip-target":        nil, // as the other renderers spell it
		"arp-ip-targets":       listOf(ipAddress),

		"all-members-active all-slaves-active": yesOrNo,

		"gratuitious-arp": unsigned, //nolint:misspell // netplan takes its first spelling too

		"gratuitous-arp min-links packets-per-member packets-per-slave resend-igmp": unsigned,

		"ad-select arp-all-targets arp-interval arp-validate down-delay fail-over-mac-policy up-delay": word,
		"learn-packet-interval mii-monitor-interval primary primary-reselect-policy":                   word,
	})
}

func bridgeParameters() rule {
	return mapOf(failTypos, keys{
		"ageing-time aging-time forward-delay hello-time max-age": word,

		"stp": yesOrNo, "priority": unsigned,
		"path-cost": all(must(mapping), named(unsigned)), "port-priority": all(must(mapping), named(upTo(63))),
	})
}

// misplacedInV2 are keys that netplan is sure never to take where it does not today: those of its other levels, of
// version 1, and of other network tools.
const misplacedInV2 = "address addresses bonds bootproto bridges broadcast config dhcp dhcp4 dhcp6 dhcp4-overrides " +
	"dns dns-nameservers dns-search dns_nameservers dns_search domain ethernets gateway gateway4 gateway6 gw hwaddr " +
	"id interfaces ip link mac mac_address macaddress mask match metric mode mtu name nameserver nameservers netmask " +
	"network on-link optional parameters prefix renderer route-metric routes search set-name slaves subnet subnets " +
	"to type use-dns use-routes version via vlan vlan_id vlans"

func isMisplacedInV2(key, value *yaml.Node) bool {
	misplaced := func(key string) bool { return slices.Contains(strings.Fields(misplacedInV2), key) }
	isDevice := value.Kind == yaml.MappingNode && len(value.Content) > 0 && misplaced(value.Content[0].Value)
	return isDevice || misplaced(key.Value)
}

// word is any single value: netplan reads them all as text.
func word(c *checker, name string, node *yaml.Node) {
	if typeOf(node)&scalar == 0 {
		c.want(str, name, node, netplanRefuses)
	}
}

func yesOrNo(c *checker, name string, node *yaml.Node) {
	if !slices.Contains(strings.Fields("true false yes no on off y n"), strings.ToLower(node.Value)) {
		c.refused(node, name+" is neither true nor false", "write true or false")
	}
}

// dhcpSwitch is also read by the other renderers, which take any text for true.
func dhcpSwitch(c *checker, name string, node *yaml.Node) {
	before := len(c.verdict.findings)
	if yesOrNo(c, name, node); len(c.verdict.findings) == before {
		strictFlag(c, name, node)
	}
}

func unsigned(c *checker, name string, node *yaml.Node) {
	_, notNumber := strconv.ParseFloat(node.Value, 64)
	switch {
	case typeOf(node) == str && notNumber == nil:
		whole(c, name, node)
	case typeOf(node) != integer || node.Value[0] == '-':
		c.refused(node, name+" is not a whole number of 0 or more", "write the number alone")
	}
}

func upTo(most int) rule {
	return func(c *checker, name string, node *yaml.Node) {
		if n, _ := strconv.Atoi(node.Value); n > most {
			c.refused(node, fmt.Sprintf("%s is more than %d", name, most), "lower it")
		}
		unsigned(c, name, node)
	}
}

func gatewayOf(family, otherKey string, fits func(netip.Addr) bool) rule {
	return func(c *checker, name string, node *yaml.Node) {
		if address, err := netip.ParseAddr(node.Value); err == nil && !fits(address) {
			c.refused(node, name+" is not an "+family+" address", "put it under "+otherKey)
		} else if typeOf(node) == str && node.Value == "" {
			c.refused(node, name+" is empty", "give it an address, or remove it")
		}
		ipAddress(c, name, node)
	}
}

func ownMAC(c *checker, name string, node *yaml.Node) {
	_, err := net.ParseMAC(node.Value)
	if typeOf(node) == str && (err != nil || !strings.Contains(node.Value, ":")) &&
		!slices.Contains(strings.Fields("permanent preserve random stable stable-ssid"), node.Value) {
		c.refused(node, name+" is not a MAC address", `write six pairs of hex digits, like "bc:24:11:00:00:01"`)
	}
}

func v2Route(c *checker, name string, route *yaml.Node) {
	to, via, scope := child(route, "to"), child(route, "via"), child(route, "scope")
	switch {
	case route.Kind != yaml.MappingNode:
	case to == nil:
		c.refused(route, name+" has no to", "put to and via in one item, with a dash before only the first")
	case via == nil && scope != nil && scope.Value == "global" && child(route, "type") == nil:
		c.refused(route, name+" has no via", "put to and via in one item, with a dash before only the first")
	case via == nil && scope == nil && child(route, "type") == nil:
		c.needsNetplan(route, "cloud-init fails on a route without via",
			"put to and via in one item, or write scope: link if the network is on the link")
	case via != nil && familiesDiffer(to, via):
		c.refused(via, "via is not of the same IP family as to", "write a route for each family")
	}
	if onLink := child(route, "on-link"); typeOf(onLink) == boolean && !isFalse(onLink) {
		c.needsNetplan(onLink, "cloud-init drops on-link, and may set no route",
			"if the guest has none, write gateway4 or gateway6, and a route to the gateway with scope: link")
	}
}

func familiesDiffer(a, b *yaml.Node) bool {
	first, isFirst := parseLoosePrefix(a.Value)
	second, isSecond := parseLoosePrefix(b.Value)
	return isFirst && isSecond && first.Addr().Is4() != second.Addr().Is4()
}

func v2Destination(c *checker, name string, node *yaml.Node) {
	switch node.Value {
	case "default", "0/0":
		c.needsNetplan(node, "cloud-init 22.4 fails on this destination, and sets up no network",
			"write 0.0.0.0/0, or for IPv6 use gateway6")
	case "::/0":
		c.needsNetplan(node, "cloud-init 22.4 turns this into a route to ::/64", "use gateway6")
	default:
		v1Network(c, name, node)
	}
}

func policyHasAddress(c *checker, name string, node *yaml.Node) {
	if node.Kind == yaml.MappingNode && child(node, "from") == nil && child(node, "to") == nil {
		c.refused(node, name+" has neither from nor to", "add one, lined up with the other keys")
	}
}

func renameNeedsMatch(c *checker, _ string, device *yaml.Node) {
	if name := child(device, "set-name"); name != nil && child(device, "match") == nil {
		c.refused(name, "set-name has no match beside it", "add match, with the NIC's macaddress or name")
	}
}

// sameOverrides knows that networkd has one set of DHCP settings for both families.
func sameOverrides(c *checker, _ string, device *yaml.Node) {
	on := func(key string) bool { return typeOf(child(device, key)) == boolean && !isFalse(child(device, key)) }
	if !on("dhcp4") || !on("dhcp6") {
		return
	}
	const settings = "hostname route-metric send-hostname use-dns use-hostname use-mtu use-ntp use-routes"
	for key := range strings.FieldsSeq(settings) {
		setting := func(overrides string) string {
			switch node := child(child(device, overrides), key); {
			case isFalse(node):
				return "false"
			case node == nil, typeOf(node) == boolean:
				return ""
			default:
				return node.Value
			}
		}
		if setting("dhcp4-overrides") != setting("dhcp6-overrides") {
			c.warn(at(device), key+" differs between dhcp4-overrides and dhcp6-overrides, so with networkd "+
				netplanRefuses, "give both the same")
		}
	}
}

// devicesIn returns the devices of every kind, and checks their names.
func (c *checker) devicesIn(root *yaml.Node) (devices []*yaml.Node, defined map[string]bool) {
	defined = map[string]bool{}
	const sections = "ethernets wifis modems bonds bridges vlans vrfs tunnels dummy-devices virtual-ethernets"
	for name := range strings.FieldsSeq(sections) {
		section, here := child(root, name), map[string]bool{}
		if typeOf(section) != mapping {
			continue
		}
		for pair := range slices.Chunk(section.Content, 2) {
			switch id := pair[0]; {
			case id.Value == "renderer":
			case strings.ContainsAny(id.Value, "*?[]"):
				c.refused(id, "a device's name is a pattern", "choose a plain name, and put the pattern under match")
			case defined[id.Value] && !here[id.Value]:
				c.refused(id, "a device of another kind has this name", "rename one of them")
			case !here[id.Value]:
				devices = append(devices, pair[1])
			}
			defined[pair[0].Value], here[pair[0].Value] = true, true
		}
	}
	return devices, defined
}

// devicesFit checks the names by which devices refer to each other.
func devicesFit(c *checker, _ string, root *yaml.Node) {
	devices, defined := c.devicesIn(root)
	taken := map[string]bool{}
	refers := func(name string, node *yaml.Node) {
		if typeOf(node)&scalar != 0 && !defined[node.Value] && child(root, "openvswitch") == nil {
			c.refused(node, name+" names a device that this file does not define",
				"list it under ethernets, by the name that is used here")
		}
	}
	for _, device := range devices {
		refers("link", child(device, "link"))
		refers("primary", child(child(device, "parameters"), "primary"))
		if members := child(device, "interfaces"); typeOf(members) == list {
			for _, member := range members.Content {
				if refers("an entry of interfaces", member); taken[member.Value] && typeOf(member) == str {
					c.refused(member, "this device already belongs to a bond or a bridge", "list it only once")
				}
			}
			for _, member := range members.Content {
				taken[member.Value] = true
			}
		}
	}
}

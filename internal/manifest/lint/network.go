package lint

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

const noNetwork = "the guest gets no network"

func (c *checker) networkConfig(text []byte) {
	root := c.load(text)
	if wrapped := child(root, "network"); wrapped != nil {
		c.besideWrapper(root)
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
		c.empty = diag.Warning
		c.rules.networkV1(c, "a version 1 network-config", root)
	default:
		if c.empty = diag.Error; c.ignitionGuest && !c.generated {
			c.warn(at(version), "beside Ignition, Afterburn reads only version 1, and gives up the whole seed",
				"write version 1, or give nics and let seedd write the file")
		}
		c.rules.networkV2(c, "a version 2 network-config", root)
	}
}

func networkV1Rule() rule {
	digits := orWhole(matches(`^\d+$`, "a whole number", "write the number alone"))
	route := all(v1Route, mapOf(warnOfUnknown, keys{
		"destination network": v1Network,
		"gateway":             ipAddress,
		"netmask":             netmask,
		"metric mtu prefix":   digits,

		"onlink table type": nil,
	}))
	subnet := all(needs("type"), v1Address, v1Subnet, mapOf(warnOfUnknown, keys{
		"type": oneOf(diag.Warning,
			"dhcp dhcp4 dhcp6 static static6 ipv6_dhcpv6-stateful ipv6_dhcpv6-stateless ipv6_slaac loopback manual"),
		"gateway":         ipAddress,
		"netmask":         netmask,
		"dns_nameservers": byShape(text, listOf(nameserver), must(list)),
		"dns_search":      words,
		"routes":          listOf(route),

		"metric mtu prefix": digits,

		"address broadcast control ip_address ipv4 ipv6 network scope": nil,
	}))
	link := func(required ...string) rule {
		return all(startDevice, needs(required...), v1Identity, mapOf(warnOfUnknown, keys{
			"subnets":     listOf(subnet),
			"mtu vlan_id": whole,
			"params":      all(must(mapping), v1Params),

			"name vlan_link":                    text,
			"bond_interfaces bridge_interfaces": texts,

			"accept-ra id keep_configuration mac_address optional type wakeonlan": nil,
		}))
	}
	byType := map[string]rule{
		"physical":   link("name"),
		"loopback":   link("name"),
		"infiniband": link("name"),
		"bond":       all(link("name", "bond_interfaces"), wants("params")),
		"bridge":     all(link("name"), wants("bridge_interfaces")),
		"vlan":       link("name", "vlan_id", "vlan_link"),
		"route":      route,
		"nameserver": section(keys{"address": oneOrMany(nameserver), "search": words, "interface": text, "type": nil},
			"address"),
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
		"config":  all(listOf(all(must(mapping), needs("type"), entry)), linksExist),
	}))
}

// besideWrapper reports the keys that stand next to network, and not under it.
func (c *checker) besideWrapper(root *yaml.Node) {
	for pair := range slices.Chunk(root.Content, 2) {
		key, severity := pair[0], diag.Warning
		if key.Value == "network" || find(pair[1], hasAnchor) != nil {
			continue
		}
		inside := child(child(root, "network"), key.Value)
		if isMisplacedInV2(key, pair[1]) && (inside == nil || inside.Kind != yaml.ScalarNode) {
			severity = diag.Error
		}
		c.add(severity, at(key), keyName(key.Value)+" is not under network, so the guest ignores it", "indent it")
	}
}

func v1Params(c *checker, name string, params *yaml.Node) {
	byShape(nil, nil, named(should(scalar|list)))(c, name, params)
	c.apply(choice(bondModes+" 0 1 2 3 4 5 6"), "bond-mode", child(params, "bond-mode"))
	c.apply(orToggle(choice("on off 0 1")), "bridge_stp", child(params, "bridge_stp"))
}

func v1Route(c *checker, name string, route *yaml.Node) {
	if route.Kind == yaml.MappingNode && child(route, "network") == nil {
		needs("destination")(c, name, route)
	}
	wants("gateway")(c, name, route)
	maskFits(c, cmp.Or(child(route, "destination"), child(route, "network")), child(route, "netmask"))
	sameFamily(c, cmp.Or(child(route, "destination"), child(route, "network")), child(route, "gateway"))
}

func v1Subnet(c *checker, _ string, subnet *yaml.Node) {
	if kind, address := child(subnet, "type"), child(subnet, "address"); address != nil && typeOf(kind) == str &&
		strings.HasPrefix(kind.Value, "dhcp") {
		c.warn(at(address), "address belongs to a static subnet, so here "+mayIgnore, "give it a subnet of its own")
	}
	sameFamily(c, child(subnet, "address"), child(subnet, "gateway"))
	maskFits(c, child(subnet, "address"), child(subnet, "netmask"))
}

func maskFits(c *checker, address, mask *yaml.Node) {
	if address == nil || mask == nil {
		return
	}
	ip, err := netip.ParseAddr(address.Value)
	if length, ok := maskLength(mask.Value); ok && err == nil && length > ip.BitLen() {
		c.fail(at(mask), "netmask is longer than its address, so "+noNetwork, "write it like 255.255.255.0")
	}
}

func sameFamily(c *checker, address, gateway *yaml.Node) {
	if address != nil && gateway != nil && familiesDiffer(address, gateway) {
		c.warn(at(gateway), "gateway is not of this network's IP family, so "+mayIgnore, "give each family its own")
	}
}

// linksExist checks the names by which version 1's entries refer to each other.
func linksExist(c *checker, _ string, config *yaml.Node) {
	defined := map[string]bool{}
	for _, entry := range config.Content {
		if name := child(entry, "name"); name != nil {
			defined[name.Value] = true
		}
	}
	for _, entry := range config.Content {
		for _, key := range []string{"vlan_link", "interface", "bond_interfaces", "bridge_interfaces"} {
			undefined := func(node *yaml.Node) bool { return typeOf(node)&scalar != 0 && !defined[node.Value] }
			if names := child(entry, key); names != nil && find(names, undefined) != nil {
				c.warn(at(find(names, undefined)), key+" names a link that this file does not define, "+
					"so with most renderers "+noNetwork, "add an entry with that name")
			}
		}
	}
}

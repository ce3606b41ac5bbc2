package lint

import (
	"math/bits"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

// device is what one interface in a network-config claims, for the checks that span a stack.
type device struct {
	mac       string // that it looks for, in lower case
	macAt     diag.Position
	vlan      string
	addresses []claim
}

type claim struct {
	prefix netip.Prefix
	at     diag.Position
}

// startDevice makes the rules after it record into a new device.
func startDevice(c *checker, _ string, node *yaml.Node) {
	var d device
	for _, key := range []string{"id", "vlan_id"} {
		if id := child(node, key); typeOf(id) == integer {
			d.vlan = id.Value
		}
	}
	c.verdict.devices = append(c.verdict.devices, d)
}

func (c *checker) device() *device { return &c.verdict.devices[len(c.verdict.devices)-1] }

func v1Identity(c *checker, _ string, link *yaml.Node) {
	mac := child(link, "mac_address")
	if child(link, "type").Value == "physical" {
		c.lookedForMAC("mac_address", mac, true)
	} else {
		c.apply(macText, "mac_address", mac)
	}
}

func v2Identity(c *checker, _ string, device *yaml.Node) {
	c.lookedForMAC("macaddress", child(child(device, "match"), "macaddress"), child(device, "set-name") != nil)
	c.apply(macText, "macaddress", child(device, "macaddress"))
}

func macText(c *checker, name string, node *yaml.Node) {
	if !c.goReader {
		c.want(str, name, node, noNetwork)
	}
}

// lookedForMAC checks the MAC that picks a NIC. To rename a NIC, cloud-init first waits for that exact text.
func (c *checker) lookedForMAC(name string, node *yaml.Node, renames bool) {
	if typeOf(node) == null || (node.Value == "" && node.Kind == yaml.ScalarNode) {
		return
	}
	if !c.goReader && !c.want(str, name, node, noNetwork) {
		return
	}
	mac, err := net.ParseMAC(node.Value)
	if err != nil {
		c.fail(at(node), name+" is not a MAC address, so it matches no NIC",
			`write six pairs of hex digits, like "bc:24:11:00:00:01"`)
		return
	}
	if renames && !c.goReader && mac.String() != node.Value {
		c.warn(at(node),
			"cloud-init compares "+name+" with lower-case text, so a Linux guest finds no such NIC and gets no network",
			"write it in lower case, with colons")
	}
	c.device().mac, c.device().macAt = mac.String(), at(node)
}

// addressText returns the text of a value that the guest has to get as text.
func (c *checker) addressText(name string, node *yaml.Node) (string, bool) {
	if _, err := netip.ParseAddr(node.Value); typeOf(node)&scalar == 0 || (err == nil && !c.goReader) {
		return node.Value, c.want(str, name, node, noNetwork)
	}
	return node.Value, true
}

func ipAddress(c *checker, name string, node *yaml.Node) {
	if text, ok := c.addressText(name, node); ok && text != "" {
		if _, err := netip.ParseAddr(text); err != nil {
			c.fail(at(node), name+" is not an IP address, so the guest cannot set up this interface",
				"write it like 192.0.2.1, with no prefix length")
		}
	}
}

// nameserver is lenient, since version 1 hands the text on to a resolver that skips what it cannot read.
func nameserver(c *checker, name string, node *yaml.Node) {
	if _, err := netip.ParseAddr(node.Value); err != nil {
		c.warn(at(node), name+" is not an IP address, so the guest cannot use this name server",
			"write it like 192.0.2.1")
	}
}

func v2Address(c *checker, name string, node *yaml.Node) {
	if node.Kind == yaml.MappingNode && len(node.Content) == 2 {
		c.present(must(mapping), "what follows an address and a colon", node.Content[1])
		node = node.Content[0] // an address with options
	}
	text, ok := c.addressText(name, node)
	if !ok {
		return
	}
	if prefix, err := netip.ParsePrefix(text); err == nil {
		c.claim(prefix, node)
	} else if _, err := netip.ParseAddr(text); err == nil {
		c.fail(at(node), "this address has no prefix length, so with netplan "+noNetwork, "add it, as in 192.0.2.10/24")
	} else {
		c.badAddress(node)
	}
}

func v1Network(c *checker, name string, node *yaml.Node) {
	if text, ok := c.addressText(name, node); ok && text == "default" {
		c.warn(at(node), "cloud-init 22.4 or netplan fails on default here, so "+noNetwork, "write 0.0.0.0/0")
	} else if _, valid := parseLoosePrefix(text); ok && !valid {
		c.fail(at(node), name+" is not a network, so "+noNetwork, "write it like 198.51.100.0/24, or 0.0.0.0/0")
	}
}

func v1Address(c *checker, name string, subnet *yaml.Node) {
	if kind := child(subnet, "type"); kind == nil || !strings.HasPrefix(kind.Value, "static") {
		return
	}
	node := child(subnet, "address")
	if typeOf(node) == null {
		if node = child(subnet, "ip_address"); typeOf(node) == null {
			needs("address")(c, name, subnet)
			return
		}
	}
	if text, ok := c.addressText("address", node); ok {
		if prefix, ok := parseLoosePrefix(text); ok {
			c.claim(prefix, node)
		} else {
			c.badAddress(node)
		}
	}
}

func (c *checker) badAddress(node *yaml.Node) {
	c.fail(at(node), "this is not a valid address, so "+noNetwork, "write it like 192.0.2.10/24 or 2001:db8::10/64")
}

func (c *checker) claim(prefix netip.Prefix, node *yaml.Node) {
	c.device().addresses = append(c.device().addresses, claim{prefix, at(node)})
}

func netmask(c *checker, name string, node *yaml.Node) {
	if _, ok := maskLength(node.Value); !ok {
		c.fail(at(node), name+" is not a netmask, so "+noNetwork,
			"write it like 255.255.255.0, or put /24 after the address")
	}
}

// parseLoosePrefix reads what version 1 allows: an address with a prefix length, a netmask, or neither.
func parseLoosePrefix(text string) (netip.Prefix, bool) {
	host, mask, hasMask := strings.Cut(text, "/")
	addr, err := netip.ParseAddr(host)
	length, ok := 24, true
	if hasMask {
		length, ok = maskLength(mask)
	}
	prefix := netip.PrefixFrom(addr, length)
	return prefix, err == nil && ok && prefix.IsValid()
}

func maskLength(text string) (int, bool) {
	if length, err := strconv.ParseUint(text, 10, 8); err == nil {
		return int(length), length <= 128
	}
	mask, err := netip.ParseAddr(text)
	if err != nil {
		return 0, false
	}
	ones := 0
	for _, b := range mask.AsSlice() {
		ones += bits.OnesCount8(b)
	}
	return ones, netip.PrefixFrom(mask, ones).Masked().Addr() == mask
}

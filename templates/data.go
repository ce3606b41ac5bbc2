package templates

import (
	"net/netip"
	"slices"
	"strings"
)

// Data is what a template sees. It has no node and no VMID, so a seed is the same wherever its VM lands.
type Data struct {
	Name   string
	Index  int // within the group, from 1
	Count  int
	Stack  string
	Vars   map[string]any // text, booleans, and []any and map[string]any of those
	NICs   []NIC
	Groups map[string]Group

	User       string
	SSHKeys    []string
	InstanceID string // if empty, Complete derives one
	Domain     string
}

// FQDN returns the name with the domain, if there is one.
func (d Data) FQDN() string {
	if d.Domain == "" {
		return d.Name
	}
	return d.Name + "." + d.Domain
}

// Group is the VMs of one manifest entry.
type Group struct {
	Names     []string
	Addresses []string // each VM's first static address, without its prefix length; empty with DHCP
}

// NIC is one network device.
type NIC struct {
	MAC       string
	Bridge    string
	VLAN      int
	MTU       int
	DHCP      bool
	Addresses []string // in CIDR form
	Gateway   string
	Gateway6  string
	DNS       []string
	Search    []string
}

// Route is a default route.
type Route struct {
	To, Via string
	OnLink  bool // the gateway is outside the NIC's subnets
}

// Address returns the first static address without its prefix length, or "".
func (n NIC) Address() string {
	if len(n.Addresses) == 0 {
		return ""
	}
	address, _, _ := strings.Cut(n.Addresses[0], "/")
	return address
}

// Routes returns a default route for each gateway.
func (n NIC) Routes() []Route {
	var routes []Route
	for _, route := range []Route{{To: "0.0.0.0/0", Via: n.Gateway}, {To: "::/0", Via: n.Gateway6}} {
		via, err := netip.ParseAddr(route.Via)
		if err != nil {
			continue
		}
		local := slices.ContainsFunc(n.Addresses, func(address string) bool {
			subnet, err := netip.ParsePrefix(address)
			return err == nil && subnet.Contains(via)
		})
		route.OnLink = !local && (via.Is4() || !via.IsLinkLocalUnicast())
		routes = append(routes, route)
	}
	return routes
}

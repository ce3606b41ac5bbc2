package access

import (
	"cmp"
	"strconv"
	"strings"

	"seedd/pve"
)

// device covers what an option refers to outside its VM: a bridge, or a mapped device.
func (c *collector) device(key, value string) {
	if !c.version.AtLeast(8, 0) || value == "" {
		return
	}
	p := pve.ParseProperties(value)
	switch bus := pve.Bus(key); {
	case bus == "net" && p.Get("bridge") != "":
		c.nic(p)
	case bus == "hostpci" && p.Get("mapping") != "":
		c.mapped("pci/" + p.Get("mapping"))
	case bus == "usb" && p.Get("mapping") != "":
		c.mapped("usb/" + p.Get("mapping"))
	case bus == "virtiofs":
		c.mapped("dir/" + cmp.Or(p.Get("dirid"), p.Get("")))
	case bus == "rng" && cmp.Or(p.Get("source"), p.Get("")) == "/dev/hwrng" && c.version.AtLeast(8, 4):
		c.mapped("hwrng")
	}
}

func (c *collector) mapped(device string) {
	c.on("/mapping/"+device, "use the mapped device", "Mapping.Use")
}

func (c *collector) nic(p pve.Properties) {
	bridge := BridgePath(p.Get("bridge"))
	connect := func(paths ...string) { c.needs = append(c.needs, Need{paths, []string{"SDN.Use"}, "connect NICs"}) }
	if vlan := p.Get("tag"); vlan != "" {
		connect(bridge+"/"+vlan, bridge)
	} else if p.Get("trunks") == "" {
		connect(bridge)
	}
	for _, vlan := range trunkVLANs(p.Get("trunks")) {
		connect(bridge, bridge+"/"+strconv.Itoa(vlan))
	}
}

// trunkVLANs expands a list such as "10;20-22". Each VLAN can cost a request, so the first few stand for a long list.
func trunkVLANs(trunks string) (vlans []int) {
	const enough = 64
	for part := range strings.SplitSeq(trunks, ";") {
		from, to, _ := strings.Cut(part, "-")
		first, err := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		for vlan := first; err == nil && vlan <= max(first, last) && len(vlans) < enough; vlan++ {
			vlans = append(vlans, vlan)
		}
	}
	return vlans
}

func (c *collector) hostDrive(key, value string) {
	if drive, _ := pve.ParseDrive(key, value); drive.Volume == "cdrom" {
		c.on("/", "use the host's CD drive", "Sys.Console")
	}
}

// cpuModel covers a custom model, unless the VM has it already.
func (c *collector) cpuModel(value, before string) {
	model := func(value string) string {
		p := pve.ParseProperties(value)
		return cmp.Or(p.Get("cputype"), p.Get(""))
	}
	name, custom := strings.CutPrefix(model(value), "custom-")
	if custom && model(value) != model(before) && c.version.AtLeast(9, 2) {
		c.on("/mapping/cpu/"+name, "use the custom CPU model", "Mapping.Use")
	}
}

package pvesim

import (
	"slices"
	"strconv"
	"strings"
)

// Lease is an address that the SDN zone has reserved, with the name that its IPAM and DNS hold for it.
type Lease struct{ Name, MAC string }

// zone keeps the books of the scenario's VNets.
type zone struct {
	leases []Lease
	names  []string // in DNS
}

func (w *world) networkPath(bridge string) string {
	if slices.Contains(w.scenario.VNets, bridge) {
		return "/sdn/zones/zone/" + bridge
	}
	return "/sdn/zones/localnetwork/" + bridge
}

func (p *proc) mayUseNIC(nic map[string]string) error {
	if nic["bridge"] == "" || p.version == V7 {
		return nil
	}
	var vlans []string
	if nic["tag"] != "" || nic["trunks"] == "" {
		vlans = append(vlans, nic["tag"])
	}
	for trunk := range strings.SplitSeq(nic["trunks"], ";") {
		from, to, _ := strings.Cut(trunk, "-")
		first, err := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		for vlan := first; err == nil && vlan <= min(max(first, last), 4094); vlan++ {
			vlans = append(vlans, strconv.Itoa(vlan))
		}
	}
	return each(vlans, func(vlan string) error {
		return p.need(normalPath(p.networkPath(nic["bridge"])+"/"+vlan), "SDN.Use")
	})
}

// replug frees the address of a NIC that goes, and reserves one for a NIC that comes. Both use the VM's present name.
func (w *world) replug(v *vm, before, after string) {
	old, next, name := parseNIC(before), parseNIC(after), v.config["name"]
	if old["bridge"] == next["bridge"] && old["macaddr"] == next["macaddr"] {
		return
	}
	if slices.Contains(w.scenario.VNets, old["bridge"]) {
		w.zone.leases = slices.DeleteFunc(w.zone.leases, func(l Lease) bool { return l.MAC == old["macaddr"] })
		if i := slices.Index(w.zone.names, name); i >= 0 {
			w.zone.names = slices.Delete(w.zone.names, i, i+1)
		}
	}
	if slices.Contains(w.scenario.VNets, next["bridge"]) {
		w.zone.leases, w.zone.names = append(w.zone.leases, Lease{name, next["macaddr"]}), append(w.zone.names, name)
	}
}

func (v *vm) nics() (values []string) {
	for i := range 32 {
		if value := v.config["net"+strconv.Itoa(i)]; value != "" {
			values = append(values, value)
		}
	}
	return values
}

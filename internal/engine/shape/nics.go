package shape

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/report"
	"seedd/pve"
)

func (b *builder) nics() *report.Error {
	for i, nic := range b.Spec.NICs {
		key := "net" + strconv.Itoa(i)
		want := pve.ParseProperties(b.have[key])
		if len(want) == 0 && nic.Bridge == "" {
			return report.Conflict("nics", "the template has no %s to take a bridge from", key).
				Fix("give NIC %d a bridge", i+1)
		}
		// A finished guest is given a derived MAC only along with a seed that may name it.
		if nic.FixedMAC || len(want) == 0 || b.isNew || b.vm.Mark.Files != b.Files {
			want = withMAC(want, nic.MAC)
		}
		if nic.Bridge != "" {
			want = want.With("bridge", nic.Bridge)
		}
		if nic.VLAN != 0 {
			want = want.With("tag", strconv.Itoa(nic.VLAN))
		} else if nic.Untagged {
			want = want.With("tag", "")
		}
		if nic.MTU != 0 {
			want = want.With("mtu", strconv.Itoa(nic.MTU))
		}
		if b.set(key, want.String(), sameProperties) {
			b.note("%s: %s", key, want)
			b.warnOfReplug(key, want)
		}
	}
	return nil
}

func (b *builder) warnOfReplug(key string, want pve.Properties) {
	have := pve.ParseProperties(b.have[key])
	if !b.vm.Running || macIndex(have) < 0 {
		return
	}
	if !strings.EqualFold(have[macIndex(have)].Value, want[macIndex(want)].Value) {
		b.warn("%s gets a new MAC at once, which may cut the guest off the network until it is rebooted", key)
	} else if have.Get("mtu") != want.Get("mtu") {
		b.warn("%s is unplugged for a moment, to change its MTU", key)
	}
}

// macIndex finds the address, which Proxmox prints as the value of the NIC's model.
func macIndex(nic pve.Properties) int { return slices.IndexFunc(nic, isMAC) }

func isMAC(p pve.Property) bool {
	_, err := net.ParseMAC(p.Value)
	return err == nil
}

func withMAC(nic pve.Properties, mac string) pve.Properties {
	model := "virtio"
	if i := macIndex(nic); i >= 0 {
		model = nic[i].Key
	}
	return nic.With(model, strings.ToUpper(mac))
}

// MACs returns the addresses of a VM's NICs, in lower case.
func MACs(options pve.Options) []string {
	var macs []string
	for key, value := range options {
		if nic := pve.ParseProperties(value); pve.Bus(key) == "net" && macIndex(nic) >= 0 {
			macs = append(macs, strings.ToLower(nic[macIndex(nic)].Value))
		}
	}
	return macs
}

package lint

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"seedd/internal/diag"
)

// maxWiring bounds the devices and addresses compared in one stack.
const maxWiring = 200_000

// wiring compares the VMs' network-configs with their NICs and with each other.
type wiring struct {
	seen    int
	holders map[netip.Addr][]holder // the first on each network
	faults  []*sharedFault
	byPlace map[diag.Finding]*sharedFault
}

type holder struct{ vm, network string }

// sharedFault is a fault in one place, which may strike many VMs. Its message has a %s for them.
type sharedFault struct {
	finding diag.Finding
	first   string
	detail  string // for the hint, about the first VM
	others  int
}

func (w *wiring) add(vm VM, file File, devices []device) {
	if len(devices) == 0 || w.seen > maxWiring {
		return
	}
	if w.holders == nil {
		w.holders, w.byPlace = map[netip.Addr][]holder{}, map[diag.Finding]*sharedFault{}
	}
	nic := func(d device) int {
		return slices.IndexFunc(vm.MACs, func(mac string) bool { return strings.EqualFold(mac, d.mac) })
	}
	someMatch := slices.ContainsFunc(devices, func(d device) bool { return nic(d) >= 0 })
	for _, d := range devices {
		w.seen += 1 + len(d.addresses)
		i := nic(d)
		network := strings.Join(slices.Compact(slices.Clone(vm.Networks)), " ")
		if i >= 0 && i < len(vm.Networks) {
			network = vm.Networks[i]
		}
		if d.mac != "" && i < 0 {
			w.strangeMAC(vm, file, d, someMatch)
			if someMatch {
				continue // one file for several VMs, and this device is another's
			}
		}
		for _, address := range d.addresses {
			w.claim(holder{vm.Name, network + "/" + d.vlan}, file, address)
		}
	}
}

// strangeMAC is an error only when it is sure: the seed may be for a NIC that is passed through, or for another tool's VM.
func (w *wiring) strangeMAC(vm VM, file File, d device, someMatch bool) {
	severity, detail := diag.Warning, "a clone gets new MACs; set this one with mac under nics"
	if len(vm.MACs) > 0 {
		detail = fmt.Sprintf("%s has %s; use that, or set this one with mac under nics", vm.Name, strings.Join(vm.MACs, ", "))
		if !someMatch {
			severity = diag.Error
		}
	}
	w.record(file, diag.Finding{
		Position: d.macAt, Severity: severity,
		Message: "no NIC of %s has this MAC, so the guest cannot apply these settings",
	}, vm.Name, detail)
}

func (w *wiring) claim(by holder, file File, address claim) {
	addr := address.prefix.Addr()
	if !addr.IsGlobalUnicast() {
		return
	}
	holders := w.holders[addr]
	same := slices.IndexFunc(holders, func(h holder) bool { return h.network == by.network })
	if same < 0 {
		w.holders[addr] = append(holders, by)
	}
	if len(holders) == 0 {
		return
	}
	// A lone address may be shared on purpose, and separate networks may repeat each other.
	other, severity := holders[max(same, 0)], diag.Warning
	if same >= 0 && other.vm != by.vm && !address.prefix.IsSingleIP() {
		severity = diag.Error
	}
	w.record(file, diag.Finding{
		Position: address.at, Severity: severity,
		Message: "this address of %s is used twice in the stack, so traffic may reach the wrong machine",
	}, by.vm, other.vm+" has it too; give each interface its own")
}

func (w *wiring) record(file File, finding diag.Finding, vm, detail string) {
	finding = file.Locate(finding)
	if fault := w.byPlace[finding]; fault != nil {
		fault.others++
		return
	}
	w.byPlace[finding] = &sharedFault{finding: finding, first: vm, detail: detail}
	w.faults = append(w.faults, w.byPlace[finding])
}

func (w *wiring) findings() diag.List {
	var findings diag.List
	for _, fault := range w.faults {
		finding, who := fault.finding, fault.first
		if fault.others > 0 {
			who += fmt.Sprintf(" (and %d more)", fault.others)
		}
		finding.Message, finding.Hint = fmt.Sprintf(finding.Message, who), fault.detail
		findings = append(findings, finding)
	}
	return findings
}

package lint

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"seedd/internal/report/diag"
)

// maxWiring bounds the devices and addresses compared in one stack.
const maxWiring = 200_000

// wiring compares the VMs' network-configs with their NICs and with each other.
type wiring struct {
	seen    int
	holders map[addressUse]string // the first VM to claim each
	faults  []*sharedFault
	byPlace map[diag.Finding]*sharedFault
}

// addressUse is an address on one network, or on any if the network is empty.
type addressUse struct {
	addr    netip.Addr
	network string
}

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
		w.holders, w.byPlace = map[addressUse]string{}, map[diag.Finding]*sharedFault{}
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
			w.unknownMAC(vm, file, d, someMatch)
			if someMatch {
				continue // one file for several VMs, and this device is another's
			}
		}
		for _, address := range d.addresses {
			w.claim(vm.Name, network+"/"+d.vlan, file, address)
		}
	}
}

// unknownMAC is an error only when it is sure: the seed may be for a NIC that is passed through,
// or for another tool's VM.
func (w *wiring) unknownMAC(vm VM, file File, d device, someMatch bool) {
	severity, detail := diag.Warning, "a clone gets new MACs; set this one with mac under nics"
	if len(vm.MACs) > 0 {
		detail = fmt.Sprintf("%s has %s; use that, or set this one with mac under nics", vm.Name,
			strings.Join(vm.MACs, ", "))
		if !someMatch {
			severity = diag.Error
		}
	}
	w.record(file, diag.Finding{
		Position: d.macAt, Severity: severity,
		Message: "no NIC of %s has this MAC, so the guest cannot apply these settings",
	}, vm.Name, detail)
}

func (w *wiring) claim(vm, network string, file File, address claim) {
	addr := address.prefix.Addr()
	if !addr.IsGlobalUnicast() {
		return
	}
	here, anywhere := addressUse{addr, network}, addressUse{addr: addr}
	other, sameNetwork := w.holders[here]
	if !sameNetwork {
		w.holders[here] = vm
		var taken bool
		if other, taken = w.holders[anywhere]; !taken {
			w.holders[anywhere] = vm
			return
		}
	}
	// A lone address may be shared on purpose, and separate networks may repeat each other.
	severity := diag.Warning
	if sameNetwork && other != vm && !address.prefix.IsSingleIP() {
		severity = diag.Error
	}
	w.record(file, diag.Finding{
		Position: address.at, Severity: severity,
		Message: "this address of %s is used twice in the stack, so traffic may reach the wrong machine",
	}, vm, other+" has it too; give each interface its own")
}

func (w *wiring) record(file File, finding diag.Finding, vm, detail string) {
	finding = file.Locate(finding)
	if fault := w.byPlace[finding]; fault != nil {
		fault.others++
		return
	}
	if len(w.faults) >= maxFindings &&
		(finding.Severity == diag.Warning || w.faults[len(w.faults)-1].finding.Severity == diag.Error) {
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

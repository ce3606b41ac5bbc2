package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/report"
	"seedd/pve"
)

// checkClashes refuses to give a VM an address that another claims on the same network. Where a VM has it already, as
// it does beside a copy that somebody made, that is a warning.
func (p *planner) checkClashes(chosen choice) {
	claims, steps, read := p.cluster.Claims(), map[int]*Step{}, map[int]*observe.VM{}
	for _, step := range p.Steps {
		if vm := step.Existing(); vm != nil && chosen.has(step.Name) {
			steps[vm.VMID] = step
		}
	}
	for _, vm := range p.cluster.VMs {
		read[vm.VMID] = vm
	}
steps:
	for _, step := range p.Steps {
		if _, kept := step.Work.(*Keep); step.Spec == nil || !chosen.has(step.Name) || (!kept && step.Target() == nil) {
			continue
		}
		for i, nic := range step.Spec.NICs {
			for _, prefix := range nic.Addresses {
				address := prefix.Addr()
				// The claim protocol knows no networks, and counts templates.
				auto := nic.Range.IsValid() && prefix == nic.Addresses[0]
				rival := slices.IndexFunc(claims[address], func(id int) bool {
					counts := auto || (!p.cluster.Guests[id].Template && onNetwork(read[id], step.nic(i)))
					return counts && p.keeps(id, steps[id], step, address)
				})
				if rival >= 0 && !p.clash(step, address, p.cluster.Guests[claims[address][rival]], auto) {
					continue steps
				}
			}
		}
	}
}

// keeps reports whether the guest, whose step may be nil, is another than the asker's VM and will still have the
// address after the run.
func (p *planner) keeps(vmid int, own, asker *Step, address netip.Addr) bool {
	switch {
	case own == nil:
		return !slices.ContainsFunc(p.members.byName[asker.Name], func(vm *observe.VM) bool { return vm.VMID == vmid })
	case own.Name == asker.Name:
		return false
	case own.Target() != nil:
		return slices.Contains(own.Spec.StaticAddresses(), address.String())
	}
	return own.Removal() == nil
}

// clash warns or refuses, and reports whether the step stands.
func (p *planner) clash(step *Step, address netip.Addr, holder observe.Guest, auto bool) bool {
	who := fmt.Sprintf("VM %d (%s)", holder.VMID, holder.Name)
	if stack := holder.Stack(); stack != p.Stack && p.Confined {
		who = "a VM outside this stack"
	} else if stack != "" {
		who = fmt.Sprintf("VM %d (%s of stack %s)", holder.VMID, holder.Name, stack)
	}
	vm := step.Existing()
	inUse := vm != nil && !vm.Staging()
	switch {
	case auto && step.Removal() != nil && p.Plan.Leases[step.Name].Settled:
		p.refuse(step, report.Errorf(report.AddressTaken,
			"its successor could not have its address %s, which %s claims too", address, who).
			Fix("if that is a copy, remove its tag %s", identity.ClaimTag(address)))
		return false
	case inUse && (step.Target() == nil || slices.Contains(vm.Addresses(), address)):
		step.Warnings = append(step.Warnings, fmt.Sprintf("%s has the address %s too", who, address))
		return true
	case auto:
		// Its claim will give way.
		return true
	}
	hint := "pick another address, or remove that VM"
	if holder.Stack() == p.Stack {
		hint += ": --prune removes those that left the manifest first"
	}
	p.refuse(step, report.Conflict("nics", "%s cannot have the address %s, which %s has", step.Name, address, who).
		Fix("%s", hint))
	return false
}

// nic returns the VM's NIC as it will be after the step.
func (s *Step) nic(index int) pve.Properties {
	key := "net" + strconv.Itoa(index)
	var planned, have string
	if target := s.Target(); target != nil {
		planned = target.Diff.Main.Set[key]
	}
	if creation := s.Creation(); creation != nil {
		have = creation.Clone.Config[key]
	} else {
		have = s.Existing().Config.Next[key]
	}
	return pve.ParseProperties(cmp.Or(planned, have))
}

// onNetwork reports whether the VM has a NIC on the same bridge and VLAN. One that could not be read, nil, may have.
func onNetwork(vm *observe.VM, nic pve.Properties) bool {
	if vm == nil {
		return true
	}
	for key, value := range vm.Config.Next {
		other := pve.ParseProperties(value)
		if pve.Bus(key) == "net" && other.Get("bridge") == nic.Get("bridge") && other.Get("tag") == nic.Get("tag") {
			return true
		}
	}
	return false
}

// GivesAddresses reports whether the plan gives a VM an address that it does not have yet.
func (p *Plan) GivesAddresses() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool {
		target, vm := s.Target(), s.Existing()
		return target != nil && len(s.Spec.StaticAddresses()) > 0 && (vm == nil || vm.Mark.Files != target.Files)
	})
}

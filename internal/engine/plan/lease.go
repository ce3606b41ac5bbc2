package plan

import (
	"net/netip"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
)

// Leases are the addresses of the VMs that have address: auto, by name.
type Leases map[string]Lease

// Lease has an address for each of a VM's NICs with a range.
type Lease struct {
	Addresses []netip.Addr
	Settled   bool          // its VM has claimed them all; otherwise a race can still change them
	Err       *report.Error // why it has none
}

// Addresses returns them by name.
func (l Leases) Addresses() map[string][]netip.Addr {
	byName := map[string][]netip.Addr{}
	for name, lease := range l {
		byName[name] = lease.Addresses
	}
	return byName
}

// PickAddresses gives each VM the addresses that it has, and else ones that no guest claims.
func PickAddresses(stack *manifest.Stack, cluster *observe.Cluster, opts Options) Leases {
	m, leases, taken := findMembers(stack.Search(), cluster), Leases{}, stack.FixedAddresses()
	named, leaving := map[string]bool{}, map[int]bool{}
	for _, spec := range stack.VMs {
		named[spec.Name] = true
	}
	for name, vms := range m.byName {
		for _, vm := range vms {
			leaving[vm.VMID] = opts.Prune && len(opts.Only) == 0 && !named[name]
			for _, address := range vm.Addresses() {
				taken[address] = taken[address] || !leaving[vm.VMID]
			}
		}
	}
	for address, holders := range cluster.Claims() {
		taken[address] = taken[address] || slices.ContainsFunc(holders, func(id int) bool { return !leaving[id] })
	}

	for i := range stack.VMs {
		spec := &stack.VMs[i]
		if len(spec.Auto()) == 0 {
			continue
		}
		vm, _ := m.find(spec)
		lease := Lease{Settled: vm != nil}
		for _, nic := range spec.Auto() {
			address, has := Held(vm, nic.Range, cluster)
			lease.Settled = lease.Settled && has && vm.HasSettled(address)
			if !has {
				address, has = nic.Range.Pick(spec.Member(stack.Name), func(a netip.Addr) bool { return taken[a] })
			}
			if !has {
				lease = Lease{Err: RangeFull(nic.Range)}
				lease.Err.Key = "nics"
				break
			}
			lease.Addresses, taken[address] = append(lease.Addresses, address), true
		}
		leases[spec.Name] = lease
	}
	return leases
}

// Held returns the address that the VM, which may be nil, has or is claiming in the range.
func Held(vm *observe.VM, in identity.AddressRange, cluster *observe.Cluster) (netip.Addr, bool) {
	if vm == nil {
		return netip.Addr{}, false
	}
	// A clone inherits its template's tags.
	inherited := func(address netip.Addr) bool {
		return vm.Staging() && cluster.TemplateClaims(address)
	}
	for _, address := range vm.Addresses() {
		if in.Has(address) && !inherited(address) {
			return address, true
		}
	}
	return netip.Addr{}, false
}

// RangeFull is the refusal of a VM for which no address is left.
func RangeFull(in identity.AddressRange) *report.Error {
	return report.Errorf(report.RangeFull, "no address is free in %s", in).Fix("widen the range, or remove VMs from it")
}

// Reservations returns what must be done before the plan's seeds are certain, or nil if they are: each VM claims its
// addresses, for which it must exist. What leaves goes first, since it frees some.
func (p *Plan) Reservations() *Plan {
	first := &Plan{Stack: p.Stack, Order: AllAtOnce, Fixed: p.Fixed}
	needed := false
	for _, step := range p.Steps {
		lease, auto := p.Leases[step.Name]
		if step.Leaves() {
			first.Steps = append(first.Steps, step)
		} else if auto && !lease.Settled && step.Target() != nil {
			reserve := &Step{Stack: p.Stack, Name: step.Name, Spec: step.Spec, Work: &Reserve{For: step}}
			first.Steps, needed = append(first.Steps, reserve), true
		}
	}
	if !needed {
		return nil
	}
	return first
}

// holdBackReaders refuses the steps whose seeds list an address that no VM is going to claim in this run.
func (p *planner) holdBackReaders() {
	i := slices.IndexFunc(p.Steps, func(s *Step) bool {
		lease, auto := p.Plan.Leases[s.Name]
		return auto && !lease.Settled && s.Target() == nil
	})
	if i < 0 {
		return
	}
	lacking := p.Steps[i]
	refusal, _ := lacking.Work.(*Refuse)
	for _, step := range p.Steps {
		if step == lacking || step.Spec == nil || step.Spec.GroupsDigest == "" || step.Target() == nil {
			continue
		}
		vm := step.Existing()
		if vm != nil && vm.Staging() && refusal != nil && refusal.Err.Code == report.RangeFull {
			step.Work, step.Reason = &Remove{VM: vm, Why: Surplus}, "its seed needs the address of "+lacking.Name
			continue
		}
		p.refuse(step, report.Errorf(report.DependencyFailed,
			"its seed reads .Groups, and %s has no address yet", lacking.Name).Fix("bring %s up with it", lacking.Name))
	}
}

package manifest

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"seedd/internal/identity"
	"seedd/internal/report/diag"
)

func addressRange() kind[identity.AddressRange] {
	const example = "192.0.2.100-192.0.2.199/24"
	form := schema{Type: []string{"string"}, Examples: []any{example}}
	return scalar(form, func(v value, text string) identity.AddressRange {
		from, to, _ := strings.Cut(text, "-")
		first, err := netip.ParseAddr(strings.TrimSpace(from))
		last, lastErr := netip.ParsePrefix(strings.TrimSpace(to))
		switch {
		case err != nil || lastErr != nil:
			v.reject("FIRST-LAST/PREFIX", "write it like "+example)
		case !last.Contains(first) || last.Addr().Less(first):
			v.reject("a rising range within one subnet", "check both addresses and the prefix length")
		case !isHost(last) || !isHost(netip.PrefixFrom(first, last.Bits())) || !first.IsGlobalUnicast():
			v.reject("a range of hosts' addresses", "leave out the subnet's first and last address")
		default:
			return identity.AddressRange{First: first, Last: last.Addr(), Bits: last.Bits()}
		}
		return identity.AddressRange{}
	})
}

// checkAuto demands auto and range together. It gives the NIC a first address, for the checks that follow.
func checkAuto(l *loader, nic *NIC, at map[string]diag.Position) {
	_, hasRange := at["range"]
	switch {
	case nic.auto && !hasRange:
		l.fail(at["address"], "address: auto needs a range", "add one like range: 192.0.2.100-192.0.2.199/24")
	case !nic.auto && nic.Range.IsValid():
		l.fail(at["range"], "range has no effect without address: auto", "add that, or remove range")
		nic.Range = identity.AddressRange{}
	case nic.Range.IsValid():
		nic.Addresses = slices.Insert(nic.Addresses, 0, netip.PrefixFrom(nic.Range.First, nic.Range.Bits))
	}
}

// giveExamples gives each NIC with a range an address of its own, as if the ranges were empty.
func (l *loader) giveExamples(stack *Stack) {
	taken := stack.FixedAddresses()
	next := map[identity.AddressRange]netip.Addr{}
	for v := range stack.VMs {
		vm := &stack.VMs[v]
		for i, nic := range vm.NICs {
			if !nic.Range.IsValid() {
				continue
			}
			if slices.ContainsFunc(vm.NICs[:i], func(other NIC) bool {
				return other.Range.Has(nic.Range.First) || nic.Range.Has(other.Range.First)
			}) {
				l.fail(vm.At("nics"), "two NICs have ranges that overlap", "give each NIC a range of its own")
			}
			address, searched := next[nic.Range]
			if !searched {
				address = nic.Range.First
			}
			for taken[address] {
				address = address.Next()
			}
			if !nic.Range.Has(address) {
				l.fail(vm.At("nics"), fmt.Sprintf("the range %s has no room for %s", nic.Range, vm.Name), "widen it")
				l.dataInDoubt = true
				return
			}
			// The entry's member shares the NICs.
			vm.NICs[i], next[nic.Range], taken[address] = nic.With(address), address, true
			if l.Offline && !l.NamesOnly {
				l.warn(vm.At("nics"), "address: auto is picked on the cluster, so this is only an example", "")
			}
		}
	}
}

// With returns the NIC with that address of its range.
func (n NIC) With(address netip.Addr) NIC {
	n.Addresses = slices.Clone(n.Addresses)
	n.Addresses[0] = netip.PrefixFrom(address, n.Range.Bits)
	return n
}

// Auto returns the VM's NICs that have a range.
func (vm VM) Auto() []NIC {
	return slices.DeleteFunc(slices.Clone(vm.NICs), func(n NIC) bool { return !n.Range.IsValid() })
}

// FixedAddresses returns every address that the manifest names, and that auto must so pass over.
func (s *Stack) FixedAddresses() map[netip.Addr]bool {
	fixed := map[netip.Addr]bool{}
	for _, vm := range s.VMs {
		for _, nic := range vm.NICs {
			for _, address := range append([]netip.Addr{nic.Gateway, nic.Gateway6}, nic.DNS...) {
				fixed[address] = address.IsValid()
			}
			for i, prefix := range nic.Addresses {
				fixed[prefix.Addr()] = fixed[prefix.Addr()] || i > 0 || !nic.Range.IsValid()
			}
		}
	}
	return fixed
}

// WithAddresses returns the stack rendered anew, with these addresses for each VM's NICs that have a range. A VM that
// is given none gets examples that are no other's.
func (s *Stack) WithAddresses(ctx context.Context, addresses map[string][]netip.Addr) (*Stack, error) {
	taken := s.FixedAddresses()
	for _, given := range addresses {
		for _, address := range given {
			taken[address] = true
		}
	}
	vms := slices.Clone(s.VMs)
	for v, vm := range vms {
		left := addresses[vm.Name]
		vms[v].NICs = slices.Clone(vm.NICs)
		for i, nic := range vm.NICs {
			if !nic.Range.IsValid() {
				continue
			}
			if len(left) > 0 {
				vms[v].NICs[i], left = nic.With(left[0]), left[1:]
			} else if spare, ok := nic.Range.Pick(vm.Member(s.Name), func(a netip.Addr) bool { return taken[a] }); ok {
				vms[v].NICs[i], taken[spare] = nic.With(spare), true
			}
		}
	}
	return s.Render(ctx, vms...)
}

// CheckAddressesKnown refuses a stack whose seeds are only examples. The error is a diag.List.
func (s *Stack) CheckAddressesKnown() error {
	for _, vm := range s.VMs {
		if len(vm.Auto()) > 0 {
			return diag.List{{
				Position: vm.At("nics"), Severity: diag.Error, Hint: "write the address, or use seedd up",
				Message: vm.Name + " has address: auto, which only a VM can claim, so it has no seed by itself",
			}}
		}
	}
	return nil
}

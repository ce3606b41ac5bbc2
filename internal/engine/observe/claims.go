package observe

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/pve"
)

// Claims returns the ids of the guests that claim each address, tentatively or not, in order.
func (c *Cluster) Claims() map[netip.Addr][]int {
	holders := map[netip.Addr][]int{}
	for _, guest := range c.Guests {
		addresses, _ := identity.Claims(guest.Tags)
		for _, address := range addresses {
			holders[address] = append(holders[address], guest.VMID)
		}
	}
	for _, ids := range holders {
		slices.Sort(ids)
	}
	return holders
}

// TemplateClaims reports whether a template has the address's tag, which its clones then inherit.
func (c *Cluster) TemplateClaims(address netip.Addr) bool {
	for _, guest := range c.Guests {
		if guest.Template && slices.Contains(guest.Tags, identity.ClaimTag(address)) {
			return true
		}
	}
	return false
}

// Addresses returns those that the VM's seed gives it, and then any others that it claims. A snapshot's rollback, or
// somebody who tidies tags, takes claims away.
func (vm *VM) Addresses() []netip.Addr {
	var addresses []netip.Addr
	for _, text := range vm.Mark.Addresses {
		if address, err := netip.ParseAddr(text); err == nil && !vm.Staging() {
			addresses = append(addresses, address)
		}
	}
	claims, _ := identity.Claims(vm.Config.Current.Tags())
	for _, address := range claims {
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// AddressTexts is Addresses as a report has them.
func (vm *VM) AddressTexts() (texts []string) {
	for _, address := range vm.Addresses() {
		texts = append(texts, address.String())
	}
	return texts
}

// HasSettled reports whether the VM's claim on the address is no longer tentative.
func (vm *VM) HasSettled(address netip.Addr) bool {
	claims, try := identity.Claims(vm.Config.Current.Tags())
	return try == "" && slices.Contains(claims, address)
}

// claiming selects the guests that claim an address which the stack names.
func claiming(stack *manifest.Stack) func(Guest) bool {
	fixed := stack.FixedAddresses()
	return func(g Guest) bool {
		addresses, _ := identity.Claims(g.Tags)
		return slices.ContainsFunc(addresses, func(a netip.Addr) bool { return fixed[a] })
	}
}

// Unrecorded returns a VM of another stack that the first release made, and so shows none of its addresses, or nil.
// It reads only a few VMs, since it serves a warning.
func (c *Cluster) Unrecorded(ctx context.Context, client *pve.Client, stack string) *VM {
	const few = 16
	guests := slices.DeleteFunc(c.SortedGuests(), func(g Guest) bool {
		claims, _ := identity.Claims(g.Tags)
		return !g.Live || g.Template || g.Stack() == "" || g.Stack() == stack || len(claims) > 0
	})
	vms := make([]*VM, min(len(guests), few))
	_ = each(ctx, guests[:len(vms)], func(ctx context.Context, i int, guest Guest) error {
		if vm, err := Find(ctx, client, guest.VMRef); err == nil && vm.Marked && vm.Mark.Instance == "" {
			vms[i] = vm
		}
		return nil
	})
	return cmp.Or(vms...)
}

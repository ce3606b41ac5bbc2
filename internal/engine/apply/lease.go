package apply

import (
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"time"

	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// claimer is a worker that claims a VM's automatic addresses, with no state but the guests' tags.
//
// It writes the claims with a new try tag, lists the guests until it sees that tag, and lists them once more. If no
// other guest claims one of the addresses by then, it removes the try tag, which settles them. Of two claims on one
// address, the later one's list holds the earlier, so at most one settles; and nobody wins a tie. Each simpler
// protocol allows a duplicate: a list's ids are read before its tags, and a node's copy of them may trail.
type claimer struct {
	*worker
	vm *observe.VM
	// fixed says that a seed has the planned addresses already, so no others will do.
	fixed bool
	full  int // how often no address was free
}

// claimAddresses returns once the VM has settled addresses.
func (w *worker) claimAddresses(ctx context.Context, vm *observe.VM, fixed bool) error {
	c := &claimer{worker: w, vm: vm, fixed: fixed}
	w.enter(event.Address)
	for done := false; !done; {
		err := w.attempt(ctx, func() (err error) {
			done, err = c.advance(ctx)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// hasAddresses reports whether the VM has settled the very addresses that its seed is made with.
func (w *worker) hasAddresses(vm *observe.VM) bool {
	for _, nic := range w.step.Spec.Auto() {
		if !vm.HasSettled(nic.Addresses[0].Addr()) {
			return false
		}
	}
	return true
}

func (c *claimer) advance(ctx context.Context) (done bool, err error) {
	vm, err := c.look(ctx)
	if missing(err) || (err == nil && !vm.Same(c.vm)) {
		return false, c.lost()
	} else if err != nil {
		return false, err
	}
	claims, try := identity.Claims(vm.Config.Current.Tags())
	wanted, err := c.wanted(vm)
	switch {
	case err != nil:
		return false, err
	case slices.ContainsFunc(wanted, func(a netip.Addr) bool { return !slices.Contains(claims, a) }):
		return false, c.retag(ctx, vm, wanted, identity.NewTryTag())
	case try == "":
		return true, nil
	}
	others, err := c.othersClaims(ctx, try)
	if others == nil || err != nil {
		return false, err
	}
	if !slices.ContainsFunc(wanted, func(a netip.Addr) bool { return others[a] != nil }) {
		return false, c.retag(ctx, vm, wanted, "")
	}
	return false, c.giveWay(ctx, vm, wanted)
}

// wanted returns the addresses that the VM has begun to claim, whichever run picked them, or else the planned ones.
func (c *claimer) wanted(vm *observe.VM) (addresses []netip.Addr, _ error) {
	for _, nic := range c.step.Spec.Auto() {
		planned := nic.Addresses[0].Addr()
		held, has := plan.Held(vm, nic.Range, c.cluster)
		switch {
		case !has:
			held = planned
		case held != planned && c.fixed:
			return nil, report.Errorf(report.AddressTaken, "another run gave it the address %s meanwhile", held).
				Fix("run this again")
		}
		addresses = append(addresses, held)
	}
	return addresses, nil
}

// othersClaims returns the guests that claim each address after this try, or nil if the try must be read again.
func (c *claimer) othersClaims(ctx context.Context, try string) (map[netip.Addr]*pve.Guest, error) {
	shows := func(list pve.Resources) bool {
		return slices.ContainsFunc(list.Guests, func(g pve.Guest) bool {
			return g.VMID == c.ref.VMID && slices.Contains(g.Tags, try)
		})
	}
	first, err := c.client.Resources(ctx)
	if err != nil {
		return nil, err
	} else if !shows(first) {
		return nil, retry.Pause(ctx, 200*time.Millisecond)
	}
	second, err := c.client.Resources(ctx)
	if err != nil || !shows(second) || second.Endpoint != first.Endpoint || second.Endpoint == "" {
		return nil, err
	}
	return c.claimsIn(second), nil
}

func (c *claimer) claimsIn(list pve.Resources) map[netip.Addr]*pve.Guest {
	holders := map[netip.Addr]*pve.Guest{}
	for i, guest := range list.Guests {
		addresses, _ := identity.Claims(guest.Tags)
		for _, address := range addresses {
			if guest.VMID != c.ref.VMID {
				holders[address] = &list.Guests[i]
			}
		}
	}
	return holders
}

// giveWay pauses for a random time, and begins a new try with addresses that nobody else claims.
func (c *claimer) giveWay(ctx context.Context, vm *observe.VM, wanted []netip.Addr) error {
	const longestPause, tries = time.Second, 8
	if err := retry.Pause(ctx, rand.N(longestPause)); err != nil { //nolint:gosec // it only parts rivals
		return err
	}
	list, err := c.client.Resources(ctx)
	if err != nil {
		return err
	}
	others := c.claimsIn(list)
	taken := func(a netip.Addr) bool { return others[a] != nil || c.plan.Fixed[a] }
	for i, nic := range c.step.Spec.Auto() {
		if others[wanted[i]] == nil {
			continue
		}
		refusal := report.Errorf(report.AddressTaken, "another VM has taken its address, %s", wanted[i]).
			Fix("run this again; if this VM still uses that address, first remove the other")
		free, found := netip.Addr{}, false
		if inUse := !vm.Staging() && slices.Contains(vm.Mark.Addresses, wanted[i].String()); !c.fixed && !inUse {
			free, found = nic.Range.Pick(c.step.Spec.Member(c.step.Stack), taken)
			refusal = plan.RangeFull(nic.Range)
		}
		if found {
			wanted[i] = free
			continue
		}
		// The rival may be about to give way too, so this one steps back and looks again before it gives up.
		if err := c.retag(ctx, vm, nil, ""); err != nil {
			return err
		}
		if c.full++; c.full == tries {
			return refusal
		}
		return retry.Pause(ctx, rand.N(longestPause)) //nolint:gosec // as above
	}
	return c.retag(ctx, vm, wanted, identity.NewTryTag())
}

// retag writes the claims, in place of those in the VM's ranges and of its try tag.
func (c *claimer) retag(ctx context.Context, vm *observe.VM, addresses []netip.Addr, try string) error {
	tags := slices.DeleteFunc(vm.Config.Current.Tags(), func(tag string) bool {
		address, isClaim := identity.ParseClaim(tag)
		inRange := slices.ContainsFunc(c.step.Spec.Auto(), func(nic manifest.NIC) bool {
			return nic.Range.Has(address)
		})
		return identity.IsTryTag(tag) || (isClaim && (inRange || vm.Staging()))
	})
	for _, address := range addresses {
		tags = append(tags, identity.ClaimTag(address))
	}
	if try != "" {
		tags = append(tags, try)
	}
	if len(tags) == 0 {
		return c.configure(ctx, vm, pve.Change{Delete: []string{"tags"}})
	}
	return c.configure(ctx, vm, pve.Change{Set: pve.Options{"tags": strings.Join(tags, ";")}})
}

// reserve makes sure that the VM exists and has settled its addresses. A clone that finds none is destroyed again.
func (w *worker) reserve(ctx context.Context, work *plan.Reserve) error {
	var b *builder
	switch of := work.For.Work.(type) {
	case *plan.Create:
		b = w.newBuilder(of.Target, of.At.Node, of.Clone)
		b.unclaimed = true
	case *plan.Finish:
		b = w.newBuilder(of.Target, of.Node, of.Clone)
	default:
		return w.claimAddresses(ctx, work.For.Existing(), false)
	}
	// Its seed must wait for the addresses.
	b.target.Place, b.onlyReserve = nil, true
	err := b.converge(ctx)
	if err != nil && explain.Error(err).Code == report.RangeFull && w.last.Staging() {
		if _, err := w.remove(ctx, plan.Remove{VM: w.last, Why: plan.Surplus}); err != nil {
			return err
		}
		w.ref = pve.VMRef{}
	}
	return err
}

// ifClaimsRefused goes on without the tags for static addresses where the datacenter's tag policy forbids them.
func (b *builder) ifClaimsRefused(err error) error {
	if !pve.Concerns(err, identity.ClaimPrefix) || len(b.target.Spec.Auto()) > 0 || b.target.Unclaimed {
		return err
	}
	b.target.Unclaimed = true
	b.warn("the datacenter's tag policy forbids the tag for its address, so other stacks cannot see that it has it")
	return nil
}

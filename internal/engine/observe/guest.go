package observe

import (
	"slices"
	"strings"

	"seedd/internal/identity"
	"seedd/pve"
)

// Guest is a VM or a container.
type Guest struct {
	pve.Guest
	// Live says that its node listed it just now. Otherwise its name and status may be old.
	Live bool
}

// Listed returns what identity judges the guest by.
func (g Guest) Listed() identity.Listed {
	return identity.Listed{VMID: g.VMID, Name: g.Name, Tags: g.Tags}
}

// Stack returns the stack that the guest's tags or staging name show, or "".
func (g Guest) Stack() string { return g.Listed().Stack() }

// Stub is VM.Stub for a guest that its node has listed.
func (g Guest) Stub() bool { return g.Live && isStub(g.Name, g.Lock) }

func isStub(name, lock string) bool {
	// Lists call a nameless guest "VM 100".
	nameless := name == "" || strings.HasPrefix(name, "VM ")
	return nameless && slices.Contains([]string{"clone", "create", "destroyed"}, lock)
}

// Matching selects the guests for which the search has at least that clue.
func Matching(search identity.Search, least identity.Clue) func(Guest) bool {
	return func(g Guest) bool {
		_, clue := search.Match(g.Listed())
		return clue >= least
	}
}

// Usable leaves out loopback and link-local addresses, and those of the guest's own bridges and tunnels.
func Usable(addresses []pve.GuestAddress, macs []string) []string {
	onNIC := func(a pve.GuestAddress) bool { return slices.Contains(macs, a.MAC) }
	var usable []string
	for _, a := range addresses {
		plain := a.Addr.IsGlobalUnicast() && a.Addr.Zone() == "" // a zone may be any text
		if plain && (onNIC(a) || len(macs) == 0) && !slices.Contains(usable, a.Addr.String()) {
			usable = append(usable, a.Addr.String())
		}
	}
	return usable
}

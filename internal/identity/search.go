package identity

import (
	"slices"
	"strings"
)

// Listed is what a list of guests shows of one. The mark is not in it.
type Listed struct {
	VMID int
	Name string // "" if not known
	Tags []string
}

// Stack returns the stack that the guest's tags or staging name show, or "".
func (g Listed) Stack() string {
	for _, tag := range g.Tags {
		if stack, ok := strings.CutPrefix(tag, StackTag("")); ok {
			return stack
		}
	}
	if stack, _, ok := parseStagingName(g.Name); ok {
		return stack
	}
	return ""
}

// Clue is how strongly a list suggests that a guest is ours. Only its mark can settle that.
type Clue int

// The clues, weakest first.
const (
	NoClue   Clue = iota
	Faint         // its mark is worth a look, but if that cannot be read, it counts as a stranger
	Likely        // it may be ours with its tags taken away, so nothing is assumed until its mark is read
	Labelled      // it has the stack's tag or staging name
)

// nearIDs is how far from its home a VM is looked for when it has lost both its name and its tags.
const nearIDs = 16

// Search is the one rule for which guests may belong to a stack.
type Search struct {
	stack string
	names map[string]bool
	homes map[int]Member
	near  map[int]bool
}

// NewSearch returns the search for a stack, or with "" for every stack. Members whose tags were taken away are only
// found if they are given here, or still have their name and its default id.
func NewSearch(stack string, members ...Member) Search {
	s := Search{stack: stack, names: map[string]bool{}, homes: map[int]Member{}, near: map[int]bool{}}
	for _, m := range members {
		s.names[m.Name], s.homes[m.Home()], s.near[m.Holder().Home()] = true, m, true
		for i, id, more := 0, m.Home(), true; more && i <= nearIDs; i++ {
			s.near[id] = true
			id, more = m.Next(id)
		}
	}
	return s
}

// Stack returns the stack that is looked for, or "".
func (s Search) Stack() string { return s.stack }

// Match judges a guest. It also returns the name of the member that the guest would be, or "" if it could be any.
func (s Search) Match(g Listed) (name string, clue Clue) {
	home, atHome := s.homes[g.VMID]
	if name = home.Name; s.names[g.Name] {
		name = g.Name
	}
	stack, staged, staging := parseStagingName(g.Name)
	held, _, isHolder := g.HolderOf()
	switch {
	case isHolder && (held == s.stack || s.stack == ""):
		return "", Faint
	case staging && (stack == s.stack || s.stack == ""):
		return staged, Labelled
	case slices.Contains(g.Tags, s.tag()):
		return name, Labelled
	case g.Stack() != "" && !atHome:
		// Stacks often use the same names, so a name is a clue only on a guest that no other stack claims.
		return "", NoClue
	case g.Stack() != "":
		return name, Faint
	case s.names[g.Name], atHome && (home.IDs.Wide() || g.Name == ""):
		return name, Likely
	case g.VMID == DefaultVMID(s.stack, g.Name):
		return g.Name, Likely
	case s.near[g.VMID]:
		return name, Faint
	}
	return "", NoClue
}

func (s Search) tag() string {
	if s.stack == "" {
		return Tag
	}
	return StackTag(s.stack)
}

// OnTheWay reports whether a run may have taken the id for one of the members.
func (s Search) OnTheWay(vmid int) bool {
	for _, m := range s.homes {
		if !m.IDs.Wide() && m.IDs.Has(vmid) {
			return true
		}
	}
	return s.near[vmid]
}

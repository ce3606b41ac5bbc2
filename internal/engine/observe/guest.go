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

// InStack selects the guests that lists show as belonging to a stack, or with "" to any.
func InStack(stack string) func(Guest) bool {
	tag := identity.StackTag(stack)
	if stack == "" {
		tag = identity.Tag
	}
	return func(g Guest) bool {
		of, _, staging := identity.ParseStagingName(g.Name)
		return slices.Contains(g.Tags, tag) || staging && (of == stack || stack == "")
	}
}

// Stack returns the stack that the guest's tags or staging name show, or "".
func (g Guest) Stack() string {
	for _, tag := range g.Tags {
		if stack, ok := strings.CutPrefix(tag, identity.StackTag("")); ok {
			return stack
		}
	}
	if stack, _, ok := identity.ParseStagingName(g.Name); ok {
		return stack
	}
	return ""
}

// Untagged reports whether the guest lacks seedd's tag. Stacks often use the same names, so only then is a name a clue.
func (g Guest) Untagged() bool { return !slices.Contains(g.Tags, identity.Tag) }

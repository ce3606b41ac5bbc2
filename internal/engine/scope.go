package engine

import (
	"seedd/internal/identity"
	"seedd/internal/manifest"
)

// Scope is the VMs that a request is about. The zero Scope has none and is refused: "everything" must be asked for.
type Scope struct {
	extent   extent
	stack    string
	manifest *manifest.Stack
	choose   Choice // may narrow everyStack
	page     bool
}

type extent int

const (
	unset extent = iota
	namedVMs
	wholeStack
	everyStack
)

// Named is the VMs that a manifest names, which may be none.
func Named(stack *manifest.Stack) Scope {
	return Scope{extent: namedVMs, stack: stack.Name, manifest: stack}
}

// WholeStack is every VM that has the stack's mark.
func WholeStack(stack string) Scope {
	if stack == "" {
		return Scope{}
	}
	return Scope{extent: wholeStack, stack: stack}
}

// EveryStack is every VM that has a mark.
func EveryStack() Scope { return Scope{extent: everyStack} }

// Choice is given the stacks that the guests' tags show, in order, and returns which stacks are meant. The result is
// also asked about stacks that only a mark shows.
type Choice func(tagged []string) (meant func(stack string) bool)

// SomeStacks is a part of EveryStack, for List. The other stacks' VMs are not read.
func SomeStacks(meant func(stack string) bool) Scope {
	return Scope{extent: everyStack, choose: func([]string) func(string) bool { return meant }}
}

// PageOfStacks is SomeStacks at a cost in proportion to the page. It goes by the cluster's index, in which names lag,
// so in a large cluster it can miss a clone that has no tags yet for some seconds.
func PageOfStacks(choose Choice) Scope { return Scope{extent: everyStack, choose: choose, page: true} }

// Stack returns the stack's name, or "" for EveryStack.
func (s Scope) Stack() string { return s.stack }

// Manifest returns what Named was given, and false for any other scope.
func (s Scope) Manifest() (*manifest.Stack, bool) { return s.manifest, s.extent == namedVMs }

func (s Scope) search() identity.Search {
	if s.extent == namedVMs {
		return s.manifest.Search()
	}
	return identity.NewSearch(s.stack)
}

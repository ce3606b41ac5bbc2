// Package plan decides what to do, as a pure function of the specs and the observed cluster.
package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Plan is one step for each VM.
type Plan struct {
	Stack    string // empty when the steps span stacks
	Steps    []*Step
	Warnings []string
	Removes  bool // no VM is meant to stay, so their order does not matter
}

// Options are the choices that a manifest does not make.
type Options struct {
	Prune    bool // remove the stack's VMs that the manifest does not name
	Start    bool // start finished VMs that are stopped
	Confined bool // say nothing of guests outside the stack
	Now      time.Time
}

// Writes reports whether any step changes the cluster.
func (p *Plan) Writes() bool { return slices.ContainsFunc(p.Steps, (*Step).Writes) }

func (p *Plan) warn(text string) {
	if !slices.Contains(p.Warnings, text) {
		p.Warnings = append(p.Warnings, text)
	}
}

// CompareNames orders names as people do, with web-2 before web-10.
func CompareNames(a, b string) int {
	stem := func(name string) string { return strings.TrimRight(name, "0123456789") }
	return cmp.Or(cmp.Compare(stem(a), stem(b)), len(a)-len(b), cmp.Compare(a, b))
}

// Package plan decides what to do, as a pure function of the specs and the observed cluster.
package plan

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/report"
)

// Plan is one step for each VM.
type Plan struct {
	Stack    string   // empty when the steps span stacks
	Builds   []*Build // the templates to make before any step
	Steps    []*Step
	Warnings []string
	Order    Order

	Leases Leases
	Fixed  map[netip.Addr]bool // the addresses that the manifest names

	Holders []*observe.VM // of the kept disks of the VMs that down removes

	Narrowed bool // --vm has left VMs out
	// Bystanders are the VMs that were left out. Nothing is done to them, but no roll goes on while one is down.
	Bystanders []*Step
}

// Order is how a plan follows after.
type Order int

// The orders.
const (
	Forward  Order = iota // a group goes once those that it comes after are up
	Backward              // a group goes before those that it comes after
	AllAtOnce
)

// Options are the choices that a manifest does not make.
type Options struct {
	DeleteData bool                     // a VM may go with disks that were to be kept
	Leases     Leases                   // what PickAddresses gave, and the stack was rendered with
	Failed     map[string]*report.Error // the VMs that this run has failed on already
	Only       []string                 // the VMs and groups that are meant; all if empty
	Rebuild    []string                 // those to replace although nothing changed
	Prune      bool                     // remove the stack's VMs that the manifest does not name
	Start      bool                     // start finished VMs that are stopped
	Confined   bool                     // say nothing of guests outside the stack
	Now        time.Time
}

// Writes reports whether any step changes the cluster.
func (p *Plan) Writes() bool {
	return len(p.Builds) > 0 || slices.ContainsFunc(p.Steps, (*Step).Writes)
}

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

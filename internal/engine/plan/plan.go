// Package plan decides what to do, as a pure function of the specs and the observed cluster.
package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// Plan is one step for each VM.
type Plan struct {
	Stack    string // empty when the steps span stacks
	Steps    []*Step
	Warnings []string
	// NearStub says that a clone in progress, close to the ids that were picked, may turn out to be one of these VMs.
	NearStub bool
}

// Step is what happens to one VM.
type Step struct {
	Name   string
	Action report.Action
	// Where the VM is, or will be. A race can still give a new one another id.
	Node string
	VMID int

	shape.Goal             // Spec is nil for a VM that no manifest names
	Have       *observe.VM // nil if it does not exist
	Clone      *Clone      // set if it may have to be made
	Place      *Placement  // set if its seed must be placed or verified
	Diff       shape.Diff  // against Have, or against the template for a VM that will be made
	Start      bool
	// OnlyExpired keeps a removal from taking a VM whose time was extended meanwhile.
	OnlyExpired bool
	// Probe asks for a look at the id of a VM that seems gone, where a stub may be hidden from the token.
	Probe bool

	Reason   string
	Warnings []string
	Err      *report.Error
}

// Clone is how a VM gets to its node.
type Clone struct {
	Template pve.VMRef
	Config   pve.Options // the template's
	Full     bool
	Storage  string   // for the clone call
	Storages []string // every storage that gets a disk, on the template's node
	// Migrate says that the clone is made beside the template and then moved, to MigrateStorage if that is set.
	Migrate        bool
	MigrateStorage string
}

func (c *Clone) String() string {
	template := cmp.Or(c.Config["name"], strconv.Itoa(c.Template.VMID))
	words := "linked clone of " + template
	if c.Full {
		words = "full clone of " + template + " to " + cmp.Or(c.MigrateStorage, strings.Join(c.Storages, " and "))
	}
	if c.Migrate {
		words += ", moved from " + c.Template.Node
	}
	return words
}

// Placement is a seed and the storage that it goes on.
type Placement struct {
	File    pve.File
	Storage pve.Storage
}

// Waits reports whether the step ends by waiting for the guest. A finished VM that people stopped is not waited for.
func (s *Step) Waits() bool {
	runs := s.Start || s.Have != nil && s.Have.Running
	return runs && s.Spec != nil && shape.Waits(s.Spec) && s.Action != report.Remove && s.Action != report.CannotPlan
}

// Row returns the step as a report shows it.
func (p *Plan) Row(s *Step) report.VM {
	row := report.VM{
		Name: s.Name, VMID: s.VMID, Node: s.Node, Action: s.Action,
		Reason: s.Reason, Warnings: slices.Concat(s.Warnings, s.Diff.Warnings), Error: s.Err,
	}
	if p.Stack == "" {
		row.Stack = s.Stack
	}
	if s.Action == report.Update {
		row.Changes = s.Diff.Changes
	}
	if s.Action == report.Keep && s.Spec != nil && s.Have != nil {
		row.RebootNeeded = s.Have.Running && s.Have.Config.HasPending()
	}
	if s.Seed != "" {
		row.Seed = &report.Seed{VolID: s.Seed}
		if s.Place != nil {
			row.Seed.SHA256 = s.Place.File.SHA256
		}
	}
	if s.Spec != nil && s.Err == nil && s.Action != report.Remove && !s.Probe {
		row.Addresses = staticAddresses(s.Spec)
	}
	return row
}

func staticAddresses(spec *manifest.VM) []string {
	var addresses []string
	for _, nic := range spec.NICs {
		for _, prefix := range nic.Addresses {
			addresses = append(addresses, prefix.Addr().String())
		}
	}
	return addresses
}

// Report returns the plan as users see it.
func (p *Plan) Report() report.Report {
	r := report.Report{Stack: p.Stack, VMs: make([]report.VM, len(p.Steps)), Warnings: p.Warnings}
	for i, step := range p.Steps {
		r.VMs[i] = p.Row(step)
		if step.Action == report.Replace || step.Action == report.Create && step.Have == nil {
			r.VMs[i].Changes = []string{step.Clone.String()}
			if slices.ContainsFunc(step.Clone.Config.Drives(), pve.Drive.CloudInit) {
				r.VMs[i].Changes[0] += ", without its cloud-init drive"
			}
		}
	}
	return r
}

// CompareNames orders names as people do, with web-2 before web-10.
func CompareNames(a, b string) int {
	stem := func(name string) string { return strings.TrimRight(name, "0123456789") }
	return cmp.Or(cmp.Compare(stem(a), stem(b)), len(a)-len(b), cmp.Compare(a, b))
}

// Writes reports whether any step changes the cluster.
func (p *Plan) Writes() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Action.Writes() })
}

func (s *Step) fail(err *report.Error) { s.Action, s.Err = report.CannotPlan, err }

// existing returns a step that starts from a VM as it is.
func existing(vm *observe.VM, action report.Action) *Step {
	return &Step{
		Name: vm.Mark.Name, Action: action, Node: vm.Node, VMID: vm.VMID, Have: vm,
		Goal: shape.Goal{Stack: vm.Mark.Stack, Files: vm.Mark.Files, Seed: vm.Mark.Seed},
	}
}

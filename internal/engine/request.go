package engine

import (
	"slices"
	"time"

	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// Command is what a request asks for.
type Command string

// The commands.
const (
	Up      Command = "up"      // make the named VMs match their manifest
	Down    Command = "down"    // remove the named VMs, or a whole stack
	Start   Command = "start"   // start the named VMs, or a whole stack
	Stop    Command = "stop"    // shut them down
	Restart Command = "restart" // both, one member of a group at a time
	Adopt   Command = "adopt"   // make the VM with VMID the one that Only names
	List    Command = "ls"      // list a stack, or every stack
	GC      Command = "gc"      // remove what has expired or is unused, in a stack or in every stack
	Expire  Command = "expire"  // remove a stack's expired VMs, whose ttl is the consent
	Push    Command = "push"    // place the named VMs' seeds, or File, for another tool

	ListImages  Command = "image ls"   // list the catalogue and every stack's templates of images
	PullImage   Command = "image pull" // make a template of the newest build of the one named VM's image
	RemoveImage Command = "image rm"   // remove those templates of Image that no VM needs
)

// Known reports whether this release has the command.
func (c Command) Known() bool {
	return slices.ContainsFunc(Request{}.fields(), func(f field) bool { return slices.Contains(f.commands, c) })
}

// Request is all that a door can ask for, so a command means the same through each.
type Request struct {
	Command Command
	Scope   Scope
	Source  Source // of a Named scope; needed only to send the request to a server
	DryRun  bool   // return the plan, and write nothing
	Consent Consent
	// Confined keeps the report from telling of any guest outside the scope's stack.
	Confined bool

	// Only narrows the scope to these VMs and groups, each of which must match something. Empty narrows nothing.
	Only []string

	Rebuild []string // up: replace these VMs and groups although nothing changed
	Prune   bool     // up: remove the stack's VMs that the manifest does not name
	Start   bool     // up: start finished VMs that are stopped

	DeleteData bool // down: also free the kept disks
	VMID       int  // adopt

	Addresses bool // ls: ask the guests' agents for them

	Grace  time.Duration // gc: younger seeds may be on their way to a VM
	Pushed bool          // gc: also take files that push placed

	Nodes   []string // push: these win over the manifest's; without either, every online node
	Storage string   // push
	File    *File    // push: in place of a scope

	Image string // image rm: an image, or one template
}

// Source is the manifest that a scope was read from. It names no file that is still needed.
type Source struct {
	Text   []byte
	Name   string // what findings call it
	NoLint bool
}

// field is an optional part of a request, with the commands that use it.
type field struct {
	name     string
	set      bool
	commands []Command
}

func (r Request) fields() []field {
	consents := r.Consent.Remove || r.Consent.Replace || r.Consent.Limited || len(r.Consent.Only) > 0
	return []field{
		{"the VMs of a manifest", r.Scope.extent == namedVMs,
			[]Command{Up, Down, Adopt, Start, Stop, Restart, Push, PullImage}},
		{"a whole stack", r.Scope.extent == wholeStack, []Command{Down, Start, Stop, Restart, List, GC, Expire}},
		{"every stack", r.Scope.extent == everyStack, []Command{List, GC, ListImages, RemoveImage}},
		{"a choice of stacks", r.Scope.choose != nil, []Command{List}},
		{"addresses", r.Addresses, []Command{List}},
		{"a dry run", r.DryRun, []Command{Up, Down, Adopt, Start, Stop, Restart, GC, Expire}},
		{"consent", consents, []Command{Up, Down, Adopt, GC, RemoveImage}},
		{"a choice of VMs", len(r.Only) > 0, []Command{Up, Down, Adopt, Start, Stop, Restart}},
		{"VMs to replace", len(r.Rebuild) > 0, []Command{Up}},
		{"a VMID", r.VMID != 0, []Command{Adopt}},
		{"deleting data", r.DeleteData, []Command{Down}},
		{"prune", r.Prune, []Command{Up}},
		{"start", r.Start, []Command{Up}},
		{"a grace time", r.Grace != 0, []Command{GC}},
		{"pushed", r.Pushed, []Command{GC}},
		{"nodes", len(r.Nodes) > 0, []Command{Push}},
		{"a storage", r.Storage != "", []Command{Push}},
		{"an image", r.Image != "", []Command{RemoveImage}},
		{"a file", r.File != nil, []Command{Push}},
	}
}

// Validate refuses a request that has no scope, or a field that its command would ignore. It returns a *report.Error.
func (r Request) Validate() error {
	for _, f := range r.fields() {
		if f.set && !slices.Contains(f.commands, r.Command) {
			return report.Errorf(report.InvalidInput, "%s does not take %s", r.Command, f.name).
				Fix("that is only for %v", f.commands)
		}
	}
	for _, name := range slices.Concat(r.Only, r.Rebuild) {
		if !manifest.ValidName(name) {
			return report.Errorf(report.InvalidInput, "%.70q cannot be the name of a VM or a group", name).
				Fix("see that no variable in the command is empty")
		}
	}
	switch {
	case r.Scope.extent == unset && r.File == nil:
		return report.Errorf(report.InvalidInput, "%s was not told which VMs are meant", r.Command).
			Fix("name a manifest or a stack")
	case r.Command == Adopt && (len(r.Only) != 1 || r.VMID <= 0):
		return report.Errorf(report.InvalidInput, "adopt takes one VM").
			Fix("give its name in the manifest with --vm, and its id with --vmid")
	case r.Scope.extent != unset && r.File != nil:
		return report.Errorf(report.InvalidInput, "push takes either a manifest or a file").Fix("push one at a time")
	case r.Command == RemoveImage && r.Image == "":
		return report.Errorf(report.InvalidInput, "%s was not told which image is meant", r.Command).Fix("name one")
	case len(r.Consent.Only) > 0 && !r.Consent.Limited:
		return report.Errorf(report.Internal, "the consent names VMs, but is not limited to them")
	}
	return nil
}

// File is any image to push. Its stored name must hold its hash.
type File struct {
	pve.File
	Label string // what the report calls it
}

// Controls are how a door follows and steers a run.
type Controls struct {
	Events event.Sink
	// Stop, once closed, lets running tasks end and starts nothing new.
	Stop <-chan struct{}
	// Ask, if set, is asked once about what would be destroyed, unless the request's consent covers it.
	Ask func(doomed report.Report) bool
	// Planned, if set, is given the plan after consent and before the first write. Its files are the seeds that the
	// run may delete. An error refuses the run.
	Planned func(report.Report) error
}

package engine

import (
	"time"

	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// Command is what a request asks for.
type Command string

// The commands.
const (
	Up     Command = "up"     // make the named VMs match their manifest
	Down   Command = "down"   // remove the named VMs, or a whole stack
	List   Command = "ls"     // list a stack, or every stack
	GC     Command = "gc"     // remove what has expired or is unused, in a stack or in every stack
	Expire Command = "expire" // remove a stack's expired VMs, whose ttl is the consent
	Push   Command = "push"   // place the named VMs' seeds, or File, for another tool
)

// Request is all that a door can ask for, so a command means the same through each.
type Request struct {
	Command Command
	Scope   Scope
	DryRun  bool // up, down and gc: return the plan, and write nothing
	Consent Consent

	Prune bool // up: remove the stack's VMs that the manifest does not name
	Start bool // up: start finished VMs that are stopped

	Grace  time.Duration // gc: younger seeds may be on their way to a VM
	Pushed bool          // gc: also take files that push placed

	Nodes   []string // push: these win over the manifest's; without either, every online node
	Storage string   // push
	File    *File    // push: in place of a scope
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
}

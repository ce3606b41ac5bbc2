// Package report is the outcome of a run, in the one shape that --json, the API and the status files share.
// Its JSON only ever gains fields.
package report

import (
	"cmp"
	"slices"
	"time"
)

// Report says what a run did, or what it would do.
type Report struct {
	Stack    string   `json:"stack,omitempty"`
	VMs      []VM     `json:"vms"`
	Files    []File   `json:"files,omitempty"`
	Images   []Image  `json:"images,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Error    *Error   `json:"error,omitempty"` // a failure that belongs to no single VM
}

// VM is one machine's row. A run fills Result, a plan fills Action, and a listing fills State.
type VM struct {
	Stack  string `json:"stack,omitempty"` // only where a report may span stacks
	Name   string `json:"name"`
	VMID   int    `json:"vmid,omitempty"`
	Node   string `json:"node,omitempty"`
	Result Result `json:"result,omitempty"`
	Action Action `json:"action,omitempty"`

	// Instance tells this VM from an earlier or a later one with the same name and id.
	Instance string `json:"instance,omitempty"`
	// Loses names the disks and snapshots that go with a VM that a plan would destroy.
	Loses []string `json:"loses,omitempty"`

	State    State     `json:"state,omitempty"`
	Status   string    `json:"status,omitempty"` // running, paused or stopped
	Template string    `json:"template,omitempty"`
	Expires  time.Time `json:"expires,omitzero"`

	// User and HostKeyAlias are for SSH, in a listing. The alias changes when the guest's host keys do.
	User         string `json:"user,omitempty"`
	HostKeyAlias string `json:"host_key_alias,omitempty"`

	// Uses is what a listed VM has, or what a planned write gives it. The service holds it against a token's limits.
	Uses *Uses `json:"-"`

	Seed         *Seed    `json:"seed,omitempty"`
	Addresses    []string `json:"addresses,omitempty"`
	Reason       string   `json:"reason,omitempty"`
	Changes      []string `json:"changes,omitempty"`
	RebootNeeded bool     `json:"reboot_needed,omitempty"`
	Forced       bool     `json:"forced,omitempty"` // its guest was asked to shut down, did not, and was powered off
	Warnings     []string `json:"warnings,omitempty"`
	Error        *Error   `json:"error,omitempty"`
}

// Uses is what a VM takes of the cluster.
type Uses struct {
	Cores, MemoryBytes, DiskBytes int64
	Storages, Bridges             []string // only in a plan; Storages are those that get new disks
}

// Seed is a VM's seed volume.
type Seed struct {
	VolID    string `json:"volid"`
	SHA256   string `json:"sha256,omitempty"`
	Verified string `json:"verified,omitempty"` // hash or size; absent when this run placed nothing
}

// File is a volume that a run pushed, removed or had to leave.
type File struct {
	Stack string `json:"stack,omitempty"` // of a kept disk
	Name  string `json:"name,omitempty"`  // the VM or the file that was pushed
	Disk  string `json:"disk,omitempty"`  // the name of a kept disk; empty for a seed
	// Instance tells a kept disk from a later one with the same volume id.
	Instance string `json:"instance,omitempty"`
	Seed
	Nodes  []string `json:"nodes,omitempty"`
	Result Result   `json:"result,omitempty"`
	Action Action   `json:"action,omitempty"`
	Reason string   `json:"reason,omitempty"`
	Error  *Error   `json:"error,omitempty"`
}

// Result is what became of a VM or a file.
type Result string

// The results.
const (
	Created   Result = "created"
	Updated   Result = "updated"
	Unchanged Result = "unchanged"
	Removed   Result = "removed"
	Adopted   Result = "adopted"
	Started   Result = "started"
	Stopped   Result = "stopped"
	Restarted Result = "restarted"
	Drifted   Result = "drifted"
	Extra     Result = "extra"
	Skipped   Result = "skipped"
	Failed    Result = "failed"
)

// Action is what a plan would do.
type Action string

// The actions. The last five change nothing.
const (
	Create     Action = "create"
	Update     Action = "update"
	Replace    Action = "replace"
	Remove     Action = "remove"
	Adopt      Action = "adopt"
	Start      Action = "start"
	Stop       Action = "stop"
	Restart    Action = "restart"
	Wait       Action = "wait" // its guest has not passed its wait, and is waited for again
	Keep       Action = "unchanged"
	KeepDrift  Action = "drifted"
	KeepExtra  Action = "extra"
	CannotPlan Action = "failed"
)

// Writes reports whether the action changes the cluster.
func (a Action) Writes() bool {
	return slices.Contains([]Action{Create, Update, Replace, Remove, Adopt, Start, Stop, Restart}, a)
}

// Destroys reports whether the action needs consent.
func (a Action) Destroys() bool { return a == Replace || a == Remove }

// State is how far a listed VM has come.
type State string

// The states.
const (
	Ready       State = "ready"
	Incomplete  State = "incomplete"
	Unconfirmed State = "unconfirmed" // no run has seen its guest pass its wait
	Broken      State = "failed"      // its guest failed its wait, or its disk is gone
	Unreachable State = "unreachable"
)

// Failure returns the report of a run that got to no VM.
func Failure(stack string, cause *Error) Report {
	return Report{Stack: stack, VMs: []VM{}, Error: cause}
}

// OK reports whether nothing failed or drifted.
func (r Report) OK() bool { return r.FirstError() == nil }

// FirstError returns the run's own error, or else the first of a VM or a file, or nil.
func (r Report) FirstError() *Error {
	first := r.Error
	for _, vm := range r.VMs {
		first = cmp.Or(first, vm.Error)
	}
	for _, file := range r.Files {
		first = cmp.Or(first, file.Error)
	}
	for _, image := range r.Images {
		first = cmp.Or(first, image.Error)
	}
	return first
}

// Refused reports whether the run stopped on wrong input, before it changed anything.
func (r Report) Refused() bool { return r.Error != nil && r.Error.Code.isInput() }

// HasChanges reports whether a plan has anything left to do.
func (r Report) HasChanges() bool {
	return slices.ContainsFunc(r.VMs, func(vm VM) bool { return vm.Action.Writes() || vm.Action == Wait }) ||
		slices.ContainsFunc(r.Files, func(f File) bool { return f.Action.Writes() })
}

package plan

import (
	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// Step is what happens to one VM.
type Step struct {
	Stack, Name string
	Spec        *manifest.VM // nil for a VM that no manifest names
	Group       string       // of a VM without a spec, as far as that is known
	Work        Work
	Reason      string
	Warnings    []string
}

// Work is one of the kinds in this file, each with only the data that it needs.
type Work interface {
	// describe fills in what a plan shows of the work.
	describe(row *report.VM)
}

// Create makes a VM that does not exist.
type Create struct {
	Target
	At    pve.VMRef // a race can still give it another id
	Clone *Clone
}

// Finish completes a VM that an earlier run began.
type Finish struct {
	Target
	VM    *observe.VM
	Node  string // where it belongs, which differs from where it is until its migration
	Clone *Clone // for the case that its clone has failed, or still does; nil if the template is not at hand
}

// Update changes a finished VM in place.
type Update struct {
	Target
	VM *observe.VM
}

// Replace destroys a VM, and makes it anew.
type Replace struct {
	Old Remove
	New Create
}

// Remove destroys the very VM that was seen, and no later one with its name and id.
type Remove struct {
	VM  *observe.VM
	Why Cause
}

// Cause is why a VM is destroyed.
type Cause int

// The causes.
const (
	Asked      Cause = iota // by down
	Expired                 // it stays if its time is extended meanwhile
	Superseded              // by a replacement or a prune, so its guest is asked to shut down first
	Surplus                 // a second or a failed clone; it stays if it is put to use meanwhile
)

// Reserve makes the VM of another step exist, with settled claims on its automatic addresses, and no more.
type Reserve struct{ For *Step }

// Adopt gives the stack's mark to a VM that has none.
type Adopt struct {
	VM     *observe.VM
	Change pve.Change
}

// Power starts, stops or restarts a VM.
type Power struct {
	VM *observe.VM
	To report.Action
}

// Keep writes nothing to a VM, though it may wait for its guest.
type Keep struct{ VM *observe.VM }

// Extra is a VM of the stack that the manifest does not name, and that stays.
type Extra struct{ VM *observe.VM }

// Gone is a VM that was to be removed, and is not there.
type Gone struct{}

// Probe is Gone, once a look has shown that the stub which may be at the id does not become the VM.
type Probe struct{ At pve.VMRef }

// Refuse fails one VM, and leaves it as it is.
type Refuse struct {
	VM  *observe.VM // nil if none was read
	At  pve.VMRef   // where it may be, if it could not be read
	Err *report.Error
}

// Target is what a VM is brought to.
type Target struct {
	shape.Goal
	Place *Placement // nil if its seed is in place, and needs no proof
	Diff  shape.Diff // against the VM, or against the clone that will be made
	Start bool
}

// Placement is a seed and the storage that it goes on.
type Placement struct {
	File    pve.File
	Storage pve.Storage
}

// Existing returns the VM as it was seen, or nil.
func (s *Step) Existing() *observe.VM {
	switch work := s.Work.(type) {
	case *Finish:
		return work.VM
	case *Update:
		return work.VM
	case *Replace:
		return work.Old.VM
	case *Remove:
		return work.VM
	case *Reserve:
		return work.For.Existing()
	case *Adopt:
		return work.VM
	case *Power:
		return work.VM
	case *Keep:
		return work.VM
	case *Extra:
		return work.VM
	case *Refuse:
		return work.VM
	}
	return nil
}

// Creation returns the new VM of a Create or a Replace, or else nil.
func (s *Step) Creation() *Create {
	switch work := s.Work.(type) {
	case *Create:
		return work
	case *Replace:
		return &work.New
	}
	return nil
}

// Removal returns the old VM of a Remove or a Replace, or else nil.
func (s *Step) Removal() *Remove {
	switch work := s.Work.(type) {
	case *Remove:
		return work
	case *Replace:
		return &work.Old
	}
	return nil
}

// Target returns what the step brings its VM to, or nil if it configures none.
func (s *Step) Target() *Target {
	switch work := s.Work.(type) {
	case *Create:
		return &work.Target
	case *Replace:
		return &work.New.Target
	case *Finish:
		return &work.Target
	case *Update:
		return &work.Target
	}
	return nil
}

// Writes reports whether the step changes the cluster.
func (s *Step) Writes() bool {
	switch s.Work.(type) {
	case *Reserve, *Adopt, *Power:
		return true
	}
	return s.Target() != nil || s.Removal() != nil
}

// Leaves reports whether the step removes a VM for good, or was to.
func (s *Step) Leaves() bool {
	_, removes := s.Work.(*Remove)
	_, refuses := s.Work.(*Refuse)
	return removes || (refuses && s.Spec == nil)
}

// Interrupts reports whether the step takes a VM down, to bring it or its successor up again.
func (s *Step) Interrupts() bool {
	power, switches := s.Work.(*Power)
	_, replaces := s.Work.(*Replace)
	return replaces || (switches && power.To == report.Restart)
}

// Waits reports whether the step ends by waiting for the guest. A finished VM that people stopped is not waited for.
func (s *Step) Waits() bool {
	if s.Spec == nil || !s.Spec.Waits() {
		return false
	}
	switch work := s.Work.(type) {
	case *Create, *Finish, *Replace:
		return true
	case *Update:
		return work.Start || work.VM.Up()
	case *Power:
		return work.To != report.Stop
	case *Keep:
		return work.VM.Up()
	}
	return false
}

package identity

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// Range is an inclusive range of VMIDs.
type Range struct{ First, Last int }

// DefaultRange is where ids are derived when the manifest gives none.
func DefaultRange() Range { return Range{100_000, 999_999} }

// Size is the number of ids.
func (r Range) Size() int { return r.Last - r.First + 1 }

// Has reports whether the id is in the range.
func (r Range) Has(vmid int) bool { return r.First <= vmid && vmid <= r.Last }

// Wide reports whether the range has so many ids that two guests hardly ever want the same one.
func (r Range) Wide() bool { return r.Size() > 10_000 }

// Member is a VM as a manifest names it, whether it exists or not.
type Member struct {
	Stack, Name string
	IDs         Range // those that it may be created with
	MACs        []string
}

// DefaultVMID is the home of a member in the default range.
func DefaultVMID(stack, name string) int {
	return Member{Stack: stack, Name: name, IDs: DefaultRange()}.Home()
}

// Home is the id at which every run first tries to create the VM, so that racing runs meet there.
func (m Member) Home() int {
	sum := sha256.Sum256([]byte(m.Stack + "/" + m.Name))
	return m.IDs.First + int(binary.BigEndian.Uint64(sum[:])%uint64(m.IDs.Size()))
}

// Next returns the id to try after this one, and false once the range has been walked.
func (m Member) Next(vmid int) (int, bool) {
	if vmid++; !m.IDs.Has(vmid) {
		vmid = m.IDs.First
	}
	return vmid, vmid != m.Home()
}

// Resembles tells a restored copy of the VM from a hand-made clone, which gets new MACs and another name.
func (m Member) Resembles(name string, macs []string) bool {
	return name == m.Name || name == StagingName(m.Stack, m.Name) ||
		slices.ContainsFunc(m.MACs, func(mac string) bool { return slices.Contains(macs, mac) })
}

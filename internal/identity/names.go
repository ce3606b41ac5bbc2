package identity

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
)

// Tag is on every finished VM.
const Tag = "seedd"

// The range in which ids are derived when the manifest gives none.
const (
	FirstVMID = 100000
	LastVMID  = 999999
)

const stagingSuffix = ".seedd-new"

// StackTag is on every finished VM of the stack.
func StackTag(stack string) string { return Tag + "-" + stack }

// StagingName is a VM's name from its clone until it gets its tags, so that lists show it throughout.
func StagingName(stack, name string) string { return name + "." + stack + stagingSuffix }

// ParseStagingName undoes StagingName.
func ParseStagingName(staging string) (stack, name string, ok bool) {
	both, ok := strings.CutSuffix(staging, stagingSuffix)
	name, stack, dotted := strings.Cut(both, ".")
	return stack, name, ok && dotted
}

// DefaultVMID is HomeVMID in the default range.
func DefaultVMID(stack, name string) int { return HomeVMID(stack, name, FirstVMID, LastVMID) }

// HomeVMID is the id at which every run first tries to create a VM, so that racing runs meet there.
func HomeVMID(stack, name string, first, last int) int {
	sum := sha256.Sum256([]byte(stack + "/" + name))
	return first + int(binary.BigEndian.Uint64(sum[:])%uint64(last-first+1))
}

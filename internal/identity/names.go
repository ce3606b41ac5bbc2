package identity

import (
	"crypto/sha256"
	"fmt"
	"net"
	"strings"
)

// Tag is on every finished VM.
const Tag = "seedd"

const stagingSuffix = ".seedd-new"

// StackTag is on every finished VM of the stack.
func StackTag(stack string) string { return Tag + "-" + stack }

// StagingName is a VM's name from its clone until it gets its tags, so that lists show it throughout.
func StagingName(stack, name string) string { return name + "." + stack + stagingSuffix }

// parseStagingName undoes StagingName.
func parseStagingName(staging string) (stack, name string, ok bool) {
	both, ok := strings.CutSuffix(staging, stagingSuffix)
	name, stack, dotted := strings.Cut(both, ".")
	return stack, name, ok && dotted
}

// MAC is the address of a NIC that the manifest gives none. The first byte says "locally administered", and its
// leading zero keeps YAML 1.1 from reading the address as a number.
func MAC(stack, name string, nic int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "mac/%s/%s/%d", stack, name, nic))
	return append(net.HardwareAddr{0x02}, sum[:5]...).String()
}

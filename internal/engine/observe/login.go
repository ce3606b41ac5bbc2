package observe

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"seedd/pve"
)

// HasAgent goes by the config, since Proxmox says of an agent that is turned off only that it does not run.
func (vm *VM) HasAgent() bool {
	for part := range strings.SplitSeq(vm.Config.Current["agent"], ",") {
		if (pve.Options{"on": strings.TrimPrefix(part, "enabled=")}).On("on") {
			return true
		}
	}
	return false
}

// HostKeyAlias names the guest's SSH host keys. It changes when cloud-init draws new ones: in a new VM, and at the
// first boot with a new seed.
func (vm *VM) HostKeyAlias() string {
	keysAreOld := vm.Mark.Reseeded != 0 && vm.Mark.Reseeded == vm.PID
	sum := sha256.Sum256(fmt.Appendln(nil, vm.Instance(), vm.Mark.Files, keysAreOld))
	return fmt.Sprintf("seedd-%d-%x", vm.VMID, sum[:6])
}

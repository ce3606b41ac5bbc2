package observe

import (
	"crypto/sha256"
	"fmt"
)

// HasAgent goes by the config, since Proxmox says of an agent that is turned off only that it does not run.
func (vm *VM) HasAgent() bool { return vm.Config.Current.On("agent") }

// HostKeyAlias names the guest's SSH host keys. It changes when cloud-init draws new ones: in a new VM, and at the
// first boot with a new seed.
func (vm *VM) HostKeyAlias() string {
	sum := sha256.Sum256(fmt.Appendln(nil, vm.Instance(), vm.Mark.Files, vm.Reseeded()))
	return fmt.Sprintf("seedd-%d-%x", vm.VMID, sum[:6])
}

package plan

import (
	"fmt"
	"strconv"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// These errors stop one VM and leave the others alone. Applying can meet the exported ones again.

// Drift is the refusal to change a finished VM.
func Drift(what string) *report.Error {
	return report.Errorf(report.Drift, "%s", what).
		Fix("undo the change, or set on_change to reseed (swap the seed alone) or to replace (destroy the VM and make it anew)")
}

// indestructible returns the reason, if there is one, not to destroy the step's VM.
func indestructible(step *Step, cluster *observe.Cluster) *report.Error {
	vm, node := step.Have, cluster.Node(step.Have.Node)
	if vm.Newer {
		return Newer(vm)
	}
	for _, drive := range vm.Drives() {
		// Proxmox would destroy the VM all the same, and leave the disk with nothing that names it.
		if storage, _ := node.Storage(pve.StorageOf(drive.Volume)); drive.Owned() && storage.Offline {
			return offline(node, storage.Name).Fix("it holds the VM's disk: bring it back, or disable it to give the disk up")
		}
	}
	return Protected(vm, step.Spec)
}

// Protected returns the refusal to destroy a protected VM, unless the spec lifts the protection or the VM only inherited it.
func Protected(vm *observe.VM, spec *manifest.VM) *report.Error {
	lifted := spec != nil && spec.Protect != nil && !*spec.Protect
	if lifted || vm.Mark.State == identity.New || !vm.Config.Current.On("protection") {
		return nil
	}
	return report.Errorf(report.Protected, "VM %d is protected", vm.VMID).Fix("set protect: false for it in the manifest, and run this again")
}

// Hibernated is the refusal to change a VM that is suspended to disk.
func Hibernated(vm *observe.VM) *report.Error {
	return report.Errorf(report.StuckLock, "VM %d is hibernated, so it takes no changes", vm.VMID).Fix("resume it, and run this again")
}

// UnlockHint gives the command for a lock that only root can lift.
func UnlockHint(node string, vmid int, destroy bool) string {
	id := strconv.Itoa(vmid)
	hint := "as root on " + node + ", run: qm unlock " + id
	if destroy {
		hint += " && qm destroy " + id + " --purge (disks named vm-" + id + "-* that it did not list yet must be freed with pvesm free)"
	}
	return hint
}

// Newer is the refusal to touch a VM whose mark this release may not understand.
func Newer(vm *observe.VM) *report.Error {
	return report.Errorf(report.NewerMark, "VM %d was marked by a newer seedd", vm.VMID).Fix("upgrade seedd")
}

func duplicate(vms []*observe.VM) *report.Error {
	ids := make([]string, len(vms))
	for i, vm := range vms {
		ids[i] = fmt.Sprintf("%d on %s", vm.VMID, vm.Node)
	}
	return report.Errorf(report.Duplicate, "VMs %s have the same mark", strings.Join(ids, " and ")).
		Fix("keep one: destroy the others, or delete the first line of their descriptions")
}

func awayError(guest observe.Guest) *report.Error {
	return report.Errorf(report.NodeUnreachable, "it may be VM %d, whose node %s does not answer", guest.VMID, guest.Node).
		Fix("bring %s back, and run this again", guest.Node)
}

func offline(node *observe.Node, storage string) *report.Error {
	return report.Errorf(report.StorageUnreachable, "storage %s is offline on %s", storage, node.Name)
}

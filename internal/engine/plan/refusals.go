package plan

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
)

// These errors stop one VM and leave the others alone. Applying can meet the exported ones again.

// Drift is the refusal to change a finished VM.
func Drift(what string) *report.Error {
	return report.Errorf(report.Drift, "%s", what).Fix("undo the change, or set on_change to reseed " +
		"(swap the seed alone) or to replace (destroy the VM and make it anew)")
}

// Protected returns the refusal to destroy a protected VM, or nil if the spec lifts the protection or the VM only
// inherited it.
func Protected(vm *observe.VM, spec *manifest.VM) *report.Error {
	lifted := spec != nil && spec.Protect != nil && !*spec.Protect
	if lifted || vm.Mark.State == identity.New || !vm.Config.Current.On("protection") {
		return nil
	}
	return report.Errorf(report.Protected, "VM %d is protected", vm.VMID).
		Fix("set protect: false for it in the manifest, and run this again")
}

// Hibernated is the refusal to change a VM that is suspended to disk.
func Hibernated(vm *observe.VM) *report.Error {
	return report.Errorf(report.StuckLock, "VM %d is hibernated, so it takes no changes", vm.VMID).
		Fix("resume it, and run this again")
}

// UnlockHint gives the command for a lock that only root can lift.
func UnlockHint(node string, vmid int, destroy bool) string {
	id := strconv.Itoa(vmid)
	hint := "as root on " + node + ", run: qm unlock " + id
	if destroy {
		hint += " && qm destroy " + id + " --purge " +
			"(disks named vm-" + id + "-* that it did not list yet must be freed with pvesm free)"
	}
	return hint
}

// Newer is the refusal to touch a VM whose mark this release may not understand.
func Newer(vm *observe.VM) *report.Error {
	return report.Errorf(report.NewerMark, "VM %d was marked by a newer seedd", vm.VMID).Fix("upgrade seedd")
}

// Trouble says why a finished VM is not ready, or returns "".
func Trouble(vm *observe.VM) string {
	switch {
	case vm.HalfDestroyed:
		return "a destroy failed on it halfway, so its disks may be gone"
	case vm.Halt.Fault():
		return "it is " + string(vm.Halt)
	case vm.Mark.Wait == identity.WaitFailed:
		return "its guest failed the last wait"
	case vm.Mark.Wait != identity.WaitPassed:
		return "its guest has not been seen to pass its wait"
	}
	return ""
}

func halfDestroyed(vm *observe.VM) *report.Error {
	return report.Errorf(report.VMLost, "%s", Trouble(vm)).
		Fix("finish that with seedd down, and run this again; if the disks are there, start VM %d by hand", vm.VMID)
}

// Halted is the failure of a VM that Proxmox calls running, and whose guest does not run.
func Halted(halt observe.Halt) *report.Error {
	err := report.Errorf(report.NotReady, "it is %s", halt)
	switch halt {
	case observe.Stalled:
		return err.Fix("its storage may be full or gone: mend that, and resume it with seedd start or up --start")
	case observe.Crashed:
		return err.Fix("look at its console, and run seedd restart")
	default:
		return err.Fix("resume it with seedd start or up --start")
	}
}

// idle names the state of a VM that is not up.
func idle(vm *observe.VM) string { return cmp.Or(string(vm.Halt), "stopped") }

func neverCameUp(vm *observe.VM) *report.Error {
	return report.Errorf(report.WaitFailed, "it is %s, and %s", idle(vm), Trouble(vm)).
		Fix("give --start; wait: none suits a guest that powers itself off")
}

func duplicate(vms []*observe.VM) *report.Error {
	ids := make([]string, len(vms))
	for i, vm := range vms {
		ids[i] = fmt.Sprintf("%d on %s", vm.VMID, vm.Node)
	}
	return report.Errorf(report.Duplicate, "VMs %s have the same mark", strings.Join(ids, " and ")).
		Fix("keep one: destroy the others, or delete the first line of their descriptions")
}

func lookalike(vm *observe.VM, of identity.Member) *report.Error {
	return report.Errorf(report.MayExist,
		"VM %d on %s looks like %s, restored or edited, but has no mark that names its id", vm.VMID, vm.Node, of.Name).
		Fix("to take it over, run seedd adopt with --vm %s --vmid=%d; "+
			"to disown it, delete the mark and the tag %s", of.Name, vm.VMID, identity.StackTag(of.Stack))
}

func awayError(guest observe.Guest) *report.Error {
	return report.Errorf(report.NodeUnreachable,
		"it may be VM %d, whose node %s does not answer", guest.VMID, guest.Node).
		Fix("bring %s back, and run this again", guest.Node)
}

func offline(node *observe.Node, storage string) *report.Error {
	return report.Errorf(report.StorageUnreachable, "storage %s is offline on %s", storage, node.Name)
}

// NoQuorum is the refusal to change a cluster that has lost its quorum.
func NoQuorum() *report.Error {
	return report.Errorf(report.NoQuorum, "the cluster has no quorum, so it takes no changes").
		Fix("bring enough nodes back, see that corosync runs on each, and run this again; " +
			"if a QDevice or unequal votes give it one, the token needs Sys.Audit on / to see that")
}

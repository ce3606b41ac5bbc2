package observe

import (
	"context"
	"slices"

	"seedd/pve"
)

// Halt is why the guest of a VM that Proxmox calls running does not run. It is "" for one that does.
type Halt string

// The halts.
const (
	Paused  Halt = "paused" // also suspended to memory
	Stalled Halt = "stalled on an I/O error"
	Crashed Halt = "halted by a crash"
)

// HaltOf reads QEMU's word. The states that a VM only passes through count as running.
func HaltOf(qmpStatus string) Halt {
	switch qmpStatus {
	case "paused", "suspended", "prelaunch":
		return Paused
	case "io-error":
		return Stalled
	case "internal-error", "guest-panicked":
		return Crashed
	}
	return ""
}

// Fault reports whether nobody asked for the halt.
func (h Halt) Fault() bool { return h == Stalled || h == Crashed }

// Up reports whether the guest runs.
func (vm *VM) Up() bool { return vm.Running && vm.Halt == "" }

// TakeStatus fills in what the VM's node has just said.
func (vm *VM) TakeStatus(status pve.VMStatus) {
	vm.Running, vm.PID, vm.Halt = status.Running, status.PID, HaltOf(status.QMPStatus)
}

// ReadHalts fills Halt. This takes a request for each node that runs a marked VM.
func (c *Cluster) ReadHalts(ctx context.Context, client *pve.Client) error {
	return each(ctx, c.Online(), func(ctx context.Context, _ int, node *Node) error {
		running := slices.DeleteFunc(slices.Clone(c.VMs), func(vm *VM) bool {
			return vm.Node != node.Name || !vm.Marked || !vm.Running
		})
		if len(running) == 0 {
			return nil
		}
		statuses, err := client.QMPStatuses(ctx, node.Name)
		for _, vm := range running {
			vm.judgeHalt(statuses[vm.VMID])
		}
		return err
	})
}

func (vm *VM) judgeHalt(qmpStatus string) {
	switch {
	case qmpStatus == "prelaunch" && vm.Lock() == "backup":
		// Its process is only there for the backup.
		vm.Running = false
	case qmpStatus != "paused" || vm.Lock() == "":
		// A task that has locked it pauses it only for a while.
		vm.Halt = HaltOf(qmpStatus)
	}
}

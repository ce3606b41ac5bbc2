package observe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"seedd/internal/identity"
	"seedd/pve"
)

// VM is a guest whose config was read.
type VM struct {
	pve.VMRef
	Running bool // it has a process
	Halt    Halt // filled by ReadHalts
	PID     int
	Config  pve.VMConfig
	Asked   time.Time // when Find asked for the config

	Mark   identity.Mark // it may be inherited: see Marked
	Notes  string        // the description below the mark
	Marked bool          // the mark counts: it names this id, and this is no template
	Newer  bool          // a later release wrote the mark, so this one must leave the VM alone

	HalfDestroyed bool     // a destroy failed on it, after it may have freed disks; filled by ReadDamage
	SeedPresent   bool     // the mark's seed is on the VM's node; filled by ReadStack
	LostDisks     []string // those that a holder has made and no longer has; filled by ReadStack
	DiskBytes     int64    // the boot disk's real size, where it may exceed the config's; filled by MeasureDisk
}

// NewVM reads the mark out of a config.
func NewVM(ref pve.VMRef, config pve.VMConfig) *VM {
	m, notes, err := identity.ParseMark(config.Current["description"])
	return &VM{
		VMRef: ref, Config: config, Mark: m, Notes: notes,
		Marked: m.VMID == ref.VMID && !config.Current.On("template"),
		Newer:  errors.Is(err, identity.ErrNewer),
	}
}

// Is reports whether this is a VM with that identity, though perhaps a later one: see Instance.
func (vm *VM) Is(stack, name string) bool {
	return vm.Marked && vm.Mark.Stack == stack && vm.Mark.Name == name
}

// Restores reports whether this is a copy of a VM with that identity, under another id.
func (vm *VM) Restores(stack, name string) bool {
	return !vm.Marked && vm.Mark.Stack == stack && vm.Mark.Name == name
}

// Instance tells the VM from an earlier or a later one with the same name and id. Where the first release wrote the
// mark, the UUID that Proxmox draws for each clone stands in.
func (vm *VM) Instance() string {
	return cmp.Or(vm.Mark.Instance, pve.ParseProperties(vm.Config.Current["smbios1"]).Get("uuid"))
}

// Same reports whether this is the very VM that was seen earlier.
func (vm *VM) Same(earlier *VM) bool {
	return vm.Is(earlier.Mark.Stack, earlier.Mark.Name) && vm.VMID == earlier.VMID &&
		vm.Instance() == earlier.Instance()
}

// Drives returns the VM's current drives, and those that it will have after its pending changes.
func (vm *VM) Drives() []pve.Drive {
	return slices.Concat(vm.Config.Current.Drives(), vm.Config.Next.Drives())
}

// Disks returns the volumes that a destroy frees, each once.
func (vm *VM) Disks() []pve.Drive {
	var disks []pve.Drive
	for _, drive := range vm.Drives() {
		own := drive.Owned() && cmp.Or(pve.OwnerOf(drive.Volume), vm.VMID) == vm.VMID
		if own && !slices.ContainsFunc(disks, func(d pve.Drive) bool { return d.Volume == drive.Volume }) {
			disks = append(disks, drive)
		}
	}
	return disks
}

// Names reports whether a drive, current or pending, has the volume.
func (vm *VM) Names(volid string) bool {
	return slices.ContainsFunc(vm.Drives(), func(d pve.Drive) bool { return d.Volume == volid })
}

// Lock returns the config's lock, or "".
func (vm *VM) Lock() string { return vm.Config.Current["lock"] }

// Stub reports whether the VM is the nameless config that a clone or a restore begins with, or a destroy ends with.
// Whose it is cannot be told yet.
func (vm *VM) Stub() bool { return isStub(vm.Config.Current["name"], vm.Lock()) }

// Hibernated reports whether the VM is suspended to disk. It can then be started or destroyed, but not changed.
func (vm *VM) Hibernated() bool { return vm.Lock() == "suspended" }

// Staging reports whether the VM is still as its clone left it: it has never had a seed, or run.
func (vm *VM) Staging() bool {
	name := vm.Config.Current["name"]
	// A clone on an SDN network has its own name from the start.
	untouched := name == identity.StagingName(vm.Mark.Stack, vm.Mark.Name) ||
		(name == vm.Mark.Name && !slices.Contains(vm.Config.Current.Tags(), identity.StackTag(vm.Mark.Stack)))
	return vm.Mark.State == identity.New && !vm.Running && untouched
}

// RebootNeeded reports whether the VM runs on settings or a seed that have been changed since its start.
func (vm *VM) RebootNeeded() bool {
	return vm.Running && (vm.Config.HasPending() || vm.Reseeded())
}

// Reseeded reports whether the VM's seed was swapped under its present process.
func (vm *VM) Reseeded() bool { return vm.Mark.Reseeded != 0 && vm.Mark.Reseeded == vm.PID }

// MeasureDisk fills DiskBytes if the config shows less than is wanted. A resize that timed out can have
// grown the volume and not the config, and no later resize to that size corrects the config.
func (vm *VM) MeasureDisk(ctx context.Context, client *pve.Client, wanted int64) {
	if disk, ok := vm.Config.Current.BootDisk(); ok && disk.Owned() && disk.Size < wanted {
		// If the size cannot be read, the config's stands.
		vm.DiskBytes, _ = client.VolumeSize(ctx, vm.Node, disk.Volume)
	}
}

package observe

import (
	"context"
	"errors"
	"slices"
	"strings"

	"seedd/internal/identity"
	"seedd/internal/identity/seed"
	"seedd/internal/manifest"
	"seedd/pve"
)

// VM is a guest whose config was read.
type VM struct {
	pve.VMRef
	Running bool
	Config  pve.VMConfig

	Mark   identity.Mark // it may be inherited: see Marked
	Notes  string        // the description below the mark
	Marked bool          // the mark counts: it names this id, and this is no template
	Newer  bool          // a later release wrote the mark, so this one must leave the VM alone

	// Filled by ForStack.
	SeedPresent bool  // the mark's seed is on the VM's node
	DiskBytes   int64 // the boot disk's real size, where it may exceed what the config says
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

// Is reports whether this is the VM with that identity.
func (vm *VM) Is(stack, name string) bool {
	return vm.Marked && vm.Mark.Stack == stack && vm.Mark.Name == name
}

// Drives returns the VM's current drives, and those that it will have after its pending changes.
func (vm *VM) Drives() []pve.Drive {
	return slices.Concat(vm.Config.Current.Drives(), vm.Config.Next.Drives())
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

// Stub is VM.Stub for a guest that its node has listed.
func (g Guest) Stub() bool { return g.Live && isStub(g.Name, g.Lock) }

func isStub(name, lock string) bool {
	// Lists call a nameless guest "VM 100".
	return (name == "" || strings.HasPrefix(name, "VM ")) && slices.Contains([]string{"clone", "create", "destroyed"}, lock)
}

// Hibernated reports whether the VM is suspended to disk. It can then be started or destroyed, but not changed.
func (vm *VM) Hibernated() bool { return vm.Lock() == "suspended" }

// Staging reports whether the VM still has the name that its clone gave it.
func (vm *VM) Staging() bool {
	return vm.Config.Current["name"] == identity.StagingName(vm.Mark.Stack, vm.Mark.Name)
}

// Differs reports whether the VM was made from other seed files or another template than the spec's.
func Differs(vm *VM, spec *manifest.VM) bool {
	return vm.Mark.Template != spec.Template || vm.Mark.Files != seed.Digest(spec.Files)
}

// MeasureDisk fills DiskBytes if the config shows less than is wanted. A resize that timed out can have
// grown the volume and not the config, and no later resize to that size corrects the config.
func (vm *VM) MeasureDisk(ctx context.Context, client *pve.Client, wanted int64) {
	if disk, ok := vm.Config.Current.BootDisk(); ok && disk.Owned() && disk.Size < wanted {
		// If the size cannot be read, the config's stands.
		vm.DiskBytes, _ = client.VolumeSize(ctx, vm.Node, disk.Volume)
	}
}

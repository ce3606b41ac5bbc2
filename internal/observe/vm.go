package observe

import (
	"context"
	"errors"
	"slices"
	"strings"

	"seedd/internal/mark"
	"seedd/internal/retry"
	"seedd/pve"
)

// VM is a guest whose config was read.
type VM struct {
	pve.VMRef
	Running bool
	Config  pve.VMConfig

	Mark   mark.Mark // it may be inherited: see Marked
	Notes  string    // the description below the mark
	Marked bool      // the mark counts: it names this id, and this is no template
	Newer  bool      // a later release wrote the mark, so this one must leave the VM alone

	// Filled by ForStack.
	SeedPresent bool  // the mark's seed is on the VM's node
	DiskBytes   int64 // the boot disk's real size, where it may exceed what the config says
}

// NewVM reads the mark out of a config.
func NewVM(ref pve.VMRef, config pve.VMConfig) *VM {
	m, notes, err := mark.Parse(config.Current["description"])
	return &VM{
		VMRef: ref, Config: config, Mark: m, Notes: notes,
		Marked: m.VMID == ref.VMID && !config.Current.On("template"),
		Newer:  errors.Is(err, mark.ErrNewer),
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
	return vm.Config.Current["name"] == mark.StagingName(vm.Mark.Stack, vm.Mark.Name)
}

// What Find says of an id whose config it cannot read.
var (
	ErrGone      = errors.New("no guest has this id")
	ErrHidden    = errors.New("a guest that the token may not see has this id")
	ErrContainer = errors.New("a container has this id")
)

// Find reads the VM that has the id, starting at the given node and following it if it moved.
// It leaves Running unset.
func Find(ctx context.Context, client *pve.Client, ref pve.VMRef) (*VM, error) {
	var vm *VM
	err := retry.Do(ctx, nil, func() error {
		config, err := client.Config(ctx, ref)
		if err == nil {
			vm = NewVM(ref, config)
			return nil
		}
		kind := pve.KindOf(err)
		if !slices.Contains([]pve.Kind{pve.NoVM, pve.Forbidden, pve.Unexplained, pve.NodeDown}, kind) {
			return retry.Stop(err)
		}
		node, missing := locate(ctx, client, ref.VMID)
		switch {
		case missing != nil:
			return retry.Stop(missing)
		case node == ref.Node && kind == pve.NodeDown:
			return retry.Stop(err)
		}
		// It has moved, or has come into being or into the token's pool since the read.
		ref.Node = node
		return retry.Again(err)
	})
	return vm, err
}

func locate(ctx context.Context, client *pve.Client, vmid int) (node string, err error) {
	free, err := client.VMIDFree(ctx, vmid)
	if err != nil {
		return "", err
	} else if free {
		return "", ErrGone
	}
	index, err := client.Resources(ctx)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(index.Guests, func(g pve.Guest) bool { return g.VMID == vmid }); i >= 0 {
		if index.Guests[i].Container {
			return "", ErrContainer
		}
		return index.Guests[i].Node, nil
	}
	// It is either hidden, or went between the two reads.
	if free, err = client.VMIDFree(ctx, vmid); err != nil {
		return "", err
	} else if free {
		return "", ErrGone
	}
	return "", ErrHidden
}

// Read reads the config of every VM that is wanted, into VMs or else Unread.
func (c *Cluster) Read(ctx context.Context, client *pve.Client, wanted func(Guest) bool) error {
	guests := slices.DeleteFunc(c.SortedGuests(), func(g Guest) bool {
		// A guest that its node did not list has just moved or gone, and nothing that is known of it can be trusted.
		return g.Container || !wanted(g) && (g.Live || !c.Node(g.Node).Online)
	})
	vms, failures := make([]*VM, len(guests)), make([]error, len(guests))
	err := each(ctx, guests, func(ctx context.Context, i int, guest Guest) error {
		if !c.Node(guest.Node).Online {
			return nil
		}
		vms[i], failures[i] = Find(ctx, client, guest.VMRef)
		if vms[i] != nil && !guest.Live {
			status, _ := client.Status(ctx, vms[i].VMRef)
			guests[i].Running = status.Running
		}
		if Absent(failures[i]) || pve.KindOf(failures[i]) == pve.NodeDown {
			return nil
		}
		return failures[i]
	})
	c.VMs, c.Unread = nil, nil
	for i, guest := range guests {
		switch vm := vms[i]; {
		case vm != nil:
			vm.Running = guest.Running
			guest.Node, guest.Name, guest.Lock, guest.Live = vm.Node, vm.Config.Current["name"], vm.Lock(), true
			c.VMs, c.Guests[guest.VMID] = append(c.VMs, vm), guest
		case Absent(failures[i]):
			delete(c.Guests, guest.VMID)
		default:
			c.Unread = append(c.Unread, guest)
		}
	}
	return err
}

// Absent reports whether Find saw that no VM within the token's reach has the id.
func Absent(err error) bool {
	return errors.Is(err, ErrGone) || errors.Is(err, ErrHidden) || errors.Is(err, ErrContainer)
}

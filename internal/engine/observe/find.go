package observe

import (
	"context"
	"errors"
	"slices"
	"time"

	"seedd/internal/queueing/retry"
	"seedd/pve"
)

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
		asked := time.Now()
		config, err := client.Config(ctx, ref)
		if err == nil {
			vm = NewVM(ref, config)
			vm.Asked = asked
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
	guests := c.guestsThat(func(g Guest) bool {
		// A guest that its node did not list has just moved or gone, so nothing that is known of it holds.
		return !g.Container && (wanted(g) || (!g.Live && c.Node(g.Node).Online))
	})
	vms, failures, qmp := make([]*VM, len(guests)), make([]error, len(guests)), make([]string, len(guests))
	err := each(ctx, guests, func(ctx context.Context, i int, guest Guest) error {
		if !c.Node(guest.Node).Online {
			return nil
		}
		vms[i], failures[i] = Find(ctx, client, guest.VMRef)
		if vms[i] != nil && !guest.Live {
			status, err := client.Status(ctx, vms[i].VMRef)
			guests[i].Running, guests[i].PID, qmp[i] = status.Running, status.PID, status.QMPStatus
			// It may have moved on again, and whatever acts on it will ask anew.
			if pve.KindOf(err).Passes() && pve.KindOf(err) != pve.NodeDown {
				return err
			}
		}
		if Absent(failures[i]) || pve.KindOf(failures[i]) == pve.NodeDown {
			return nil
		}
		return failures[i]
	})
	c.VMs, c.Holders, c.Unread = nil, nil, nil
	for i, guest := range guests {
		switch vm := vms[i]; {
		case vm != nil:
			vm.Running, vm.PID = guest.Running, guest.PID
			vm.judgeHalt(qmp[i])
			guest.Node, guest.Name, guest.Lock, guest.Live = vm.Node, vm.Config.Current["name"], vm.Lock(), true
			c.Guests[guest.VMID] = guest
			if _, holds := vm.Mark.HoldsFor(); holds && vm.Marked {
				c.Holders = append(c.Holders, vm)
			} else {
				c.VMs = append(c.VMs, vm)
			}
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

package observe

import (
	"context"
	"slices"

	"seedd/internal/identity"
	"seedd/pve"
)

// HoldersOf returns the holders of a VM's kept disks, of which there should be one at most.
func (c *Cluster) HoldersOf(stack, name string) []*VM {
	return slices.DeleteFunc(slices.Clone(c.Holders), func(holder *VM) bool {
		of, _ := holder.Mark.HoldsFor()
		return holder.Mark.Stack != stack || of != name
	})
}

// UnreadHolder returns a guest on a node that does not answer, which may be the holder of the member's disks.
func (c *Cluster) UnreadHolder(member identity.Member) (Guest, bool) {
	for _, guest := range c.Unread {
		if guest.Name == identity.HolderName(member.Stack, member.Name) || guest.VMID == member.Holder().Home() {
			return guest, true
		}
	}
	return Guest{}, false
}

// DataDisk returns the drive, current or pending, that has the name as its serial.
func (vm *VM) DataDisk(name string) (pve.Drive, bool) {
	for _, drive := range vm.Config.Next.Drives() {
		if !drive.CDROM && pve.ParseProperties(vm.Config.Next[drive.Slot]).Get("serial") == name {
			return drive, true
		}
	}
	return pve.Drive{}, false
}

// readKept finds the kept disks that were made, and are no longer on their storage.
func (c *Cluster) readKept(ctx context.Context, client *pve.Client) error {
	return each(ctx, c.Holders, func(ctx context.Context, _ int, holder *VM) error {
		for _, disk := range holder.Mark.Holds {
			node := c.NodeFor(disk)
			if storage, _ := node.Storage(pve.StorageOf(disk.Volume)); !disk.Made || !storage.Active {
				continue
			}
			size, err := client.VolumeSize(ctx, node.Name, disk.Volume)
			if err != nil && pve.KindOf(err) != pve.Forbidden {
				return err
			} else if err == nil && size == 0 {
				holder.LostDisks = append(holder.LostDisks, disk.Name)
			}
		}
		return nil
	})
}

// NodeFor returns a node that sees the disk, which answers if any such does.
func (c *Cluster) NodeFor(disk identity.KeptDisk) *Node {
	if own := c.Node(disk.Node); !own.Online {
		for _, node := range c.Online() {
			if storage, _ := node.Storage(pve.StorageOf(disk.Volume)); storage.Shared && storage.Active {
				return node
			}
		}
	}
	return c.Node(disk.Node)
}

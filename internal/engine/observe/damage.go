package observe

import (
	"context"
	"slices"
	"strconv"

	"seedd/pve"
)

// ReadHealth finds what a VM's config and its node's list do not show.
func (c *Cluster) ReadHealth(ctx context.Context, client *pve.Client) error {
	if err := c.ReadHalts(ctx, client); err != nil {
		return err
	}
	return c.ReadDamage(ctx, client)
}

// ReadDamage finds the VMs that a destroy gave up on. It frees the disks first and removes the config last, so such a
// VM's config looks whole. This takes a request for each node that has a stopped VM.
func (c *Cluster) ReadDamage(ctx context.Context, client *pve.Client) error {
	return each(ctx, c.Online(), func(ctx context.Context, _ int, node *Node) error {
		stopped := slices.DeleteFunc(slices.Clone(c.VMs), func(vm *VM) bool {
			return !vm.Marked || vm.Running || vm.Node != node.Name
		})
		if len(stopped) == 0 {
			return nil
		}
		destroys, err := client.RecentTasks(ctx, node.Name, pve.TaskDestroy, 0)
		for _, vm := range stopped {
			i := slices.IndexFunc(destroys, func(t pve.Task) bool { return t.UPID.ID() == strconv.Itoa(vm.VMID) })
			if err == nil && i >= 0 && !destroys[i].OK {
				vm.HalfDestroyed, err = lostDisks(ctx, client, vm, destroys[i])
			}
		}
		return err
	})
}

// lostDisks asks the storage. A token that may not is left with whether the VM has been started since.
func lostDisks(ctx context.Context, client *pve.Client, vm *VM, destroy pve.Task) (bool, error) {
	for _, disk := range vm.Disks() {
		size, err := client.VolumeSize(ctx, vm.Node, disk.Volume)
		if pve.KindOf(err) == pve.Forbidden {
			starts, err := client.RecentTasks(ctx, vm.Node, pve.TaskStart, vm.VMID)
			since := func(start pve.Task) bool { return start.OK && start.Began.After(destroy.Began) }
			return !slices.ContainsFunc(starts, since), err
		}
		if err != nil || size == 0 {
			return err == nil, err
		}
	}
	return false, nil
}

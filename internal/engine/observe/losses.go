package observe

import (
	"context"
	"fmt"

	"seedd/pve"
)

// Losses names, for each VM that is not nil, the disks and snapshots that a destroy would take with it.
func Losses(ctx context.Context, client *pve.Client, vms []*VM) [][]string {
	losses := make([][]string, len(vms))
	_ = each(ctx, vms, func(ctx context.Context, i int, vm *VM) error {
		if vm == nil {
			return nil
		}
		for _, disk := range vm.Disks() {
			switch {
			case disk.CloudInit():
			case disk.Size == 0:
				losses[i] = append(losses[i], "disk "+disk.Volume)
			default:
				losses[i] = append(losses[i], fmt.Sprintf("disk %s (%s)", disk.Volume, pve.FormatSize(disk.Size)))
			}
		}
		snapshots, err := client.SnapshotNames(ctx, vm.VMRef)
		if err != nil {
			losses[i] = append(losses[i], "any snapshots, which could not be listed")
		}
		for _, name := range snapshots {
			losses[i] = append(losses[i], "snapshot "+name)
		}
		return nil
	})
	return losses
}

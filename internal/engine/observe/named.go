package observe

import (
	"context"

	"seedd/internal/queueing/retry"
	"seedd/pve"
)

// Named returns, by file name, every ISO that the read VMs name: in a mark, a drive, a pending change or a snapshot.
// A VM whose node fails meanwhile joins Unread.
func (c *Cluster) Named(ctx context.Context, client *pve.Client) (map[string][]string, error) {
	volumes, away := make([][]string, len(c.VMs)), make([]bool, len(c.VMs))
	err := each(ctx, c.VMs, func(ctx context.Context, i int, vm *VM) (err error) {
		volumes[i], err = namedBy(ctx, client, vm)
		if away[i] = pve.KindOf(err) == pve.NodeDown; away[i] || Absent(err) {
			return nil
		}
		return err
	})
	named := map[string][]string{}
	for i, vm := range c.VMs {
		for _, volid := range volumes[i] {
			if name := pve.ISOName(volid); name != "" {
				named[name] = append(named[name], volid)
			}
		}
		if away[i] {
			c.Unread = append(c.Unread, c.Guests[vm.VMID])
		}
	}
	return named, err
}

func namedBy(ctx context.Context, client *pve.Client, vm *VM) (volumes []string, err error) {
	var snapshots []pve.Options
	err = retry.Do(ctx, nil, func() (err error) {
		snapshots, err = client.Snapshots(ctx, vm.VMRef)
		if err == nil || pve.KindOf(err) == pve.NodeDown {
			return retry.Stop(err)
		}
		// It may have moved or gone, or another VM may have its id by now.
		now, missing := Find(ctx, client, vm.VMRef)
		if missing != nil {
			return retry.Stop(missing)
		}
		vm = now
		return retry.Again(err)
	})
	if Absent(err) {
		return nil, err
	}
	if vm.Marked {
		volumes = append(volumes, vm.Mark.Seed)
	}
	for _, options := range append(snapshots, vm.Config.Current, vm.Config.Next) {
		for _, drive := range options.Drives() {
			volumes = append(volumes, drive.Volume)
		}
	}
	return volumes, err
}

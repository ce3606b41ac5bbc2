package observe

import (
	"context"
	"slices"

	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/queueing/parallel"
	"seedd/pve"
)

// ReadMembers reads every VM that the search has a clue for.
func (c *Cluster) ReadMembers(ctx context.Context, client *pve.Client, search identity.Search) error {
	return c.Read(ctx, client, Matching(search, identity.Faint))
}

// ReadStack adds to a survey everything that planning the stack needs.
func (c *Cluster) ReadStack(ctx context.Context, client *pve.Client, stack *manifest.Stack) error {
	member, rival := Matching(stack.Search(), identity.Faint), claiming(stack)
	if err := c.Read(ctx, client, func(g Guest) bool { return member(g) || rival(g) }); err != nil {
		return err
	}
	members := slices.DeleteFunc(slices.Clone(c.VMs), func(vm *VM) bool {
		return !vm.Marked || vm.Mark.Stack != stack.Name
	})
	named := slices.ContainsFunc(stack.VMs, namesBridge) || UsesImage(stack.VMs)
	mayHaveMoved := slices.ContainsFunc(stack.VMs, func(spec manifest.VM) bool { return spec.SeedStorage != "" })
	err := parallel.All(ctx,
		func(ctx context.Context) error {
			if err := c.readTemplates(ctx, client, stack.VMs); err != nil || named || !c.inheritsOddBridge() {
				return err
			}
			return c.ReadBridges(ctx, client)
		},
		func(ctx context.Context) error {
			if !named {
				return nil
			}
			return c.ReadBridges(ctx, client)
		},
		func(ctx context.Context) error {
			if !UsesImage(stack.VMs) {
				return nil
			}
			return c.ReadImages(ctx, client)
		},
		func(ctx context.Context) error { return c.readSeeds(ctx, client, members, mayHaveMoved) },
		func(ctx context.Context) error { return readDiskSizes(ctx, client, stack.VMs, members) },
		func(ctx context.Context) error { return c.ReadHealth(ctx, client) },
		func(ctx context.Context) error { return c.readKept(ctx, client) },
	)
	if err != nil {
		return err
	}
	return c.ReadStorages(ctx, client, c.storagesOf(stack.VMs)...)
}

// ForStack surveys the cluster and reads the stack.
func ForStack(ctx context.Context, client *pve.Client, stack *manifest.Stack) (*Cluster, error) {
	c, err := Survey(ctx, client)
	if err != nil {
		return nil, err
	}
	return c, c.ReadStack(ctx, client, stack)
}

func readDiskSizes(ctx context.Context, client *pve.Client, specs []manifest.VM, members []*VM) error {
	wanted := map[string]int64{}
	for _, spec := range specs {
		wanted[spec.Name] = spec.DiskBytes
	}
	return each(ctx, members, func(ctx context.Context, _ int, vm *VM) error {
		vm.MeasureDisk(ctx, client, wanted[vm.Mark.Name])
		return ctx.Err()
	})
}

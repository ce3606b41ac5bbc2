package observe

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/pve"
)

// IDRange returns the ids that a VM may be created with.
func IDRange(spec *manifest.VM) manifest.Range {
	if spec.VMID != 0 {
		return manifest.Range{First: spec.VMID, Last: spec.VMID}
	}
	return cmp.Or(spec.VMIDRange, manifest.Range{First: identity.FirstVMID, Last: identity.LastVMID})
}

// HomeID returns the id that a VM is created with unless another guest has it.
func HomeID(stack string, spec *manifest.VM) int {
	ids := IDRange(spec)
	return identity.HomeVMID(stack, spec.Name, ids.First, ids.Last)
}

// Members surveys the cluster and reads every VM that may belong to the stack. One whose tags were taken away
// is still found if it has a spec's name or id, or the id that its own name derives.
func Members(ctx context.Context, client *pve.Client, stack string, specs []manifest.VM) (*Cluster, error) {
	c, err := Survey(ctx, client)
	if err != nil {
		return nil, err
	}
	names, ids := map[string]bool{}, map[int]bool{}
	for i := range specs {
		names[specs[i].Name], ids[HomeID(stack, &specs[i])] = true, true
	}
	inStack := InStack(stack)
	return c, c.Read(ctx, client, func(g Guest) bool {
		return inStack(g) || ids[g.VMID] || g.Untagged() && (names[g.Name] || g.VMID == identity.DefaultVMID(stack, g.Name))
	})
}

// ForStack reads everything that planning the stack needs.
func ForStack(ctx context.Context, client *pve.Client, stack *manifest.Stack) (*Cluster, error) {
	c, err := Members(ctx, client, stack.Name, stack.VMs)
	if err != nil {
		return nil, err
	}
	members := map[string]*VM{}
	for _, vm := range c.VMs {
		if vm.Marked && vm.Mark.Stack == stack.Name {
			members[vm.Mark.Name] = vm
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	named := slices.ContainsFunc(stack.VMs, namesBridge)
	if named {
		group.Go(func() error { return c.readBridges(ctx, client) })
	}
	group.Go(func() error {
		if err := c.readTemplates(ctx, client, templatesToClone(stack.VMs, members)); err != nil || named || !c.inheritsOddBridge() {
			return err
		}
		return c.readBridges(ctx, client)
	})
	group.Go(func() error { return c.readSeeds(ctx, client, members) })
	group.Go(func() error { return readDiskSizes(ctx, client, stack.VMs, members) })
	return c, group.Wait()
}

func readDiskSizes(ctx context.Context, client *pve.Client, specs []manifest.VM, members map[string]*VM) error {
	return each(ctx, specs, func(ctx context.Context, _ int, spec manifest.VM) error {
		if vm := members[spec.Name]; vm != nil {
			vm.MeasureDisk(ctx, client, spec.DiskBytes)
		}
		return ctx.Err()
	})
}

package observe

import (
	"context"
	"slices"

	"seedd/internal/manifest"
	"seedd/pve"
)

// ReadStorages lists every storage of each node that the survey showed without one of these, so that a refusal can
// say what is wrong with it.
func (c *Cluster) ReadStorages(ctx context.Context, client *pve.Client, names ...string) error {
	return each(ctx, c.Online(), func(ctx context.Context, _ int, node *Node) error {
		lacks := func(name string) bool {
			_, has := node.Storage(name)
			return !has && name != ""
		}
		if !slices.ContainsFunc(names, lacks) {
			return nil
		}
		all, err := client.Storages(ctx, node.Name)
		if err == nil {
			node.Storages = all
		}
		return err
	})
}

// storagesOf returns the storages that the specs and their templates name.
func (c *Cluster) storagesOf(specs []manifest.VM) (names []string) {
	for _, spec := range specs {
		names = append(names, spec.Storage, spec.SeedStorage, spec.ImageStorage)
		for _, disk := range spec.Disks {
			names = append(names, disk.Storage)
		}
	}
	for _, template := range c.Templates {
		for _, drive := range template.Drives() {
			names = append(names, pve.StorageOf(drive.Volume))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

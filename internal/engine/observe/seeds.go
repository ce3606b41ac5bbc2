package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"seedd/internal/identity/seed"
	"seedd/pve"
)

// Shelf is one storage as one node sees it.
type Shelf struct{ Node, Storage string }

// Stored is a file that seedd named, and where it was seen.
type Stored struct {
	pve.Volume
	Name seed.Name
	Node string
}

// Shelf returns the place to look for a node's files. It is the same for every node if the storage is surely shared.
func (c *Cluster) Shelf(node, storage string) Shelf {
	if own, _ := c.Node(node).Storage(storage); own.SurelyShared() && own.Active {
		for _, first := range c.Online() {
			if s, _ := first.Storage(storage); s.Active {
				return Shelf{first.Name, storage}
			}
		}
	}
	return Shelf{node, storage}
}

// Shelves returns every place that can hold seeds, and the storages for ISOs that some node cannot reach now.
func (c *Cluster) Shelves() (shelves []Shelf, offline []string) {
	for _, node := range c.Online() {
		for _, storage := range node.Storages {
			switch shelf := c.Shelf(node.Name, storage.Name); {
			case !storage.Holds("iso") || shelf.Node != node.Name:
			case storage.Active:
				shelves = append(shelves, shelf)
			case storage.Offline && !slices.Contains(offline, storage.Name):
				offline = append(offline, storage.Name)
			}
		}
	}
	return shelves, offline
}

// ListSeeds lists seedd's files on the shelves. A shelf that cannot be listed is returned in unlisted.
func ListSeeds(ctx context.Context, client *pve.Client, shelves []Shelf) (seeds []Stored, unlisted []error) {
	found, failures := make([][]Stored, len(shelves)), make([]error, len(shelves))
	_ = each(ctx, shelves, func(ctx context.Context, i int, shelf Shelf) error {
		volumes, err := client.ISOs(ctx, shelf.Node, shelf.Storage)
		if err != nil {
			failures[i] = fmt.Errorf("storage %s on %s cannot be listed: %w", shelf.Storage, shelf.Node, err)
		}
		for _, volume := range volumes {
			if name, ok := seed.ParseName(pve.ISOName(volume.ID)); ok {
				found[i] = append(found[i], Stored{Volume: volume, Name: name, Node: shelf.Node})
			}
		}
		return nil
	})
	return slices.Concat(found...), slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

// readSeeds finds out whether each member's seed is on its node.
func (c *Cluster) readSeeds(ctx context.Context, client *pve.Client, members map[string]*VM) error {
	vms := slices.DeleteFunc(slices.Collect(maps.Values(members)), func(vm *VM) bool { return vm.Mark.Seed == "" })
	shelves := map[Shelf]bool{}
	for _, vm := range vms {
		shelves[c.Shelf(vm.Node, pve.StorageOf(vm.Mark.Seed))] = true
	}
	// Whatever is not listed is asked for by name, so a failed listing only costs requests.
	c.Seeds, _ = ListSeeds(ctx, client, slices.Collect(maps.Keys(shelves)))
	type copyOf struct{ volid, node string }
	listed := map[copyOf]bool{}
	for _, stored := range c.Seeds {
		listed[copyOf{stored.ID, stored.Node}] = stored.Size > 0
	}
	return each(ctx, vms, func(ctx context.Context, _ int, vm *VM) error {
		vm.SeedPresent = listed[copyOf{vm.Mark.Seed, c.Shelf(vm.Node, pve.StorageOf(vm.Mark.Seed)).Node}]
		if !vm.SeedPresent {
			// If this fails too, placing the seed will say why.
			size, _ := client.VolumeSize(ctx, vm.Node, vm.Mark.Seed)
			vm.SeedPresent = size > 0
		}
		return ctx.Err()
	})
}

// Named returns the file name of every ISO that the read VMs name: in a mark, a drive, a pending change or a snapshot.
// It leaves the storage out, because two storages can be one directory.
func (c *Cluster) Named(ctx context.Context, client *pve.Client) (map[string]bool, error) {
	var mu sync.Mutex
	named := map[string]bool{}
	err := each(ctx, c.VMs, func(ctx context.Context, _ int, vm *VM) error {
		snapshots, err := client.Snapshots(ctx, vm.VMRef)
		if err != nil {
			if _, missing := Find(ctx, client, vm.VMRef); Absent(missing) {
				return nil
			}
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if vm.Marked {
			named[pve.ISOName(vm.Mark.Seed)] = true
		}
		for _, options := range append(snapshots, vm.Config.Current, vm.Config.Next) {
			for _, drive := range options.Drives() {
				named[pve.ISOName(drive.Volume)] = true
			}
		}
		return nil
	})
	return named, err
}

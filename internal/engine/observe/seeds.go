package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"seedd/internal/identity/seed"
	"seedd/pve"
)

// Location is one storage as one node sees it.
type Location struct{ Node, Storage string }

// Stored is a file that seedd named, and where it was seen.
type Stored struct {
	pve.Volume
	Name seed.Name
	Node string
}

// Location returns where to look for a node's files. It is the same for every node if the storage is surely shared.
func (c *Cluster) Location(node, storage string) Location {
	if own, _ := c.Node(node).Storage(storage); own.SurelyShared() && own.Active {
		for _, first := range c.Online() {
			if s, _ := first.Storage(storage); s.Active {
				return Location{first.Name, storage}
			}
		}
	}
	return Location{node, storage}
}

// Locations returns every place that can hold seeds, and the storages for ISOs that some node cannot reach now.
func (c *Cluster) Locations() (places []Location, offline []string) {
	for _, node := range c.Online() {
		for _, storage := range node.Storages {
			switch place := c.Location(node.Name, storage.Name); {
			case !storage.Holds("iso") || place.Node != node.Name:
			case storage.Active:
				places = append(places, place)
			case storage.Offline && !slices.Contains(offline, storage.Name):
				offline = append(offline, storage.Name)
			}
		}
	}
	return places, offline
}

// ListSeeds lists seedd's files in the places, and returns an error for each that cannot be listed.
func ListSeeds(ctx context.Context, client *pve.Client, places []Location) (seeds []Stored, unlisted []error) {
	found, failures := make([][]Stored, len(places)), make([]error, len(places))
	_ = each(ctx, places, func(ctx context.Context, i int, place Location) error {
		volumes, err := client.ISOs(ctx, place.Node, place.Storage)
		if err != nil {
			failures[i] = fmt.Errorf("storage %s on %s cannot be listed: %w", place.Storage, place.Node, err)
		}
		for _, volume := range volumes {
			if name, ok := seed.ParseName(pve.ISOName(volume.ID)); ok {
				found[i] = append(found[i], Stored{Volume: volume, Name: name, Node: place.Node})
			}
		}
		return nil
	})
	return slices.Concat(found...), slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

// readSeeds finds out whether each member's seed is on its node. If seeds may have moved, it looks on every storage.
func (c *Cluster) readSeeds(ctx context.Context, client *pve.Client, members []*VM, mayHaveMoved bool) error {
	vms := slices.DeleteFunc(slices.Clone(members), func(vm *VM) bool { return vm.Mark.Seed == "" })
	for _, vm := range members {
		vm.SeedPresent = vm.Mark.Adopted
	}
	places := map[Location]bool{}
	for _, vm := range vms {
		places[c.Location(vm.Node, pve.StorageOf(vm.Mark.Seed))] = true
	}
	if all, _ := c.Locations(); mayHaveMoved && len(vms) > 0 {
		for _, place := range all {
			places[place] = true
		}
	}
	// Whatever is not listed is asked for by name, so a failed listing only costs requests.
	c.Seeds, _ = ListSeeds(ctx, client, slices.Collect(maps.Keys(places)))
	type copyOf struct{ volid, node string }
	listed := map[copyOf]bool{}
	for _, stored := range c.Seeds {
		listed[copyOf{stored.ID, stored.Node}] = stored.Size > 0
	}
	return each(ctx, vms, func(ctx context.Context, _ int, vm *VM) error {
		vm.SeedPresent = listed[copyOf{vm.Mark.Seed, c.Location(vm.Node, pve.StorageOf(vm.Mark.Seed)).Node}]
		// The plan says what is wrong with a storage that the node cannot use.
		if storage, _ := c.Node(vm.Node).Storage(pve.StorageOf(vm.Mark.Seed)); vm.SeedPresent || !storage.Active {
			return nil
		}
		size, err := client.VolumeSize(ctx, vm.Node, vm.Mark.Seed)
		vm.SeedPresent = size > 0
		return err
	})
}

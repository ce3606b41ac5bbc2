package access

import (
	"maps"
	"slices"

	"seedd/internal/engine/plan"
)

// templatePaths returns the paths that cover a template that is yet to be made.
func templatePaths(b *plan.Build) []string {
	if b.Pool != "" {
		return []string{"/pool/" + b.Pool, allVMs}
	}
	return []string{allVMs}
}

func (c *collector) build(b *plan.Build) {
	c.vm = templatePaths(b)
	const why = "make templates from images"
	for _, privilege := range []string{"VM.Allocate", "VM.Audit", "VM.Config.Disk"} {
		c.onVM(why, privilege)
	}
	for _, key := range slices.Sorted(maps.Keys(b.Hardware)) {
		c.onVM(why, optionPrivilege(key))
		c.device(key, b.Hardware[key])
	}
	files := StoragePath(b.Files.Name)
	c.on(files, "store images", "Datastore.AllocateTemplate")
	c.on(files, "list images", "Datastore.Audit", "Datastore.AllocateSpace")
	c.on(files, "delete images once they are imported", "Datastore.Allocate")
	c.on(StoragePath(b.Disks.Name), "create disks", "Datastore.AllocateSpace")
}

package manifest

import "slices"

// Disk is a data disk.
type Disk struct {
	Name    string // also its serial
	Bytes   int64
	Storage string // "" for that of the boot disk
	Keep    bool   // it outlives its VM
}

// Keeps returns the names of the disks that outlive the VM.
func (vm VM) Keeps() (names []string) {
	for _, disk := range vm.Disks {
		if disk.Keep {
			names = append(names, disk.Name)
		}
	}
	return names
}

func diskKeys() []key[Disk] {
	return []key[Disk]{
		identifying(field("name", "The disk's name, and its serial in the guest.",
			matching(diskFormat), func(d *Disk) *string { return &d.Name })),
		field("size", "Its size, such as 100G. It only grows.",
			diskSize(), func(d *Disk) *int64 { return &d.Bytes }),
		field("storage", "Its storage. Default: the boot disk's.",
			matching(storageFormat), func(d *Disk) *string { return &d.Storage }),
		identifying(field("keep", "Whether it outlives its VM, until `down --delete-data`. Default: false.",
			boolean(), func(d *Disk) *bool { return &d.Keep })),
	}
}

func diskList() kind[[]Disk] {
	const maxDisks = 24 // a SCSI bus has 31 slots
	keys := diskKeys()
	return kind[[]Disk]{oneOrMany(schema{Ref: diskRef}), func(v value) (disks []Disk) {
		for _, item := range v.items(maxDisks) {
			if item.key = "each entry of disks"; !item.isMap() {
				continue
			}
			var disk Disk
			faults := v.l.errors
			decode(item, keys, &disk)
			switch {
			case v.l.errors > faults, v.l.NamesOnly:
			case disk.Name == "" || disk.Bytes == 0:
				item.fail("write it like {name: data, size: 100G}", "needs a name and a size")
			case slices.ContainsFunc(disks, func(other Disk) bool { return other.Name == disk.Name }):
				item.fail("rename one of them", "needs a name of its own, and two are called %s", disk.Name)
			}
			disks = append(disks, disk)
		}
		return disks
	}}
}

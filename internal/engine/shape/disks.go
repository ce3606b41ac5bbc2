package shape

import (
	"cmp"
	"slices"
	"strconv"

	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// DataDisk is a disk of the spec, with where it is or will be.
type DataDisk struct {
	manifest.Disk
	On pve.Storage
	// Volume is set for one that a holder has, or is to have. Until that holder exists, its id in it is zero.
	Volume string
}

// Growth is a disk to grow.
type Growth struct {
	pve.Drive
	To int64
}

// dataDisks attaches those that the VM lacks, which it knows by their serials, and grows the others.
func (b *builder) dataDisks() *report.Error {
	for _, disk := range b.Disks {
		drive, has := b.vm.DataDisk(disk.Name)
		switch {
		case !has:
			if conflict := b.attach(disk); conflict != nil {
				return conflict
			}
			continue
		case disk.Keep && pve.OwnerOf(drive.Volume) == b.vm.VMID:
			b.warn("disk %s is the VM's own, as after a restore, a move or without keep, so seedd will not destroy "+
				"this VM: copy the data to a kept disk of another name, or drop keep", disk.Name)
		case !disk.Keep && disk.Volume == drive.Volume:
			b.warn("disk %s was made with keep, and outlives its VM until down --delete-data", disk.Name)
		}
		b.grow("disk "+disk.Name, drive, drive.Size, disk.Bytes)
	}
	return nil
}

func (b *builder) attach(disk DataDisk) *report.Error {
	slots := scsiSlots
	if controller := b.have["scsihw"]; controller == "" || controller == "lsi" || controller == "lsi53c810" {
		slots = 14
	}
	for i := 1; i < slots; i++ {
		slot := "scsi" + strconv.Itoa(i)
		if b.have[slot] != "" || !b.free(slot) || b.Main.Set[slot] != "" || slices.Contains(b.Main.Delete, slot) {
			continue
		}
		b.Main.Set[slot] = cmp.Or(disk.Volume, disk.On.NewDrive(disk.Bytes)) + ",serial=" + disk.Name
		b.note("disk %s: %s on %s", disk.Name, pve.FormatSize(disk.Bytes), disk.On.Name)
		return nil
	}
	return report.Conflict("disks", "no SCSI slot is free for disk %s", disk.Name).Fix("give the VM fewer disks")
}

func (b *builder) grow(what string, drive pve.Drive, have, want int64) {
	switch {
	case b.Grown[drive.Volume]:
	case have < want:
		b.Grow = append(b.Grow, Growth{drive, want})
		b.note("%s: %s to %s", what, pve.FormatSize(have), pve.FormatSize(want))
	case have > want+roundingSlack:
		b.warn("its %s has %s and stays so: disks only grow", what, pve.FormatSize(have))
	}
}

package pve

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Drive is a disk or a CD-ROM in a VM's config.
type Drive struct {
	Slot   string // scsi0
	Volume string // a volume id, a path, "none" or "cdrom"
	CDROM  bool
	Size   int64
}

// Bus returns a key without its number: "scsi" for scsi0, and "" for a key that has none.
func Bus(key string) string {
	if bus := strings.TrimRight(key, "0123456789"); bus != key {
		return bus
	}
	return ""
}

// ParseDrive reads an option, and reports whether it is a drive.
func ParseDrive(key, value string) (Drive, bool) {
	buses := []string{"ide", "sata", "scsi", "virtio", "efidisk", "tpmstate", "unused"}
	if value == "" || !slices.Contains(buses, Bus(key)) {
		return Drive{}, false
	}
	p := ParseProperties(value)
	return Drive{
		Slot:   key,
		Volume: cmp.Or(p.Get(""), p.Get("file"), p.Get("volume")),
		CDROM:  p.Get("media") == "cdrom",
		Size:   parseSize(p.Get("size")),
	}, true
}

// CloudInit reports whether this is the drive that Proxmox generates.
func (d Drive) CloudInit() bool {
	name, _, _ := strings.Cut(d.Volume[strings.LastIndexAny(d.Volume, ":/")+1:], ".")
	return StorageOf(d.Volume) != "" && ISOName(d.Volume) == "" &&
		(name == "cloudinit" || (strings.HasPrefix(name, "vm-") && strings.HasSuffix(name, "-cloudinit")))
}

// Owned reports whether the volume belongs to the VM, so that a clone copies it and a destroy frees it.
func (d Drive) Owned() bool { return StorageOf(d.Volume) != "" && (!d.CDROM || d.CloudInit()) }

// Allocates reports whether the value asks for a new volume, as "ceph:32" does.
func (d Drive) Allocates() bool {
	_, size, _ := strings.Cut(d.Volume, ":")
	_, err := strconv.ParseFloat(size, 64)
	return err == nil
}

// Drives returns the VM's drives, by slot.
func (o Options) Drives() []Drive {
	var drives []Drive
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if drive, ok := ParseDrive(key, o[key]); ok {
			drives = append(drives, drive)
		}
	}
	return drives
}

// BootDisk returns the first disk in the boot order, or else the one that firmware would most likely pick.
func (o Options) BootDisk() (Drive, bool) {
	slots := append(o.BootOrder(), o["bootdisk"])
	drives := o.Drives()
	for _, bus := range []string{"scsi", "virtio", "sata", "ide"} {
		for _, drive := range drives {
			if Bus(drive.Slot) == bus {
				slots = append(slots, drive.Slot)
			}
		}
	}
	for _, slot := range slots {
		if drive, ok := ParseDrive(slot, o[slot]); ok && !drive.CDROM && !drive.CloudInit() {
			return drive, true
		}
	}
	return Drive{}, false
}

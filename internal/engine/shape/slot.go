package shape

import (
	"cmp"
	"strconv"
	"strings"

	"seedd/internal/identity/seed"
	"seedd/internal/report"
	"seedd/pve"
)

const scsiSlots = 31

// pickSlot keeps the seed where it is, unless the VM is new and the spec names a slot, or config wants that one.
func (b *builder) pickSlot() (string, *report.Error) {
	own, asked := b.ownSlot(), b.Spec.SeedSlot
	switch drive, taken := pve.ParseDrive(asked, b.have[asked]); {
	case b.Spec.Config[own] != "" && b.vm.Running:
		return "", report.Conflict("config", "%s is running, and %s holds its seed", b.Spec.Name, own).
			Fix("use another slot, or stop the VM so that the seed can move")
	case own != "" && b.Spec.Config[own] == "" && (asked == "" || !b.isNew):
		return own, nil
	case taken && !drive.CDROM && !drive.CloudInit():
		return "", report.Conflict("seed_slot", "seed_slot %s holds a disk", asked).
			Fix("name a free slot, or leave seed_slot out")
	case asked != "":
		return asked, nil
	}
	return b.defaultSlot()
}

// ownSlot returns the slot that holds a seed of this VM, or "".
func (b *builder) ownSlot() string {
	for _, drive := range b.have.Drives() {
		name, _ := seed.ParseName(pve.ISOName(drive.Volume))
		if !name.Pushed && name.Stack == b.Stack && name.VM == b.Spec.Name {
			return drive.Slot
		}
	}
	return ""
}

// defaultSlot returns the slot on which the guest is most likely to see a disc.
func (b *builder) defaultSlot() (string, *report.Error) {
	if strings.HasPrefix(cmp.Or(b.Spec.Config["scsihw"], b.have["scsihw"]), "virtio") {
		for i := range scsiSlots {
			if slot := "scsi" + strconv.Itoa(i); b.free(slot) {
				return slot, nil
			}
		}
	}
	for _, drive := range b.have.Drives() {
		if b.isSeed(drive) {
			return drive.Slot, nil
		}
	}
	for _, slot := range []string{"ide2", "ide0"} {
		if b.free(slot) {
			return slot, nil
		}
	}
	return "", report.Conflict("seed_slot", "the template has no free slot that a guest is sure to see").
		Fix("set seed_slot, such as sata0")
}

// free reports whether the slot has no drive, or one without a disc.
func (b *builder) free(slot string) bool {
	empty := func(options pve.Options) bool {
		drive, taken := pve.ParseDrive(slot, options[slot])
		return !taken || drive.Volume == "none"
	}
	return empty(b.have) && empty(b.vm.Config.Current) && b.Spec.Config[slot] == ""
}

func (b *builder) warnOfSlot(slot string) {
	windows := strings.HasPrefix(b.have["ostype"], "w")
	disk, _ := b.have.BootDisk()
	if windows && b.Spec.SeedSlot == "" && pve.Bus(slot) == "scsi" && pve.Bus(disk.Slot) != "scsi" {
		b.warn("the seed is on %s, which Windows sees only with the VirtIO SCSI driver: "+
			"without it, set seed_slot to a SATA or IDE slot", slot)
	}
	if !windows && pve.Bus(slot) == "ide" && b.have["bios"] == "ovmf" {
		b.warn("the seed is on %s, where UEFI Linux guests often miss it: "+
			"use a virtio SCSI controller, or set seed_slot", slot)
	}
}

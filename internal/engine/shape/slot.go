package shape

import (
	"cmp"
	"strconv"
	"strings"

	"seedd/internal/identity/seed"
	"seedd/pve"
)

const scsiSlots = 31

// pickSlot keeps the seed where it is, unless the VM is new and the spec names a slot, or config wants that one.
func (b *builder) pickSlot() (string, *Conflict) {
	own, asked := b.ownSlot(), b.Spec.SeedSlot
	switch drive, taken := pve.ParseDrive(asked, b.have[asked]); {
	case b.Spec.Config[own] != "" && b.vm.Running:
		return "", Conflictf("config", "use another slot, or stop the VM so that the seed can move", "%s is running, and %s holds its seed", b.Spec.Name, own)
	case own != "" && b.Spec.Config[own] == "" && (asked == "" || !b.isNew):
		return own, nil
	case taken && !drive.CDROM && !drive.CloudInit():
		return "", Conflictf("seed_slot", "name a free slot, or leave seed_slot out", "seed_slot %s holds a disk", asked)
	case asked != "":
		return asked, nil
	}
	return b.defaultSlot()
}

// ownSlot returns the slot that holds a seed of this VM, or "".
func (b *builder) ownSlot() string {
	for _, drive := range b.have.Drives() {
		if name, _ := seed.ParseName(pve.ISOName(drive.Volume)); !name.Pushed && name.Stack == b.Stack && name.VM == b.Spec.Name {
			return drive.Slot
		}
	}
	return ""
}

// defaultSlot returns the slot on which the guest is most likely to see a disc.
func (b *builder) defaultSlot() (string, *Conflict) {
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
	return "", Conflictf("seed_slot", "set seed_slot, such as sata0", "the template has no free slot that a guest is sure to see")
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
	if disk, _ := b.have.BootDisk(); windows && b.Spec.SeedSlot == "" && pve.Bus(slot) == "scsi" && pve.Bus(disk.Slot) != "scsi" {
		b.Warnings = append(b.Warnings, "the seed is on "+slot+", which Windows sees only with the VirtIO SCSI driver: without it, set seed_slot to a SATA or IDE slot")
	}
	if !windows && pve.Bus(slot) == "ide" && b.have["bios"] == "ovmf" {
		b.Warnings = append(b.Warnings, "the seed is on "+slot+", where UEFI Linux guests often miss it: use a virtio SCSI controller, or set seed_slot")
	}
}

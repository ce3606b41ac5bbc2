package shape

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/observe"
	"seedd/internal/seed"
	"seedd/pve"
)

const scsiSlots = 31

// seed attaches ours and removes every other: a guest reads only one, and need not pick ours.
func (b *builder) seed() *Conflict {
	slot, conflict := b.pickSlot()
	if conflict != nil {
		return conflict
	}
	b.SeedSlot = slot
	if b.set(slot, b.Seed+",media=cdrom", func(have, _ string) bool {
		drive, _ := pve.ParseDrive(slot, have)
		return drive.Volume == b.Seed
	}) {
		b.note("seed: attached on %s", slot)
	}

	drives := b.have.Drives()
	if !b.vm.Running {
		drives = append(drives, b.vm.Config.Current.Drives()...)
	}
	for _, drive := range drives {
		if drive.Slot != slot && b.isSeed(drive) && !slices.Contains(b.Main.Delete, drive.Slot) {
			b.Main.Delete = append(b.Main.Delete, drive.Slot)
			b.note("%s: removed, since it holds another seed", drive.Slot)
		}
	}
	windows := strings.HasPrefix(b.have["ostype"], "w")
	if disk, _ := b.have.BootDisk(); b.isNew && windows && b.Spec.SeedSlot == "" && pve.Bus(slot) == "scsi" && pve.Bus(disk.Slot) != "scsi" {
		b.Warnings = append(b.Warnings, "the seed is on "+slot+", which Windows sees only with the VirtIO SCSI driver: without it, set seed_slot to a SATA or IDE slot")
	}
	if b.isNew && !windows && pve.Bus(slot) == "ide" && b.have["bios"] == "ovmf" {
		b.Warnings = append(b.Warnings, "the seed is on "+slot+", where UEFI Linux guests often miss it: use a virtio SCSI controller, or set seed_slot")
	}
	return nil
}

func (b *builder) isSeed(drive pve.Drive) bool {
	if _, asked := b.Spec.Config[drive.Slot]; asked {
		return false
	}
	_, named := seed.ParseName(pve.ISOName(drive.Volume))
	return drive.CloudInit() || named || b.isNew && LooksLikeSeed(drive)
}

// LooksLikeSeed reports whether an inherited ISO is taken for a seed. The API does not give a file's label, so its name decides.
func LooksLikeSeed(drive pve.Drive) bool {
	name := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(pve.ISOName(drive.Volume)))
	return slices.ContainsFunc([]string{"seed", "cidata", "cloudinit", "nocloud", "userdata", "configdrive"},
		func(word string) bool { return strings.Contains(name, word) })
}

// Detach removes the inherited seed ISOs, which would block a migration.
func Detach(vm *observe.VM) pve.Change {
	var change pve.Change
	for _, drive := range vm.Config.Current.Drives() {
		if LooksLikeSeed(drive) {
			change.Delete = append(change.Delete, drive.Slot)
		}
	}
	return change
}

func (b *builder) pickSlot() (string, *Conflict) {
	drives := b.have.Drives()
	own := slices.IndexFunc(drives, func(d pve.Drive) bool {
		name, _ := seed.ParseName(pve.ISOName(d.Volume))
		return !name.Pushed && name.Stack == b.Stack && name.VM == b.Spec.Name
	})
	asked := b.Spec.SeedSlot
	switch drive, taken := pve.ParseDrive(asked, b.have[asked]); {
	case own >= 0 && (asked == "" || !b.isNew):
		return drives[own].Slot, nil
	case taken && !drive.CDROM && !drive.CloudInit():
		return "", &Conflict{"seed_slot", fmt.Sprintf("seed_slot %s holds a disk", asked), "name a free slot, or leave seed_slot out"}
	case asked != "":
		return asked, nil
	}

	controller, ok := b.Spec.Config["scsihw"]
	if !ok {
		controller = b.have["scsihw"]
	}
	for i := 0; i < scsiSlots && strings.HasPrefix(controller, "virtio"); i++ {
		if slot := "scsi" + strconv.Itoa(i); b.free(slot) {
			return slot, nil
		}
	}
	if i := slices.IndexFunc(drives, b.isSeed); i >= 0 {
		return drives[i].Slot, nil
	}
	for _, slot := range []string{"ide2", "ide0"} {
		if drive, _ := pve.ParseDrive(slot, b.have[slot]); b.free(slot) || drive.Volume == "none" && b.Spec.Config[slot] == "" {
			return slot, nil
		}
	}
	return "", &Conflict{"seed_slot", "the template has no free slot that a guest is sure to see", "set seed_slot, such as sata0"}
}

func (b *builder) free(slot string) bool {
	return b.have[slot] == "" && b.vm.Config.Current[slot] == "" && b.Spec.Config[slot] == ""
}

// bootOrder applies the manifest's order, or else makes sure that a new VM does not try CD-ROMs alone.
func (b *builder) bootOrder() {
	want, asked := b.Spec.Config["boot"]
	if !asked {
		order := b.have.BootOrder()
		disk, hasDisk := b.have.BootDisk()
		boots := slices.ContainsFunc(order, func(device string) bool {
			drive, _ := pve.ParseDrive(device, b.have[device])
			return !drive.CDROM && !drive.CloudInit()
		})
		// Proxmox leaves a blank when the order's last device is removed, and then boots nothing.
		emptied := b.have["boot"] != "" && strings.TrimSpace(b.have["boot"]) == ""
		if !b.isNew || !hasDisk || boots || len(order) == 0 && !emptied {
			return
		}
		want = "order=" + strings.Join(append([]string{disk.Slot}, order...), ";")
	}
	if !sameProperties(b.have["boot"], want) {
		b.Boot.Set = pve.Options{"boot": want}
		b.note("boot order")
	}
}

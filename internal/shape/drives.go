package shape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/manifest"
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
	return drive.CloudInit() || builtBySeedd(drive) || b.isNew && LooksLikeSeed(drive)
}

// builtBySeedd leaves out an image that was pushed as it was, which can be anything.
func builtBySeedd(drive pve.Drive) bool {
	name, _ := seed.ParseName(pve.ISOName(drive.Volume))
	return name.Stack != ""
}

// LooksLikeSeed reports whether an inherited ISO is taken for a seed. The API does not give a file's label, so its name decides.
func LooksLikeSeed(drive pve.Drive) bool {
	name := strings.NewReplacer("seedd-push_", "", "preseed", "", "-", "", "_", "").Replace(strings.ToLower(pve.ISOName(drive.Volume)))
	return builtBySeedd(drive) || slices.ContainsFunc([]string{"seed", "cidata", "cloudinit", "nocloud", "userdata", "configdrive"},
		func(word string) bool { return strings.Contains(name, word) })
}

// Losses says what a template's clones go without, that its maker may have counted on.
func Losses(spec *manifest.VM, template pve.Options) []string {
	settings := slices.DeleteFunc(slices.Sorted(maps.Keys(template)), func(key string) bool {
		return pve.Bus(key) != "ipconfig" && !slices.Contains([]string{"cicustom", "ciuser", "cipassword", "sshkeys", "nameserver", "searchdomain"}, key)
	})
	var losses []string
	for _, drive := range template.Drives() {
		switch {
		case drive.CloudInit() && len(settings) > 0:
			losses = append(losses, fmt.Sprintf("get their seed in place of the cloud-init drive on %s, so these have no effect: %s", drive.Slot, strings.Join(settings, ", ")))
		case LooksLikeSeed(drive) && !builtBySeedd(drive) && spec.Config[drive.Slot] == "":
			losses = append(losses, fmt.Sprintf("lose %s, whose name suggests a seed: to keep it, set %s in config", drive.Volume, drive.Slot))
		}
	}
	return losses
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

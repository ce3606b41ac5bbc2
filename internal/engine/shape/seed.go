package shape

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/identity/seed"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// seed attaches ours and removes every other: a guest reads only one, and need not pick ours.
func (b *builder) seed() *report.Error {
	if b.Seed == "" {
		return nil
	}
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
	if b.isNew {
		b.warnOfSlot(slot)
	}
	return nil
}

func (b *builder) isSeed(drive pve.Drive) bool {
	if _, asked := b.Spec.Config[drive.Slot]; asked {
		return false
	}
	return drive.CloudInit() || builtBySeedd(drive) || ((b.isNew || b.vm.Mark.Adopted) && LooksLikeSeed(drive))
}

// builtBySeedd leaves out an image that was pushed as it was, which can be anything.
func builtBySeedd(drive pve.Drive) bool {
	name, _ := seed.ParseName(pve.ISOName(drive.Volume))
	return name.Stack != ""
}

// LooksLikeSeed reports whether an inherited ISO is taken for a seed. The API does not give a file's label, so its
// name decides.
func LooksLikeSeed(drive pve.Drive) bool {
	plain := strings.NewReplacer("seedd-push_", "", "preseed", "", "-", "", "_", "")
	name := plain.Replace(strings.ToLower(pve.ISOName(drive.Volume)))
	words := []string{"seed", "cidata", "cloudinit", "nocloud", "userdata", "configdrive"}
	return builtBySeedd(drive) || slices.ContainsFunc(words, func(w string) bool { return strings.Contains(name, w) })
}

// Losses says what a template's clones go without, that its maker may have counted on.
func Losses(spec *manifest.VM, template pve.Options) []string {
	forDrive := []string{"cicustom", "ciuser", "cipassword", "sshkeys", "nameserver", "searchdomain"}
	settings := slices.DeleteFunc(slices.Sorted(maps.Keys(template)), func(key string) bool {
		return pve.Bus(key) != "ipconfig" && !slices.Contains(forDrive, key)
	})
	var losses []string
	for _, drive := range template.Drives() {
		switch {
		case drive.CloudInit() && len(settings) > 0:
			losses = append(losses, fmt.Sprintf(
				"get their seed in place of the cloud-init drive on %s, so these have no effect: %s",
				drive.Slot, strings.Join(settings, ", ")))
		case LooksLikeSeed(drive) && !builtBySeedd(drive) && spec.Config[drive.Slot] == "":
			losses = append(losses, fmt.Sprintf(
				"lose %s, whose name suggests a seed: to keep it, set %s in config", drive.Volume, drive.Slot))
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

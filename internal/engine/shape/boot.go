package shape

import (
	"slices"
	"strings"

	"seedd/pve"
)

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
		if !b.isNew || !hasDisk || boots || (len(order) == 0 && !emptied) {
			return
		}
		want = "order=" + strings.Join(append([]string{disk.Slot}, order...), ";")
	}
	if !sameProperties(b.have["boot"], want) {
		b.Boot.Set = pve.Options{"boot": want}
		b.note("boot order")
	}
}

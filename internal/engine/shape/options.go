package shape

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"seedd/pve"
)

// rawOptions applies the manifest's config map, so that applying it again changes nothing.
func (b *builder) rawOptions() {
	for _, key := range slices.Sorted(maps.Keys(b.Spec.Config)) {
		if key == "boot" || (key == "onboot" && b.isNew) {
			continue
		}
		want, satisfies := b.Spec.Config[key], sameProperties
		if drive, ok := pve.ParseDrive(key, want); ok {
			want, satisfies = b.keepVolume(drive, want), sameDrive
		}
		if b.set(key, want, satisfies) {
			b.note("config: %s", key)
		}
	}
}

// keepVolume turns "allocate a disk" into the disk that is already there. Allocating again would detach it.
func (b *builder) keepVolume(asked pve.Drive, value string) string {
	have, _ := pve.ParseDrive(asked.Slot, b.have[asked.Slot])
	if !asked.Allocates() || !have.Owned() || have.CloudInit() {
		return value
	}
	// The size that EFI and TPM volumes are asked with means nothing.
	_, size, _ := strings.Cut(asked.Volume, ":")
	gib, _ := strconv.ParseFloat(size, 64)
	if int64(gib*(1<<30)) > have.Size && asked.Slot != "efidisk0" && asked.Slot != "tpmstate0" {
		b.warn("%s has %s and stays so: config only adds disks, so grow it with: qm resize",
			asked.Slot, pve.FormatSize(have.Size))
	}
	merged := pve.ParseProperties(b.have[asked.Slot])
	for _, p := range pve.ParseProperties(value) {
		if !slices.Contains([]string{"", "file", "volume", "import-from", "format"}, p.Key) {
			merged = merged.With(p.Key, p.Value)
		}
	}
	return merged.String()
}

// sameDrive overlooks the size, which Proxmox adds, and the key before the volume, which it drops.
func sameDrive(have, want string) bool {
	plain := func(value string) string {
		drive := pve.ParseProperties(value)
		volume := cmp.Or(drive.Get(""), drive.Get("file"), drive.Get("volume"))
		return drive.With("size", "").With("file", "").With("volume", "").With("", volume).String()
	}
	return sameProperties(plain(have), plain(want))
}

// sameProperties overlooks what Proxmox respells: the order of the parts, the words for a flag, and the case of a MAC.
func sameProperties(have, want string) bool {
	canonical := func(value string) []string {
		properties := pve.ParseProperties(value)
		for i, p := range properties {
			switch lower := strings.ToLower(p.Value); {
			case lower == "on" || lower == "yes" || lower == "true":
				properties[i].Value = "1"
			case lower == "off" || lower == "no" || lower == "false":
				properties[i].Value = "0"
			case isMAC(p):
				properties[i].Value = lower
			}
		}
		return slices.Sorted(strings.SplitSeq(properties.String(), ","))
	}
	return slices.Equal(canonical(have), canonical(want))
}

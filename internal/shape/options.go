package shape

import (
	"maps"
	"slices"
	"strings"

	"seedd/pve"
)

// rawOptions applies the manifest's config map, so that applying it again changes nothing.
func (b *builder) rawOptions() {
	for _, key := range slices.Sorted(maps.Keys(b.Spec.Config)) {
		if key == "boot" || key == "onboot" && b.isNew {
			continue
		}
		want, satisfies := b.Spec.Config[key], sameProperties
		if drive, ok := pve.ParseDrive(key, want); ok {
			want, satisfies = b.keepVolume(drive, want), sameDrive
		} else if pve.Bus(key) == "net" {
			want = b.keepMAC(key, want)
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
	merged := pve.ParseProperties(b.have[asked.Slot])
	for _, p := range pve.ParseProperties(value) {
		if !slices.Contains([]string{"", "file", "volume", "import-from", "format"}, p.Key) {
			merged = merged.With(p.Key, p.Value)
		}
	}
	return merged.String()
}

// keepMAC stops Proxmox from drawing a new address for a NIC that is given without one.
func (b *builder) keepMAC(key, value string) string {
	want, have := pve.ParseProperties(value), pve.ParseProperties(b.have[key])
	if i := macIndex(have); i >= 0 && macIndex(want) < 0 {
		return withMAC(want, have[i].Value).String()
	}
	return value
}

// sameDrive overlooks the size, which Proxmox adds.
func sameDrive(have, want string) bool {
	plain := func(value string) string { return pve.ParseProperties(value).With("size", "").String() }
	return sameProperties(plain(have), plain(want))
}

// sameProperties overlooks what Proxmox respells: the order of the parts, and the case of a MAC.
func sameProperties(have, want string) bool {
	canonical := func(value string) []string {
		properties := pve.ParseProperties(value)
		if i := macIndex(properties); i >= 0 {
			properties[i].Value = strings.ToUpper(properties[i].Value)
		}
		return slices.Sorted(strings.SplitSeq(properties.String(), ","))
	}
	return slices.Equal(canonical(have), canonical(want))
}

// Package catalogue lists the cloud images that a manifest can name. All are qcow2 files for x86-64.
package catalogue

import (
	"fmt"
	"slices"
	"strings"
)

// Entry is one distribution's release.
type Entry struct {
	Name string
	URL  string // most publishers put each new build at the same one
	Sums string // the name of the checksum file beside the image
	User string // the guest's default user
	CPU  string // where the release needs more than x86-64-v2
}

// All returns every entry, by name.
func All() []Entry {
	return []Entry{
		alma("9", ""), alma("10", "x86-64-v3"),
		arch(),
		debian("12", "bookworm"), debian("13", "trixie"),
		fedora("43", "1.6"), fedora("44", "1.7"),
		rocky("9", ""), rocky("10", "x86-64-v3"),
		ubuntu("22.04", "jammy"), ubuntu("24.04", "noble"), ubuntu("26.04", "resolute"),
	}
}

// Find returns the entry with that name.
func Find(name string) (Entry, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(e Entry) bool { return e.Name == name }); i >= 0 {
		return all[i], true
	}
	return Entry{}, false
}

// Names returns the name of every entry.
func Names() (names []string) {
	for _, e := range All() {
		names = append(names, e.Name)
	}
	return names
}

// File returns the image's name in its folder.
func (e Entry) File() string { return e.URL[strings.LastIndexByte(e.URL, '/')+1:] }

// SumsURL returns where the checksum file is.
func (e Entry) SumsURL() string { return strings.TrimSuffix(e.URL, e.File()) + e.Sums }

// At returns the entry as a mirror has it, which keeps each publisher's files in a folder named after its host.
func (e Entry) At(mirror string) Entry {
	if mirror != "" {
		e.URL = strings.TrimRight(mirror, "/") + strings.TrimPrefix(e.URL, "https:/")
	}
	return e
}

func alma(version, cpu string) Entry {
	const url = "https://repo.almalinux.org/almalinux/%s/cloud/x86_64/images/" +
		"AlmaLinux-%[1]s-GenericCloud-latest.x86_64.qcow2"
	return Entry{"almalinux-" + version, fmt.Sprintf(url, version), "CHECKSUM", "almalinux", cpu}
}

func arch() Entry {
	const file = "Arch-Linux-x86_64-cloudimg.qcow2"
	return Entry{"arch", "https://geo.mirror.pkgbuild.com/images/latest/" + file, file + ".SHA256", "arch", ""}
}

func debian(version, codename string) Entry {
	const url = "https://cloud.debian.org/images/cloud/%s/latest/debian-%s-genericcloud-amd64.qcow2"
	return Entry{"debian-" + version, fmt.Sprintf(url, codename, version), "SHA512SUMS", "debian", ""}
}

func fedora(version, build string) Entry {
	const url = "https://download.fedoraproject.org/pub/fedora/linux/releases/%s/Cloud/x86_64/images/" +
		"Fedora-Cloud-Base-Generic-%[1]s-%s.x86_64.qcow2"
	sums := fmt.Sprintf("Fedora-Cloud-%s-%s-x86_64-CHECKSUM", version, build)
	return Entry{"fedora-" + version, fmt.Sprintf(url, version, build), sums, "fedora", ""}
}

func rocky(version, cpu string) Entry {
	file := "Rocky-" + version + "-GenericCloud-Base.latest.x86_64.qcow2"
	url := "https://dl.rockylinux.org/pub/rocky/" + version + "/images/x86_64/" + file
	return Entry{"rocky-" + version, url, file + ".CHECKSUM", "rocky", cpu}
}

func ubuntu(version, codename string) Entry {
	const url = "https://cloud-images.ubuntu.com/releases/%s/release/ubuntu-%s-server-cloudimg-amd64.img"
	return Entry{"ubuntu-" + version, fmt.Sprintf(url, codename, version), "SHA256SUMS", "ubuntu", ""}
}

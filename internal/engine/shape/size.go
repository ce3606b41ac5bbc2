package shape

import (
	"cmp"
	"strconv"

	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// roundingSlack is what a storage may add when it rounds a disk up to its own blocks.
const roundingSlack = 4 << 20

func (b *builder) cores() {
	cores := b.Spec.Cores
	if cores == 0 {
		return
	}
	if b.set("cores", strconv.Itoa(cores), func(have, want string) bool { return cmp.Or(have, "1") == want }) {
		b.note("cores: %s to %d", cmp.Or(b.have["cores"], "1"), cores)
	}
	// QEMU does not start with more CPUs plugged in than the VM has.
	sockets, _ := strconv.Atoi(cmp.Or(b.Spec.Config["sockets"], b.have["sockets"], "1"))
	if vcpus, _ := strconv.Atoi(b.have["vcpus"]); vcpus > cores*sockets {
		b.Main.Set["vcpus"] = strconv.Itoa(cores * sockets)
	}
}

func (b *builder) memory() {
	mib := b.Spec.MemoryMiB
	same := func(have, _ string) bool { return pve.Options{"memory": have}.MemoryMiB() == mib }
	if mib == 0 || !b.set("memory", strconv.Itoa(mib), same) {
		return
	}
	b.note("memory: %s to %s", pve.FormatSize(int64(b.have.MemoryMiB())<<20), pve.FormatSize(int64(mib)<<20))
	// Proxmox refuses less memory than the balloon's minimum.
	if balloon, _ := strconv.Atoi(b.have["balloon"]); balloon > mib {
		b.Main.Set["balloon"] = strconv.Itoa(mib)
	}
}

func (b *builder) disk() *report.Error {
	want := b.Spec.DiskBytes
	if want == 0 {
		return nil
	}
	disk, ok := b.have.BootDisk()
	if !ok {
		return report.Conflict("disk", "there is no boot disk to grow").
			Fix("remove disk, or use a template that has one")
	}
	if have := max(disk.Size, b.vm.DiskBytes); have < want || !b.Spec.DiskByDefault {
		b.grow("disk", disk, have, want)
	}
	return nil
}

// TooLarge reports whether the template's disk already exceeds the size that the spec asks for.
func TooLarge(spec *manifest.VM, template pve.Options) *report.Error {
	asked := spec.DiskBytes != 0 && !spec.DiskByDefault
	if disk, _ := template.BootDisk(); asked && disk.Size > spec.DiskBytes+roundingSlack {
		size := pve.FormatSize(disk.Size)
		return report.Conflict("disk", "disk is %s, but the template's has %s, and disks only grow",
			pve.FormatSize(spec.DiskBytes), size).Fix("ask for %s or more, or remove disk", size)
	}
	return nil
}

package pvesim

import (
	"cmp"
	"encoding/binary"
	"path"
	"slices"
	"strings"
)

// isImportFile says whether the name suits a disk image under import/. Its extension is its format.
func isImportFile(file string) bool {
	extension := path.Ext(file)
	return slices.Contains([]string{".qcow2", ".raw", ".vmdk"}, extension) && len(file) > len(extension) &&
		!strings.Contains(file, "/")
}

// contentOf returns the content type of a file, which is also the first element of its volume's name.
func contentOf(file string) string {
	if isImportFile(file) {
		return "import"
	}
	return "iso"
}

func (v *volume) isImport() bool { return strings.HasPrefix(v.name, "import/") }

// diskSize returns the size of the disk in an image that is named file and lies at where, or why it is refused.
func (b *blob) diskSize(file, where string) (Size, error) {
	switch header := string(b.header[:]); path.Ext(file) {
	case ".qcow2":
		if !strings.HasPrefix(header, "QFI\xfb") {
			return 0, die("qemu-img: Could not open '%s': Image is not in qcow2 format", where)
		} else if binary.BigEndian.Uint64(b.header[8:]) != 0 {
			return 0, die("backing file not allowed for untrusted image '%s'!", where)
		}
		return Size(binary.BigEndian.Uint64(b.header[24:])), nil
	case ".vmdk":
		if !strings.HasPrefix(header, "KDMV") {
			return 0, die("qemu-img: Could not open '%s': invalid VMDK image descriptor", where)
		}
		return Size(binary.LittleEndian.Uint64(b.header[12:])) * 512, nil
	}
	return b.size, nil
}

// checkImage is the look that qemu-img takes at a file before it is stored.
func (p *proc) checkImage(content *blob, file, where string) error {
	_, err := content.diskSize(file, where)
	if err != nil && strings.HasPrefix(err.Error(), "qemu-img") {
		p.logf("command '/usr/bin/qemu-img info '--output=json' %s -f %s' failed: exit code 1",
			where, path.Ext(file)[1:])
	}
	return err
}

func (p *proc) mayImport(key string, d drive) error {
	source := drive{file: d.opts["import-from"]}
	switch {
	case source.file == "":
		return nil
	case !source.hasVolume():
		return die("Only root can pass arbitrary filesystem paths. at /usr/share/perl5/PVE/Storage.pm line 651.")
	case source.isISO():
		return badParam(key, "%s has wrong type 'iso' - needs to be 'images' or 'import'", source.file)
	}
	s, err := p.findStorage(source.storage())
	if err != nil {
		return err
	}
	return p.mayUseVolume(s, source.volumeName())
}

// importDisk copies an image into a new disk. A copy that fails frees it, and one that is killed does not.
func (e *edit) importDisk(slot string, d drive) (drive, error) {
	source := drive{file: d.opts["import-from"]}
	from, err := e.activate(source.storage(), e.node)
	if err != nil {
		return d, err
	}
	image := from.find(source.volumeName())
	if image == nil || !image.isImport() {
		return d, die("failed to stat '%s'", from.storage.path(source.volumeName()))
	}
	content := image.content
	size, err := content.diskSize(image.name, image.path())
	sv, offline := e.activate(d.storage(), e.node)
	if err = firstError(err, offline); err != nil {
		return d, err
	}
	e.logf("create full clone of drive (%s)", source.file)
	if err := e.holdLock(sv.storage.lockKey(e.node), e.vary(e.latency.CloneLock)); err != nil {
		return d, err
	}
	disk := sv.newDisk("vm", e.vm.id, false, size)
	disk.takeFormat(cmp.Or(d.opts["format"], image.format()))
	e.logAllocation(disk)
	if err := e.copyImage(content, disk); err != nil {
		e.unlink(disk)
		return d, err
	}
	delete(d.opts, "import-from")
	delete(d.opts, "format")
	d = d.on(disk)
	e.logf("%s: successfully created disk '%s'", slot, d)
	return d, nil
}

func (p *proc) copyImage(content *blob, disk *volume) error {
	report := func(percent Size) {
		p.logf("transferred %s of %s (%d.00%%)", (disk.size * percent / 100).rounded(), disk.size.rounded(), percent)
	}
	report(0)
	if err := p.sleep(p.vary(p.latency.FullClone)); err != nil {
		return err
	}
	if p.suffers(DiskFull) || disk.view.used+content.size > disk.view.storage.Capacity {
		p.logf("qemu-img: error while writing at byte 0: No space left on device")
		return die("copy failed: command '/usr/bin/qemu-img convert' failed: exit code 1")
	}
	disk.content = content
	report(100)
	report(100)
	return nil
}

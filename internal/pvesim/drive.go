package pvesim

import (
	"strconv"
	"strings"
)

const (
	cloudInitSize = 4 * mib
	driveFlags    = "backup detect_zeroes iothread pre-enrolled-keys replicate ro scsiblock shared snapshot ssd"
)

// spellFlag turns the words that a flag in a property string may be given as into the digit that is stored.
func spellFlag(value string) string {
	switch strings.ToLower(value) {
	case "on", "yes", "true":
		return "1"
	case "off", "no", "false":
		return "0"
	}
	return value
}

// drive is a parsed value of a slot such as scsi0.
type drive struct {
	file string
	opts propertyList
}

func parseDrive(text string) drive {
	opts := parseProperties("file", text)
	d := drive{file: opts["file"] + opts["volume"], opts: opts}
	delete(opts, "file")
	delete(opts, "volume")
	return d
}

func (d drive) String() string { return d.opts.after(d.file) }

func (d drive) storage() string {
	name, _, _ := strings.Cut(d.file, ":")
	return name
}

func (d drive) volumeName() string {
	_, name, _ := strings.Cut(d.file, ":")
	return name
}

// hasVolume is false for an empty drive, and for a device of the host.
func (d drive) hasVolume() bool { return d.volumeName() != "" && !strings.HasPrefix(d.file, "/") }

func (d drive) isISO() bool { return strings.HasPrefix(d.volumeName(), "iso/") }

func (d drive) isCloudInit() bool { return !d.isISO() && strings.Contains(d.volumeName(), "cloudinit") }

// isCDROM is false for the cloud-init drive, which is a volume of the VM's own.
func (d drive) isCDROM() bool { return d.opts["media"] == "cdrom" && !d.isCloudInit() }

func (d drive) isDisk() bool { return d.hasVolume() && !d.isCDROM() && !d.isCloudInit() }

func (d drive) size() Size {
	size, _ := parseSize(d.opts["size"])
	return size
}

// wanted returns the size of the volume that a value such as "ceph:4" or "ceph:cloudinit" asks for.
func (d drive) wanted() (Size, bool) {
	if d.volumeName() == "cloudinit" {
		return cloudInitSize, true
	}
	gibs, err := strconv.ParseFloat(d.volumeName(), 64)
	return Size(gibs * float64(gib)), err == nil
}

// on returns the drive with a new volume in it.
func (d drive) on(v *volume) drive {
	if d.volumeName() == "cloudinit" {
		d.opts["media"] = "cdrom"
	} else {
		d.opts["size"] = v.size.String()
	}
	d.file = v.id()
	return d
}

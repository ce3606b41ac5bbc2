package pvesim

import (
	"strings"
	"time"
)

// imageToolLimit is how long qemu-img may take to grow a file.
const imageToolLimit = 10 * time.Second

func (r *call) resize() (any, error) {
	work := func(p *proc) error {
		return p.lockVM(r.params, func(v *vm) error {
			return p.growDisk(v, r.params.get("disk"), r.params.get("size"))
		})
	}
	if r.version == V7 {
		return nil, work(r.proc)
	}
	return r.forkForVM("resize", work)
}

func (p *proc) growDisk(v *vm, slot, wanted string) error {
	d := parseDrive(v.config[slot])
	switch {
	case v.config[slot] == "":
		return die("disk '%s' does not exist", slot)
	case d.opts["media"] == "cdrom":
		return die("you can't resize a cdrom")
	}
	fifth := p.vary(p.latency.Resize) / 5
	if err := firstError(p.need("/storage/"+d.storage(), "Datastore.AllocateSpace"), p.sleep(fifth)); err != nil {
		return err
	}
	disk := p.findVolume(d.file, p.node)
	if disk == nil {
		return die("Could not determine current size of volume '%s'", d.file)
	}
	size, _ := parseSize(strings.TrimPrefix(wanted, "+"))
	if strings.HasPrefix(wanted, "+") {
		size += disk.size
	}
	switch {
	case size < disk.size:
		return die("shrinking disks is not supported")
	case size == disk.size:
		// The config's size stays stale if an earlier attempt grew the volume and then timed out.
		return nil
	}
	if err := p.growVolume(disk, size, 4*fifth); err != nil {
		return err
	}
	if err := p.mayWriteConfig(v); err != nil {
		return err
	}
	v.config[slot] = d.on(disk).String()
	v.save()
	p.recordVM(VMChanged, v)
	return nil
}

func (p *proc) growVolume(disk *volume, size Size, work time.Duration) error {
	sv, queued := disk.view, time.Duration(0)
	if sv.storage.SerialResize {
		queued = max(0, time.Until(sv.resizingTill))
	}
	late := sv.storage.files && queued+work > imageToolLimit
	// Work that the storage has begun is finished even if the tool is killed meanwhile.
	begun := !late || queued < imageToolLimit
	if begun {
		sv.resizingTill = time.Now().Add(queued + work)
	}
	var err error
	switch {
	case late:
		err = p.sleep(imageToolLimit)
	case sv.storage.Type == "lvm" || sv.storage.Type == "lvmthin":
		err = p.holdLock(sv.storage.lockKey(p.node), queued+work)
	default:
		err = p.sleep(queued + work)
	}
	if err != nil {
		return err
	}
	if begun {
		disk.size = size
	}
	if late {
		return die("command '/usr/bin/qemu-img resize -f %s %s %d' failed: got timeout", disk.format(), disk.path(),
			int64(size))
	}
	if sv.storage.files {
		p.logf("Image resized.")
	}
	return nil
}

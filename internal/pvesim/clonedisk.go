package pvesim

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"time"
)

// cloneDrive gives the new VM its own volume for a slot. Only the allocation is under the storage lock.
func (c *cloning) cloneDrive(p *proc, slot string, locked time.Duration) (drive, error) {
	d := parseDrive(c.config[slot])
	linked, kind := c.links(slot, d), "full"
	if linked {
		kind = "linked"
	}
	p.logf("create %s clone of drive %s (%s)", kind, slot, d.file)
	from, size := p.findVolume(d.file, p.node), cloudInitSize
	if from != nil {
		size = from.size
	} else if !d.isCloudInit() {
		return d, die("volume '%s' does not exist", d.file)
	}
	sv, err := p.activate(cmp.Or(c.params.get("storage"), d.storage()), p.node)
	if err != nil {
		return d, err
	}
	if err := p.holdLock(sv.storage.lockKey(p.node), locked); err != nil {
		return d, err
	}
	if free := sv.storage.Capacity - sv.allocated(); sv.storage.Type == "lvm" && free < size {
		return d, die("not enough free space (%d < %d)", int64(free/1024), int64(size/1024))
	}
	if p.suffers(DiskFull) || sv.used >= sv.storage.Capacity {
		return d, die("unable to create image: No space left on device")
	}
	if leaf := fmt.Sprintf("vm-%d-cloudinit", c.newID); d.isCloudInit() &&
		cmp.Or(sv.disks[leaf], sv.disks[leaf+".qcow2"]) != nil {
		return d, die("disk image '%s' already exists", leaf)
	}
	to := sv.newDisk("vm", c.newID, d.isCloudInit(), size)
	if linked {
		to.linkTo(from)
	}
	if from != nil {
		to.content = from.content
	}
	c.made = append(c.made, to.id())
	p.logAllocation(to)
	if !linked && d.isDisk() {
		err = c.copyDisk(p, from, to)
	}
	return d.on(to), err
}

func (v *volume) linkTo(base *volume) {
	v.base = base
	if v.view.storage.namesBase {
		v.name = base.name + "/" + v.name
	}
}

func (p *proc) logAllocation(v *volume) {
	if v.view.storage.files && v.format() == "raw" {
		p.logf("Formatting '%s', fmt=raw size=%d preallocation=off", v.path(), int64(v.size))
	} else if v.view.storage.files {
		layout, backing := "cluster_size=65536 extended_l2=off preallocation=metadata", ""
		if v.base != nil {
			p.logf("clone %s: images, %s, %d to %[2]s (base=../%[1]s)", v.base.name, path.Base(v.name), v.owner)
			layout, backing = "cluster_size=65536 extended_l2=off", " backing_file=../"+v.base.name+" backing_fmt=qcow2"
		}
		if v.base != nil && p.version >= V9 {
			layout = "cluster_size=131072 extended_l2=on preallocation=metadata"
		}
		p.logf("Formatting '%s', fmt=qcow2 %s compression_type=zlib size=%d%s lazy_refcounts=off refcount_bits=16",
			v.path(), layout, int64(v.size), backing)
	}
	if v.base == nil && p.version >= V9 {
		p.logf("allocated target volume '%s'", v.id())
	}
}

// copyDisk takes this disk's share of the full clone's time, or longer if the bandwidth is limited or shared.
func (c *cloning) copyDisk(p *proc, from, to *volume) error {
	var total Size
	for _, slot := range c.slots {
		if d := parseDrive(c.config[slot]); d.isDisk() {
			total += d.size()
		}
	}
	took := time.Duration(float64(p.vary(p.latency.FullClone)) * float64(from.size) / float64(max(total, from.size, 1)))
	limit, limited := "", time.Duration(0)
	if kibs := c.params.number("bwlimit", 0); kibs > 0 {
		limited = time.Duration(from.used()/1024) * time.Second / time.Duration(kibs)
		limit = fmt.Sprintf("-r %dK ", kibs)
	}
	const steps = 16
	report := func(step int) {
		p.logf("transferred %s of %s (%.2f%%)", (from.size * Size(step) / steps).rounded(), from.size.rounded(),
			100*float64(step)/steps)
	}
	report(0)
	to.view.copies++
	defer func() { to.view.copies-- }()
	for step := 1; step <= steps; step++ {
		if errors.Is(p.sleep(max(p.shareBandwidth(to.view, took), limited)/steps), errInterrupted) {
			return die("copy failed: command '/usr/bin/qemu-img convert -p -n %s-f %s -O %s %s zeroinit:%s' "+
				"failed: interrupted by signal",
				limit, from.format(), to.format(), from.path(), to.path())
		}
		report(step)
	}
	report(steps)
	return nil
}

// shareBandwidth returns what a copy takes beside those that now write to the storage.
func (p *proc) shareBandwidth(sv *storageView, alone time.Duration) time.Duration {
	if p.latency.Copies <= 0 {
		return alone
	}
	return max(alone, time.Duration(float64(alone)*float64(sv.copies)/p.latency.Copies))
}

package pvesim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
)

// applyPending makes every pending change of a stopped VM, and returns the complaints by key.
func (p *proc) applyPending(v *vm) map[string]string {
	faults := map[string]string{}
	for _, key := range v.pendingKeys() {
		if err := p.applyKey(v, key); err != nil {
			faults[key] = "unable to apply pending change " + key + " : " + err.Error() + "\n"
		}
	}
	return faults
}

// hotplug makes those of the touched changes that a running VM takes. The others stay pending, with no error.
func (p *proc) hotplug(v *vm, touched map[string]bool) map[string]string {
	faults := map[string]string{}
	for _, key := range v.pendingKeys() {
		if !vmOptions()[key].immediate && !touched[key] {
			continue
		}
		now, err := v.takesWhileRunning(key)
		if now {
			err = p.applyKey(v, key)
		}
		if err != nil {
			faults[key] = "hotplug problem - " + err.Error() + "\n"
		}
	}
	return faults
}

func (v *vm) pendingKeys() []string {
	return append(slices.Sorted(maps.Keys(v.deleting)), slices.Sorted(maps.Keys(v.pending))...)
}

func (v *vm) takesWhileRunning(key string) (bool, error) {
	setting := cmp.Or(v.config["hotplug"], "1")
	if setting == "1" {
		setting = "network,disk,usb"
	}
	pluggable := func(feature string) bool { return slices.Contains(splitList(setting), feature) }
	kind := family(key)
	switch {
	case kind == "net":
		return pluggable("network"), nil
	case key == "memory":
		return pluggable("memory"), nil
	case key == "vcpus":
		return pluggable("cpu"), nil
	case !isDriveSlot(key):
		return vmOptions()[key].immediate ||
			slices.Contains([]string{"balloon", "cpulimit", "cpuunits", "shares", "tablet"}, key), nil
	case v.config[key] != "" && v.pending[key] != "":
		old, wanted := parseDrive(v.config[key]), parseDrive(v.pending[key])
		if (old.opts["media"] == "cdrom") != (wanted.opts["media"] == "cdrom") {
			return false, die("unable to change media type")
		}
		if old.opts["media"] == "cdrom" {
			return true, nil
		}
	}
	return pluggable("disk") && (kind == "scsi" || kind == "virtio"), nil
}

func (p *proc) applyKey(v *vm, key string) error {
	defer v.save()
	forced, deleting := v.deleting[key]
	old := parseDrive(v.config[key])
	var err error
	switch {
	case family(key) == "net":
		p.replug(v, v.config[key], v.pending[key])
	case !isDriveSlot(key) || old.file == parseDrive(v.pending[key]).file:
	case old.isCloudInit():
		// The drive goes even if its volume cannot be freed.
		if p.suffers(BusyVolume) {
			p.logf("cannot free '%s': it is busy", old.file)
		} else if err := p.free(old.file); err != nil {
			p.logf("%v", err)
		}
	case old.isDisk() && forced:
		err = p.dropDisk(v, key)
	case old.isDisk() && v.owns(old.file):
		v.keepAsUnused(old.file)
	}
	if err != nil {
		return err
	}
	if deleting {
		delete(v.config, key)
		delete(v.deleting, key)
		return nil
	}
	v.config[key] = v.pending[key]
	delete(v.pending, key)
	if isDriveSlot(key) {
		file := parseDrive(v.config[key]).file
		maps.DeleteFunc(v.config, func(other, value string) bool { return family(other) == "unused" && value == file })
	}
	return nil
}

func (v *vm) keepAsUnused(volid string) {
	for i := 0; ; i++ {
		if key := "unused" + strconv.Itoa(i); cmp.Or(v.config[key], volid) == volid {
			v.config[key] = volid
			return
		}
	}
}

// dropDisk removes a key, and frees its disk if the VM owns it.
func (p *proc) dropDisk(v *vm, key string) error {
	if d := parseDrive(v.config[key]); v.owns(d.file) {
		if err := p.need("/storage/"+d.storage(), "Datastore.AllocateSpace"); err != nil {
			return err
		}
		if slices.ContainsFunc(v.snapshots,
			func(s *snapshot) bool { return slices.Contains(s.config.volumes(), d.file) }) {
			return die("unable to delete '%s' - volume is still in use (snapshot?)", d.file)
		}
		if err := p.free(d.file); err != nil {
			return err
		}
	}
	delete(v.config, key)
	return nil
}

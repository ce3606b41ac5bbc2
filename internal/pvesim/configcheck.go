package pvesim

import (
	"maps"
	"slices"
	"strings"
)

// change is one request to write a config.
type change struct {
	params  params
	vmid    int
	set     config
	deletes []string
	reverts []string
}

// parseChange makes the checks that come before any lock, and so before anything is staged.
func (r *call) parseChange() (*change, error) {
	c := &change{params: r.params, vmid: r.vmid(), set: config{},
		deletes: splitList(r.params.get("delete")), reverts: splitList(r.params.get("revert"))}
	for key := range r.params {
		if _, isOption := vmOptions()[key]; isOption {
			c.set[key] = r.params.get(key)
		}
	}
	if len(c.set)+len(c.deletes)+len(c.reverts) == 0 {
		return nil, die("no options specified")
	}
	if value, ok := c.set["cdrom"]; ok {
		d := parseDrive(value)
		d.opts["media"] = "cdrom"
		c.set["ide2"] = d.String()
		delete(c.set, "cdrom")
	}
	keys := slices.Sorted(maps.Keys(c.set))
	return c, firstError(
		c.checkNamed("revert", c.reverts),
		c.checkNamed("delete", c.deletes),
		each(keys, func(key string) error { return r.checkDriveValue(key, c.set[key]) }),
		each(slices.Concat(c.deletes, keys), func(key string) error { return r.mayChange(c.vmid, key) }),
		each(keys, func(key string) error { return r.mayUseDrive(c.vmid, key, c.set[key]) }),
		r.mayUseBridges(c.set),
	)
}

func (c *change) checkNamed(parameter string, keys []string) error {
	for _, key := range keys {
		if _, set := c.set[key]; set {
			return badParam("delete", "you can't use '-%s' and -%s %[1]s' at the same time", key, parameter)
		}
		if _, known := vmOptions()[key]; !known {
			return badParam(parameter, "unknown option '%s'", key)
		}
	}
	return nil
}

func (r *call) checkDriveValue(key, value string) error {
	if !isDriveSlot(key) {
		return nil
	}
	d := parseDrive(value)
	switch {
	case d.file == "" || (family(key) == "virtio" && d.opts["media"] == "cdrom"):
		return badParam(key, "unable to parse drive options")
	case d.opts["import-from"] != "" && d.volumeName() != "0":
		return badParam(key, "'import-from' requires special syntax - use <storage ID>:0,import-from=<source>")
	case d.isISO() && d.opts["media"] != "cdrom" && r.version >= V8:
		return badParam(key, "explicit 'media=cdrom' is required for iso images")
	case !d.hasVolume() && d.file != "none" && d.file != "cdrom" && r.who != rootUser:
		return die("Only root can pass arbitrary filesystem paths.")
	}
	return nil
}

func (p *proc) mayChange(id int, key string) error {
	o := vmOptions()[key]
	switch {
	case o.byValue || p.who == rootUser:
		return nil
	case len(o.privileges) == 0:
		return die("only root can set '%s' config", key)
	case key == "startup":
		return firstError(p.need(vmACLPath(id), o.privileges...), p.need("/", "Sys.Modify"))
	}
	return p.need(vmACLPath(id), o.privileges...)
}

func (p *proc) mayUseDrive(id int, key, value string) error {
	d := parseDrive(value)
	switch {
	case !isDriveSlot(key) || d.volumeName() == "cloudinit":
		return nil
	case d.file == "cdrom":
		return p.need("/", "Sys.Console")
	case !d.hasVolume():
		return nil
	}
	s, err := p.findStorage(d.storage())
	if err != nil {
		return err
	}
	if _, isNew := d.wanted(); isNew {
		return firstError(p.need("/storage/"+s.Name, "Datastore.AllocateSpace"), s.checkHoldsImages(),
			p.mayImport(key, d))
	}
	if owner, _ := s.owner(d.volumeName()); owner == id {
		return nil
	}
	return p.mayUseVolume(s, d.volumeName())
}

func (s *storage) checkHoldsImages() error {
	if !s.holds("images") {
		return badParam("storage", "storage '%s' does not support vm images", s.Name)
	}
	return nil
}

func (p *proc) mayUseBridges(c config) error {
	for _, key := range slices.Sorted(maps.Keys(c)) {
		if family(key) != "net" || p.version == V7 {
			continue
		}
		nic := parseNIC(c[key])
		path := normalPath("/sdn/zones/localnetwork/" + nic["bridge"] + "/" + nic["tag"])
		if err := p.need(path, "SDN.Use"); err != nil && nic["bridge"] != "" {
			return err
		}
	}
	return nil
}

// mayHandle checks the privilege to add or remove one value of a key whose privilege depends on the value.
func (p *proc) mayHandle(id int, key, value string) error {
	path := vmACLPath(id)
	switch kind := family(key); {
	case value == "" || p.who == rootUser:
		return nil
	case kind == "net":
		return p.mayUseBridges(config{key: value})
	case kind == "serial" && value != "socket",
		(kind == "usb" || kind == "hostpci") && !strings.Contains(value, "mapping="):
		return die("only root can modify '%s' config for real devices", key)
	case kind == "serial":
		return p.need(path, "VM.Config.HWType")
	case kind == "usb" || kind == "hostpci":
		mapping := "/mapping/" + strings.TrimPrefix(kind, "host") + "/" + parseProperties("host", value)["mapping"]
		return firstError(p.need(path, "VM.Config.HWType"), p.need(mapping, "Mapping.Use"))
	case !isDriveSlot(key) && kind != "unused":
		return nil
	case parseDrive(value).isCloudInit():
		return firstError(p.need(path, "VM.Config.Cloudinit"), p.need(path, "VM.Config.CDROM"))
	case parseDrive(value).isCDROM():
		return p.need(path, "VM.Config.CDROM")
	}
	return p.need(path, "VM.Config.Disk")
}

func (s TagStyle) stored(text string) []string {
	if !s.CaseSensitive {
		text = strings.ToLower(text)
	}
	var tags []string
	for _, tag := range splitList(text) {
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	if !s.KeepOrder {
		slices.Sort(tags)
	}
	return tags
}

func (p *proc) mayRetag(id int, before, after string) error {
	if err := p.need(vmACLPath(id), "VM.Config.Options"); err != nil || p.may("/", "Sys.Modify") {
		return err
	}
	old, wanted := splitList(before), splitList(after)
	for _, tag := range slices.Concat(old, wanted) {
		if slices.Contains(old, tag) != slices.Contains(wanted, tag) && !p.tagIsFree(tag) {
			return forbidden("/, Sys.Modify for modifying tag '" + tag + "'")
		}
	}
	return nil
}

func (w *world) tagIsFree(tag string) bool {
	policy := w.scenario.TagPolicy
	switch {
	case policy.Allow == "none" || slices.Contains(policy.Registered, tag):
		return false
	case policy.Allow == "" || policy.Allow == "free" || slices.Contains(policy.List, tag):
		return true
	case policy.Allow == "existing":
		return slices.ContainsFunc(w.sortedVMs(), func(v *vm) bool {
			return slices.Contains(splitList(v.config["tags"]), tag)
		})
	}
	return false
}

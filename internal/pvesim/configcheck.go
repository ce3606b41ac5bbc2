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
	return each(slices.Sorted(maps.Keys(c)), func(key string) error {
		if family(key) != "net" {
			return nil
		}
		return p.mayUseNIC(parseNIC(c[key]))
	})
}

// mayUseDevice checks what a clone and a write both ask of an option that reaches into the host.
func (p *proc) mayUseDevice(key, value string) error {
	switch kind := family(key); {
	case p.who == rootUser:
	case kind == "usb" && strings.EqualFold(parseProperties("host", value)["host"], "spice"):
	case kind == "usb" || kind == "hostpci":
		mapping := parseProperties("host", value)["mapping"]
		if mapping == "" {
			what := map[string]string{"usb": "real", "hostpci": "non-mapped"}[kind]
			return die("only root can set '%s' config for %s devices", key, what)
		}
		return p.need("/mapping/"+strings.TrimPrefix(kind, "host")+"/"+mapping, "Mapping.Use")
	case kind == "virtiofs":
		return p.need("/mapping/dir/"+parseProperties("dirid", value)["dirid"], "Mapping.Use")
	case kind == "rng" && p.version >= V8 && parseProperties("source", value)["source"] == "/dev/hwrng":
		return p.need("/mapping/hwrng", "Mapping.Use")
	}
	return nil
}

func (p *proc) mayUseCPU(value, before string) error {
	model := parseProperties("cputype", value)["cputype"]
	name, custom := strings.CutPrefix(model, "custom-")
	if !custom || p.version < V9 || model == parseProperties("cputype", before)["cputype"] {
		return nil
	}
	return p.need("/mapping/cpu/"+name, "Mapping.Use")
}

// mayHandle checks the privilege to add or remove one value of a key whose privilege depends on the value.
func (p *proc) mayHandle(id int, key, value string) error {
	path := vmACLPath(id)
	switch kind := family(key); {
	case value == "" || p.who == rootUser:
		return nil
	case kind == "net":
		return p.mayUseBridges(config{key: value})
	case kind == "serial" && value != "socket":
		return die("only root can modify '%s' config for real devices", key)
	case kind == "serial" || kind == "usb" || kind == "hostpci" || kind == "rng":
		return firstError(p.need(path, "VM.Config.HWType"), p.mayUseDevice(key, value))
	case kind == "virtiofs":
		return firstError(p.need(path, "VM.Config.Disk"), p.mayUseDevice(key, value))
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

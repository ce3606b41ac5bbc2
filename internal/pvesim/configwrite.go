package pvesim

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

func (r *call) putConfig() (any, error) {
	c, err := r.parseChange()
	if err != nil {
		return nil, err
	}
	if r.version >= V9 {
		if _, err := r.writableVM(r.params); err != nil {
			return nil, err
		}
	}
	return nil, c.run(r.proc)
}

func (r *call) postConfig() (any, error) {
	c, err := r.parseChange()
	if err != nil {
		return nil, err
	}
	if r.version >= V9 {
		_, err = r.writableVM(r.params)
	} else {
		err = r.lockVM(r.params, func(*vm) error { return nil })
	}
	if err != nil {
		return nil, err
	}
	return r.forkAndWait("qmconfig", r.params.get("vmid"), r.params.number("background_delay", 0), c.run)
}

// run stages the keys one by one and then applies them. A failure midway leaves the earlier ones pending.
func (c *change) run(p *proc) error {
	return p.changeVM(c.params, func(v *vm) error {
		p.logf("update VM %d: %s", v.id, c.arguments())
		if err := p.sleep(p.vary(p.latency.ConfigWrite) - c.timeFreeing(p, v)); err != nil {
			return err
		}
		before := v.digest()
		defer func() {
			if v.save(); v.digest() != before {
				p.recordVM(VMChanged, v)
			}
		}()
		e := edit{proc: p, change: c, vm: v, order: v.config.bootOrder(), touched: map[string]bool{}}
		if err := e.stage(); err != nil {
			return err
		}
		if v.boot != nil {
			return badParams(p.hotplug(v, e.touched))
		}
		return badParams(p.applyPending(v))
	})
}

// timeFreeing is the part of the write's time that it will spend under the storage lock.
func (c *change) timeFreeing(p *proc, v *vm) time.Duration {
	for _, key := range slices.AppendSeq(slices.Clone(c.deletes), maps.Keys(c.set)) {
		if isDriveSlot(key) && parseDrive(v.config[key]).isCloudInit() {
			return p.latency.Free
		}
	}
	return 0
}

func (c *change) arguments() string {
	var words []string
	for _, key := range slices.Sorted(maps.Keys(c.params)) {
		if !slices.Contains([]string{"node", "vmid", "digest", "background_delay", "cipassword"}, key) {
			words = append(words, "-"+key, c.params.get(key))
		}
	}
	return strings.Join(words, " ")
}

// edit is a change being staged on its VM.
type edit struct {
	*proc
	change  *change
	vm      *vm
	order   []string // the boot order, starting from the current one whatever is pending or sent
	touched map[string]bool
}

func (e *edit) stage() error {
	v := e.vm
	for _, key := range e.change.reverts {
		delete(v.pending, key)
		delete(v.deleting, key)
	}
	keys := slices.Sorted(maps.Keys(e.change.set))
	e.world.order.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	if err := each(e.change.deletes, e.stageDelete); err != nil {
		return err
	}
	if err := each(keys, e.stageValue); err != nil {
		return err
	}
	maps.DeleteFunc(v.pending, func(key, value string) bool { return v.config[key] == value })
	maps.DeleteFunc(v.deleting, func(key string, _ bool) bool { return v.config[key] == "" })
	return nil
}

func (e *edit) reorder(order []string) {
	e.order, e.touched["boot"] = order, true
	e.vm.pending["boot"] = "order=" + strings.Join(order, ";")
	if len(order) == 0 {
		e.vm.pending["boot"] = " "
	}
}

func (e *edit) stageDelete(key string) error {
	v := e.vm
	value := cmp.Or(v.config[key], v.pending[key])
	unused, protected := family(key) == "unused", v.config["protection"] == "1"
	switch {
	case value == "":
		e.logf("cannot delete '%s' - not set in current configuration!", key)
		return nil
	case protected && unused:
		return die("can't remove unused disk '%s' - protection mode enabled", value)
	case protected && isDriveSlot(key):
		return die("can't remove drive '%s' - protection mode enabled", key)
	case key == "tags":
		if err := e.mayRetag(v.id, value, ""); err != nil {
			return err
		}
	}
	if err := e.mayHandle(v.id, key, value); err != nil {
		return err
	}
	if unused {
		return e.dropDisk(v, key)
	}
	delete(v.pending, key)
	v.deleting[key], e.touched[key] = e.change.params.on("force"), true
	if slices.Contains(e.order, key) {
		e.reorder(slices.DeleteFunc(e.order, func(slot string) bool { return slot == key }))
	}
	return nil
}

func (e *edit) stageValue(key string) error {
	v, value := e.vm, e.change.set[key]
	err := firstError(e.mayHandle(v.id, key, v.config[key]), e.mayHandle(v.id, key, value))
	switch {
	case err != nil:
	case isDriveSlot(key):
		value, err = e.stageDrive(key, parseDrive(value))
	case family(key) == "net":
		value = e.formatNIC(parseNIC(value))
	case key == "tags":
		err = e.mayRetag(v.id, v.config[key], value)
		value = strings.Join(e.scenario.TagStyle.stored(value), ";")
	case key == "cpu":
		err = e.mayUseCPU(value, v.config[key])
	case key == "description":
		value = storedDescription(value)
	case key == "boot":
		err = each(config{key: value}.bootOrder(), e.checkBootDevice)
	case key == "memory" || key == "balloon":
		err = e.checkBalloon()
	}
	if err != nil {
		return err
	}
	v.pending[key], e.touched[key] = value, true
	delete(v.deleting, key)
	if value == "" {
		delete(v.pending, key)
		v.deleting[key] = false
	}
	return nil
}

func storedDescription(text string) string { return strings.TrimRight(text, " \t\r\n") }

func (e *edit) checkBootDevice(device string) error {
	if cmp.Or(e.vm.config[device], e.vm.pending[device], e.change.set[device]) == "" ||
		slices.Contains(e.change.deletes, device) {
		return die("invalid bootorder: device '%s' does not exist'", device)
	}
	return nil
}

func (e *edit) checkBalloon() error {
	after := maps.Clone(e.vm.config)
	maps.Copy(after, e.vm.pending)
	maps.Copy(after, e.change.set)
	if after.number("balloon", 0) > after.number("memory", 512) {
		return die("balloon value too large (must be smaller than assigned memory)")
	}
	return nil
}

func (e *edit) stageDrive(slot string, d drive) (string, error) {
	if d.isISO() {
		d.opts["media"] = "cdrom"
	}
	for key := range strings.FieldsSeq(driveFlags) {
		if value, set := d.opts[key]; set {
			d.opts[key] = spellFlag(value)
		}
	}
	if d.opts["import-from"] != "" {
		imported, err := e.importDisk(slot, d)
		return imported.String(), err
	}
	if d.hasVolume() {
		v, err := e.volumeFor(d)
		if err != nil {
			return "", err
		}
		d = d.on(v)
	}
	if d.isCDROM() && len(e.order) > 0 && !slices.Contains(e.order, slot) {
		e.reorder(append(e.order, slot))
	}
	return d.String(), nil
}

// volumeFor returns the volume that a drive names, or makes the one that it asks for.
func (e *edit) volumeFor(d drive) (*volume, error) {
	sv, err := e.activate(d.storage(), e.node)
	if err != nil {
		return nil, err
	}
	if size, isNew := d.wanted(); isNew {
		if err := e.holdLock(sv.storage.lockKey(e.node), e.vary(e.latency.CloneLock/2)); err != nil {
			return nil, err
		}
		disk := sv.newDisk("vm", e.vm.id, d.isCloudInit(), size)
		if !d.isCloudInit() {
			disk.takeFormat(d.opts["format"])
		}
		delete(d.opts, "format")
		return disk, nil
	}
	v := sv.find(d.volumeName())
	switch {
	case v == nil:
		return nil, die("volume '%s' does not exist", d.file)
	case v.size == 0:
		return nil, die("volume %s does not exist", d.file)
	}
	return v, nil
}

package pvesim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"
)

// cloning is one clone, as checked before the reply and again inside the task.
type cloning struct {
	params params
	source *vm
	newID  int
	target *node // nil to stay
	full   bool
	config config   // the source's, or its snapshot's
	slots  []string // the drives that get a volume of their own
	made   []string // the volumes so far
}

func (r *call) mayClone() error {
	if err := onVM("VM.Clone")(r); err != nil {
		return err
	}
	if r.may("/vms/"+r.params.get("newid"), "VM.Allocate") ||
		(r.params.has("pool") && r.may("/pool/"+r.params.get("pool"), "VM.Allocate")) {
		return nil
	}
	return forbidden("")
}

func (r *call) clone() (any, error) {
	early, err := r.checkClone(r.params)
	if err != nil {
		return nil, err
	}
	sourceStopped := early.source.boot == nil
	return r.forkForVM("qmclone", func(p *proc) error {
		unlocked := p.vary(p.latency.LinkedClone - p.latency.CloneLock)
		if err := p.sleep(unlocked / 10); err != nil {
			return err
		}
		return p.withFileLock(vmLockKey(p.node, early.source.id), sourceStopped, cloneLockWait, func() error {
			return p.withFileLock(vmLockKey(p.node, early.newID), false, cloneLockWait, func() error {
				c, err := p.checkClone(r.params)
				if err != nil {
					return err
				}
				return c.run(p, unlocked-unlocked/10)
			})
		})
	})
}

func (p *proc) checkClone(given params) (*cloning, error) {
	source, err := p.locateVM(given.number("vmid", 0))
	if err != nil {
		return nil, err
	}
	c := &cloning{params: given, source: source, newID: given.number("newid", 0), config: maps.Clone(source.config)}
	c.full = given.on("full") || (!given.has("full") && !source.summary().template)
	for _, check := range []func(*proc) error{c.checkDestination, c.checkSource, c.checkAccess, c.checkDrives} {
		if err := check(p); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *cloning) checkDestination(p *proc) (err error) {
	if _, exists := p.pools[c.params.get("pool")]; c.params.has("pool") && !exists {
		return forbidden("pool '" + c.params.get("pool") + "' does not exist")
	}
	if name := c.params.get("target"); name != "" && name != "localhost" && name != p.node.Name {
		if c.target, err = p.clusterNode(name); err != nil {
			return err
		}
	}
	if !c.params.has("storage") {
		return p.needQuorum()
	}
	s, err := p.enabledStorage(c.params.get("storage"), p.node)
	if err != nil {
		return err
	}
	_, err = p.enabledStorage(s.Name, cmp.Or(c.target, p.node))
	if err == nil && c.target != nil && !s.Shared {
		err = die("can't clone to non-shared storage '%s'", s.Name)
	}
	return firstError(s.checkHoldsImages(), err, p.needQuorum())
}

func (c *cloning) checkSource(*proc) error {
	if err := c.source.checkUnlocked(); err != nil {
		return err
	}
	if c.params.has("snapname") {
		s, err := c.source.findSnapshot(c.params.get("snapname"))
		if err != nil {
			return err
		}
		c.config = maps.Clone(s.config)
	}
	for _, key := range []string{"storage", "format"} {
		if c.params.has(key) && !c.full {
			return die("parameter '%s' not allowed for linked clones", key)
		}
	}
	return nil
}

func (c *cloning) checkAccess(p *proc) error {
	shared := true
	for _, d := range c.config.drives() {
		if err := p.need("/", "Sys.Console"); err != nil && d.file == "cdrom" {
			return err
		}
		if !d.hasVolume() {
			continue
		}
		s, err := p.findStorage(d.storage())
		if err != nil {
			return err
		}
		shared = shared && s.Shared
		target := cmp.Or(c.params.get("storage"), s.Name)
		if err := p.need("/storage/"+target, "Datastore.AllocateSpace"); err != nil && d.isDisk() {
			return err
		}
	}
	if err := c.checkOptions(p); err != nil {
		return err
	}
	if c.target != nil && !shared {
		return die("can't clone VM to node '%s' (VM uses local storage)", c.target.Name)
	}
	if _, err := p.localVM(c.newID); err == nil {
		return die("unable to create VM %d: config file already exists", c.newID)
	}
	return nil
}

func (c *cloning) checkOptions(p *proc) error {
	err := each(slices.Sorted(maps.Keys(c.config)), func(key string) error {
		if key == "vmstatestorage" {
			return p.need("/storage/"+c.config[key], "Datastore.AllocateSpace")
		} else if p.version == V7 {
			return nil
		}
		return p.mayUseDevice(key, c.config[key])
	})
	return firstError(err, p.mayUseBridges(c.config), p.mayUseCPU(c.config["cpu"], ""))
}

func (c *cloning) checkDrives(p *proc) error {
	for slot, d := range c.config.drives() {
		if d.isCDROM() || !d.hasVolume() {
			continue
		}
		if v := p.findVolume(d.file, p.node); c.links(slot, d) && (v == nil || !v.isBase()) {
			return die("Linked clone feature is not supported for '%s' (%s)", d.file, slot)
		}
		c.slots = append(c.slots, slot)
	}
	return nil
}

func (c *cloning) links(slot string, d drive) bool {
	return !c.full && d.isDisk() && slot != "tpmstate0"
}

// run makes a nameless stub, fills it drive by drive, unlocks it, moves it, and adds it to its pool last.
func (c *cloning) run(p *proc, unlocked time.Duration) error {
	if p.version >= V9 {
		p.logf("creating a clone of VM %d with ID %d", c.source.id, c.newID)
	}
	if p.vms[c.newID] != nil {
		return die("close (rename) atomic file '/etc/pve/nodes/%s/qemu-server/%d.conf' failed: File exists",
			p.node.Name, c.newID)
	}
	v := newVM(c.newID, p.node, config{"lock": "clone", "description": " qmclone temporary file"})
	p.vms[v.id] = v
	p.recordVM(VMReserved, v)
	err := c.fill(p, v, unlocked)
	if err == nil {
		return nil
	}
	_ = p.sleep(time.Second) // A second signal does not stop the cleanup.
	for _, volid := range c.made {
		if err := p.free(volid); err != nil {
			p.logf("%v", err)
		}
	}
	// A config that has moved already stays, without its disks.
	if v.node == p.node {
		p.forget(v, VMAbandoned)
	}
	return die("clone failed: %v", err)
}

func (c *cloning) fill(p *proc, v *vm, unlocked time.Duration) error {
	next := c.newConfig(p)
	steps := time.Duration(max(1, len(c.slots)))
	locked := p.vary(p.latency.CloneLock)
	for _, slot := range c.slots {
		d, err := c.cloneDrive(p, slot, locked/steps)
		if err != nil {
			return err
		}
		if err := p.sleep(unlocked / (steps + 1)); err != nil {
			return err
		}
		next[slot] = d.String()
		v.config = maps.Clone(next)
		v.save()
	}
	delete(next, "lock")
	v.config = next
	v.save()
	for _, nic := range v.nics() {
		p.replug(v, "", nic)
	}
	p.recordVM(VMCreated, v)
	if err := p.sleep(unlocked / (steps + 1)); err != nil {
		return err
	}
	v.node = cmp.Or(c.target, v.node)
	if c.params.has("pool") {
		if err := p.holdLock(lockKey{name: poolLockName}, p.vary(p.latency.PoolUpdate)); err != nil {
			return die("add VM to pool failed: %v", err)
		}
		v.pool = c.params.get("pool")
	}
	return nil
}

func (c *cloning) newConfig(p *proc) config {
	next := config{"lock": "clone"}
	for _, key := range slices.Sorted(maps.Keys(c.config)) {
		switch value := c.config[key]; {
		case family(key) == "unused" || slices.Contains(c.slots, key) ||
			slices.Contains([]string{"template", "parent", "snaptime"}, key):
		case family(key) == "net":
			nic := parseNIC(value)
			delete(nic, "macaddr")
			next[key] = p.formatNIC(nic)
		case key == "vmgenid":
			next[key] = p.randomUUID()
		default:
			next[key] = value
		}
	}
	next["smbios1"] = parseProperties("", next["smbios1"]).after("uuid="+p.randomUUID(), "uuid")
	next["name"] = cmp.Or(c.params.get("name"), "Copy-of-VM-"+cmp.Or(c.config["name"], strconv.Itoa(c.source.id)))
	if text := storedDescription(c.params.get("description")); text != "" {
		next["description"] = text
	}
	return next
}

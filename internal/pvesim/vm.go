package pvesim

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

type config map[string]string

type vm struct {
	id        int
	node      *node
	container bool
	pool      string
	ha        bool
	replicas  []string // the nodes of its replication jobs

	// Whoever changes these calls save.
	config    config
	pending   config
	deleting  map[string]bool // pending deletions; true if forced
	snapshots []*snapshot

	boot  *boot // nil while stopped
	facts *facts
	// disabledOn is the seed on which cloud-init disabled itself for all later boots.
	disabledOn func() seed
}

// facts are what lists show of a config. They are worked out once per change, and never changed.
type facts struct {
	name            string
	template        bool
	cpus            int
	maxMem, maxDisk Size
	volumes         []string // every volume id in the config, its pending changes and its snapshots
}

func newVM(id int, n *node, c config) *vm {
	return &vm{id: id, node: n, config: c, pending: config{}, deleting: map[string]bool{}}
}

// drives yields the config's drives in the order of their slots' names.
func (c config) drives() iter.Seq2[string, drive] {
	return func(yield func(string, drive) bool) {
		var slots []string
		for key := range c {
			if isDriveSlot(key) {
				slots = append(slots, key)
			}
		}
		slices.Sort(slots)
		for _, slot := range slots {
			if !yield(slot, parseDrive(c[slot])) {
				return
			}
		}
	}
}

func (c config) volumes() []string {
	var ids []string
	for key, value := range c {
		if isDriveSlot(key) || family(key) == "unused" {
			if d := parseDrive(value); d.hasVolume() {
				ids = append(ids, d.file)
			}
		}
	}
	return ids
}

func (c config) bootOrder() []string { return splitList(parseProperties("legacy", c["boot"])["order"]) }

func (c config) number(key string, fallback int) int {
	if n, err := strconv.Atoi(strings.TrimPrefix(c[key], "current=")); err == nil {
		return n
	}
	return fallback
}

func (c config) hasAgent() bool { return parseProperties("enabled", c["agent"])["enabled"] == "1" }

func (v *vm) summary() *facts {
	if v.facts != nil {
		return v.facts
	}
	c := v.config
	f := &facts{
		name: cmp.Or(c["name"], "VM "+strconv.Itoa(v.id)), template: c["template"] == "1",
		cpus: c.number("cores", 1) * c.number("sockets", 1), maxMem: Size(c.number("memory", 512)) * mib,
		volumes: append(c.volumes(), v.pending.volumes()...),
	}
	for _, slot := range c.bootOrder() {
		if d := parseDrive(c[slot]); f.maxDisk == 0 && isDriveSlot(slot) && d.isDisk() {
			f.maxDisk = d.size()
		}
	}
	for _, s := range v.snapshots {
		f.volumes = append(f.volumes, s.config.volumes()...)
	}
	slices.Sort(f.volumes)
	f.volumes = slices.Compact(f.volumes)
	v.facts = f
	return f
}

func (v *vm) save() { v.facts = nil }

func (v *vm) status() string {
	if v.boot != nil {
		return "running"
	}
	return "stopped"
}

func (v *vm) qmpStatus() string {
	if v.boot != nil && v.boot.halt != "" {
		return v.boot.halt
	}
	return v.status()
}

// digest stands for the hash of the config file, so it covers pending changes and snapshots too.
func (v *vm) digest() string {
	var text []byte
	add := func(c config) {
		for _, key := range slices.Sorted(maps.Keys(c)) {
			text = append(text, key+": "+c[key]+"\n"...)
		}
		text = append(text, 0)
	}
	add(v.config)
	add(v.pending)
	text = append(text, strings.Join(slices.Sorted(maps.Keys(v.deleting)), ",")...)
	for _, s := range v.snapshots {
		text = append(text, s.name...)
		add(s.config)
	}
	return fmt.Sprintf("%x", sha1.Sum(text))
}

// localVM returns a VM whose config is on the process's node.
func (p *proc) localVM(id int) (*vm, error) {
	if v := p.vms[id]; v != nil && v.node == p.node && !v.container {
		return v, nil
	}
	return nil, die("Configuration file 'nodes/%s/qemu-server/%d.conf' does not exist", p.node.Name, id)
}

// locateVM is localVM in the words of the calls that first ask whether the VM runs.
func (p *proc) locateVM(id int) (*vm, error) {
	v, err := p.localVM(id)
	if err != nil {
		return nil, die("unable to find configuration file for VM %d on node '%s'", id, p.node.Name)
	}
	return v, nil
}

func (v *vm) checkUnlocked() error {
	if lock := v.config["lock"]; lock != "" {
		return die("VM is locked (%s)", lock)
	}
	return nil
}

// writableVM returns the call's VM unless it is locked, or has changed since the call's digest.
func (p *proc) writableVM(given params) (*vm, error) {
	v, err := p.localVM(given.number("vmid", 0))
	switch {
	case err != nil:
		return nil, err
	case given.get("digest") != "" && given.get("digest") != v.digest():
		return nil, die("checksum mismatch (file change by other user?)")
	case given.on("skiplock"):
		return v, nil
	}
	return v, v.checkUnlocked()
}

// lockVM runs work under the VM's lock, if the VM is writable by then, or has one of the tolerated config locks.
func (p *proc) lockVM(given params, work func(*vm) error, tolerated ...string) error {
	return p.withVMLock(given.number("vmid", 0), func() error {
		v, err := p.writableVM(given)
		if err != nil && (v == nil || !slices.Contains(tolerated, v.config["lock"])) {
			return err
		}
		return work(v)
	})
}

// changeVM is lockVM for work that begins by writing the config.
func (p *proc) changeVM(given params, work func(*vm) error, tolerated ...string) error {
	return p.lockVM(given, func(v *vm) error {
		if err := p.mayWriteConfig(v); err != nil {
			return err
		}
		return work(v)
	}, tolerated...)
}

// owns says whether a volume's name assigns it to the VM.
func (v *vm) owns(volid string) bool {
	leaf := volid[strings.LastIndexAny(volid, ":/")+1:]
	mark := "-" + strconv.Itoa(v.id) + "-"
	return !strings.Contains(volid, ":iso/") &&
		(strings.HasPrefix(leaf, "vm"+mark) || strings.HasPrefix(leaf, "base"+mark))
}

func (w *world) sortedVMs() []*vm {
	all := slices.AppendSeq(make([]*vm, 0, len(w.vms)), maps.Values(w.vms))
	slices.SortFunc(all, func(a, b *vm) int { return a.id - b.id })
	return all
}

func (w *world) addVM(spec VM) error {
	if spec.Count <= 1 {
		return w.addOneVM(spec)
	}
	for i := range spec.Count {
		one := spec
		one.ID, one.Name = spec.ID+i, fmt.Sprintf("%s-%d", cmp.Or(spec.Name, "vm"), i+1)
		if err := w.addOneVM(one); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) addOneVM(spec VM) error {
	n, err := w.nodeOrFirst(spec.Node)
	_, poolExists := w.pools[spec.Pool]
	switch {
	case err != nil:
		return fmt.Errorf("VM %d: %w", spec.ID, err)
	case vmID(strconv.Itoa(spec.ID)) != "" || w.vms[spec.ID] != nil:
		return fmt.Errorf("VM %d: the id must be free, and 100 or more", spec.ID)
	case spec.Pool != "" && !poolExists:
		return fmt.Errorf("VM %d: there is no pool %q", spec.ID, spec.Pool)
	}
	v := newVM(spec.ID, n, config{
		"smbios1": "uuid=" + w.randomUUID(), "vmgenid": w.randomUUID(),
		"meta": fmt.Sprintf("creation-qemu=7.2.22,ctime=%d", time.Now().Unix()),
	})
	v.pool, v.ha, v.container = spec.Pool, spec.HA, spec.Container
	if spec.Template {
		v.config["template"] = "1"
	}
	if err := firstError(w.configure(v, config{"name": spec.Name}), w.configure(v, spec.Config)); err != nil {
		return fmt.Errorf("VM %d: %w", spec.ID, err)
	}
	w.vms[v.id] = v
	p := w.newProc(n, Outsider)
	p.recordVM(VMCreated, v)
	if spec.Running {
		p.powerOn(v)
	}
	return nil
}

// configure sets options as root would with an editor: unchecked, but for making the volumes that they ask for.
func (w *world) configure(v *vm, options config) error {
	defer v.save()
	for _, key := range slices.Sorted(maps.Keys(options)) {
		value := options[key]
		d := parseDrive(value)
		size, isNew := d.wanted()
		switch {
		case value == "":
			delete(v.config, key)
			continue
		case family(key) == "net":
			value = w.formatNIC(parseNIC(value))
		case isDriveSlot(key) && isNew:
			s, err := w.findStorage(d.storage())
			if err != nil {
				return err
			}
			prefix := "vm"
			if v.config["template"] == "1" && s.linkedClones {
				prefix = "base"
			}
			value = d.on(s.views[v.node].newDisk(prefix, v.id, d.isCloudInit(), size)).String()
		}
		v.config[key] = value
	}
	return nil
}

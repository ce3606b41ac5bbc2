package pvesim

import (
	"maps"
	"slices"
	"strconv"
	"time"
)

// snapshot keeps a config, with the snapshot's own description, time and parent in place of the VM's.
type snapshot struct {
	name   string
	config config
}

func (v *vm) findSnapshot(name string) (*snapshot, error) {
	if i := slices.IndexFunc(v.snapshots, func(s *snapshot) bool { return s.name == name }); i >= 0 {
		return v.snapshots[i], nil
	}
	return nil, die("snapshot '%s' does not exist", name)
}

// staysWithVM says that a key is neither saved in a snapshot nor replaced by a rollback.
func staysWithVM(key, _ string) bool {
	return key == "description" || key == "lock" || family(key) == "unused"
}

func (p *proc) takeSnapshot(v *vm, name, description string) error {
	if _, err := v.findSnapshot(name); err == nil {
		return die("snapshot name '%s' already used", name)
	}
	if v.summary().template {
		return die("you can't take a snapshot if it's a template")
	}
	s := &snapshot{name: name, config: maps.Clone(v.config)}
	maps.DeleteFunc(s.config, staysWithVM)
	s.config["snaptime"] = strconv.FormatInt(time.Now().Unix(), 10)
	if description != "" {
		s.config["description"] = description
	}
	v.snapshots = append(v.snapshots, s)
	v.config["parent"] = name
	v.save()
	p.recordVM(VMChanged, v)
	return nil
}

// rollBack stops the VM and restores its options. The description stays as it is now.
func (p *proc) rollBack(v *vm, name string) error {
	s, err := v.findSnapshot(name)
	if err != nil {
		return err
	}
	if v.boot != nil {
		p.powerOff(v)
	}
	before := v.config
	v.config = maps.Clone(s.config)
	maps.DeleteFunc(v.config, staysWithVM)
	delete(v.config, "snaptime")
	v.config["parent"] = name
	for key, value := range before {
		if staysWithVM(key, value) {
			v.config[key] = value
		}
	}
	for _, d := range before.drives() {
		if d.isDisk() && v.owns(d.file) && !slices.Contains(v.config.volumes(), d.file) {
			v.keepAsUnused(d.file)
		}
	}
	v.pending, v.deleting = config{}, map[string]bool{}
	v.save()
	p.recordVM(VMChanged, v)
	return nil
}

// forkSnapshotTask shows the config lock while the task takes its time, then does the work.
func (r *call) forkSnapshotTask(kind, lock string, work func(*proc, *vm, string) error) (any, error) {
	return r.forkForVM(kind, func(p *proc) error {
		return p.changeVM(r.params, func(v *vm) error {
			v.config["lock"] = lock
			err := p.sleep(p.vary(p.latency.Snapshot))
			if delete(v.config, "lock"); err != nil {
				return err
			}
			return work(p, v, r.params.get("snapname"))
		})
	})
}

func (r *call) createSnapshot() (any, error) {
	if name := r.params.get("snapname"); name == "current" || name == "pending" {
		return nil, die("unable to use snapshot name '%s' (reserved name)", name)
	}
	return r.forkSnapshotTask("qmsnapshot", "snapshot", func(p *proc, v *vm, name string) error {
		return p.takeSnapshot(v, name, r.params.get("description"))
	})
}

func (r *call) rollbackSnapshot() (any, error) {
	return r.forkSnapshotTask("qmrollback", "rollback", func(p *proc, v *vm, name string) error {
		if err := p.rollBack(v, name); err != nil || !r.params.on("start") {
			return err
		}
		return p.coldStart(v)
	})
}

func (r *call) deleteSnapshot() (any, error) {
	return r.forkSnapshotTask("qmdelsnapshot", "snapshot-delete", func(p *proc, v *vm, name string) error {
		gone, err := v.findSnapshot(name)
		if err != nil {
			return err
		}
		v.snapshots = slices.DeleteFunc(v.snapshots, func(s *snapshot) bool { return s == gone })
		adopt := func(c config) {
			if c["parent"] != name {
				return
			}
			if c["parent"] = gone.config["parent"]; c["parent"] == "" {
				delete(c, "parent")
			}
		}
		adopt(v.config)
		for _, s := range v.snapshots {
			adopt(s.config)
		}
		v.save()
		p.recordVM(VMChanged, v)
		return nil
	})
}

func (r *call) showSnapshot() (any, error) {
	v, err := r.localVM(r.vmid())
	if err != nil {
		return nil, err
	}
	s, err := v.findSnapshot(r.params.get("snapname"))
	if err != nil {
		return nil, err
	}
	return r.view(s.config), nil
}

func (r *call) listSnapshots() (any, error) {
	v, err := r.localVM(r.vmid())
	if err != nil {
		return nil, err
	}
	type row struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Parent      string `json:"parent,omitempty"`
		SnapTime    int    `json:"snaptime,omitempty"`
		VMState     *int   `json:"vmstate,omitempty"`
		Digest      string `json:"digest,omitempty"`
		Running     *int   `json:"running,omitempty"`
	}
	var rows []row
	for _, s := range v.snapshots {
		c := s.config
		rows = append(rows, row{
			Name: s.name, Description: c["description"], Parent: c["parent"], SnapTime: c.number("snaptime", 0),
			VMState: new(0),
		})
	}
	now := row{
		Name: "current", Description: "You are here!", Parent: v.config["parent"], Digest: v.digest(),
		Running: new(flag(v.boot != nil)),
	}
	return append(rows, now), nil
}

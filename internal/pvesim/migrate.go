package pvesim

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"time"
)

// migration moves a VM to another node, with those of its disks that are not shared.
type migration struct {
	params params
	target *node
}

func (r *call) migrate() (any, error) {
	if r.params.get("target") == r.node.Name {
		return nil, badParam("target", "target is local node.")
	}
	target, err := r.clusterNode(r.params.get("target"))
	if err = firstError(r.needQuorum(), err); err != nil {
		return nil, err
	}
	v, err := r.writableVM(r.params)
	if err != nil {
		return nil, err
	}
	if v.boot != nil && !r.params.on("online") {
		return nil, die("can't migrate running VM without --online")
	}
	m := migration{params: r.params, target: target}
	if err := m.checkStorages(r.proc, v); err != nil {
		return nil, err
	}
	return r.power("qmigrate", "hamigrate", func(p *proc) error {
		return p.changeVM(r.params, func(v *vm) error { return m.run(p, v) })
	})
}

// storageFor applies targetstorage, which is a storage, or pairs of the form from:to, or 1 for no change.
func (m migration) storageFor(from string) string {
	fallback := from
	for _, entry := range splitList(m.params.get("targetstorage")) {
		if source, to, paired := strings.Cut(entry, ":"); paired && source == from {
			return to
		} else if !paired && entry != "1" {
			fallback = entry
		}
	}
	return fallback
}

func (m migration) checkStorages(p *proc, v *vm) error {
	for _, id := range v.summary().volumes {
		d := parseDrive(id)
		from, err := p.findStorage(d.storage())
		if err != nil {
			return err
		}
		name := from.Name
		if !from.Shared && !d.isISO() {
			name = m.storageFor(name)
		}
		to, err := p.enabledStorage(name, m.target)
		if err == nil && m.params.has("targetstorage") && !from.Shared && !d.isISO() {
			err = firstError(p.need(vmACLPath(v.id), "VM.Config.Disk"),
				p.need("/storage/"+name, "Datastore.AllocateSpace"), to.checkHoldsImages())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m migration) run(p *proc, v *vm) error {
	began := time.Now()
	logf := func(format string, args ...any) { p.logf(time.Now().Format(time.DateTime)+" "+format, args...) }
	duration := func() string { return time.Time{}.Add(time.Since(began)).Format(time.TimeOnly) }
	abort := func(cause string) error {
		logf("ERROR: migration aborted (duration %s): %s", duration(), cause)
		return die("migration aborted")
	}
	if !p.node.reaches(m.target) || m.target.NoSSH {
		complaint, _ := p.connectBySSH(m.target)
		logf("# /usr/bin/ssh -e none %s root@%s /bin/true", m.target.sshOptions("'"), m.target.address())
		logf("ssh: connect to host %s port 22: %s", m.target.address(), complaint)
		return abort("Can't connect to destination address using public key")
	}
	logf("starting migration of VM %d to node '%s' (%s)", v.id, m.target.Name, m.target.address())
	local, obstacle := m.scan(p, v, logf)
	if obstacle != "" {
		obstacle = "Problem found while scanning volumes - " + obstacle
		logf("ERROR: %s", obstacle)
		logf("aborting phase 1 - cleanup resources")
		return abort(obstacle)
	}
	for _, disk := range local {
		from := disk.view.storage
		if to, _ := p.findStorage(m.storageFor(from.Name)); to != nil && !to.takesStream(disk) {
			return abort(fmt.Sprintf("storage migration for '%s' to storage '%s' failed - "+
				"cannot migrate from storage type '%s' to '%s'", disk.id(), to.Name, from.Type, to.Type))
		}
	}
	v.config["lock"] = "migrate"
	took := p.latency.Migrate
	if len(local) == 0 {
		took /= 10
	}
	err := p.sleep(p.vary(took))
	delete(v.config, "lock")
	if err != nil {
		return die("migration aborted")
	}
	for _, disk := range local {
		to, _ := p.findStorage(m.storageFor(disk.view.storage.Name))
		p.moveDisk(v, disk, cmp.Or(to, disk.view.storage).views[m.target])
	}
	v.node = m.target
	p.recordVM(VMMoved, v)
	logf("migration finished successfully (duration %s)", duration())
	return nil
}

func (s *storage) takesStream(disk *volume) bool {
	return (s.Type == "zfspool") == (disk.view.storage.Type == "zfspool") && (s.files || disk.format() == "raw")
}

// scan returns the disks that must travel, and what forbids the move.
func (m migration) scan(p *proc, v *vm, logf func(string, ...any)) (local []*volume, obstacle string) {
	const seeLog = "can't migrate VM - check log"
	for _, id := range v.summary().volumes {
		d, disk := parseDrive(id), p.findVolume(id, p.node)
		if s, err := p.findStorage(d.storage()); err != nil || s.Shared || (disk == nil && !d.isISO()) {
			continue
		}
		if d.isCloudInit() {
			logf("found generated disk '%s' (in current VM config)", id)
		} else {
			logf("found local disk '%s' (attached)", id)
		}
		switch {
		case d.isISO():
			logf("can't migrate local disk '%s': local cdrom image", id)
			obstacle = seeLog
		case disk.base != nil && disk.view.storage.namesBase:
			obstacle = "can't migrate '" + id + "' as it's a clone of '" + path.Base(disk.base.name) + "'"
		case v.boot != nil && d.isDisk() && !m.params.on("with-local-disks"):
			logf("can't migrate local disk '%s': "+
				"can't live migrate attached local disks without with-local-disks option", id)
			obstacle = seeLog
		default:
			local = append(local, disk)
		}
	}
	return local, obstacle
}

func (p *proc) moveDisk(v *vm, disk *volume, to *storageView) {
	p.unlink(disk)
	moved := to.newDisk("vm", v.id, parseDrive(disk.id()).isCloudInit(), disk.size)
	configs := []config{v.config, v.pending}
	for _, s := range v.snapshots {
		configs = append(configs, s.config)
	}
	for _, c := range configs {
		for key, value := range c {
			if d := parseDrive(value); d.file == disk.id() {
				d.file = moved.id()
				c[key] = d.String()
			}
		}
	}
	v.save()
}

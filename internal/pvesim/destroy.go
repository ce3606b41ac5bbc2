package pvesim

import (
	"maps"
	"slices"
	"time"
)

func (r *call) destroy() (any, error) {
	if err := r.checkDestroy(r.params); err != nil {
		return nil, err
	}
	return r.forkForVM("qmdestroy", func(p *proc) error {
		return p.lockVM(r.params, func(v *vm) error {
			if err := p.checkDestroy(r.params); err != nil {
				return err
			}
			return p.dismantle(v, r.params)
		}, "suspended")
	})
}

func (p *proc) checkDestroy(given params) error {
	v, err := p.localVM(given.number("vmid", 0))
	switch {
	case err != nil:
		return err
	case v.config["protection"] == "1":
		return die("can't remove VM %d - protection mode enabled", v.id)
	case v.ha && !given.on("purge"):
		return die("unable to remove VM %d - used in HA resources and purge parameter not set.", v.id)
	case len(v.replicas) > 0 && !given.on("purge"):
		return die("There is a replication job '%d-0' for guest '%[1]d' - Please remove that first.", v.id)
	case v.boot != nil:
		return die("VM %d is running - destroy failed", v.id)
	}
	return nil
}

// dismantle frees the disks, leaves a locked stub, drops the VM's ACLs and pool, and removes the stub.
func (p *proc) dismantle(v *vm, given params) error {
	volumes := slices.DeleteFunc(slices.Clone(v.summary().volumes), func(id string) bool { return !v.owns(id) })
	for _, id := range volumes {
		if disk := p.findVolume(id, p.node); disk != nil && disk.hasLinkedClones() {
			return die("base volume '%s' is still in use by linked cloned", id)
		}
	}
	if given.on("destroy-unreferenced-disks") {
		volumes = p.disksOwnedBy(v.id)
	}
	rest := p.latency.Destroy - p.latency.PoolUpdate - time.Duration(len(volumes))*p.latency.Free
	if err := p.sleep(p.vary(rest)); err != nil {
		return err
	}
	for _, id := range volumes {
		const leaked = "Could not remove disk '%s', check manually: %v"
		if err := p.free(id); err != nil && p.version >= V9 {
			p.warnf(leaked, id, err)
		} else if err != nil {
			p.logf(leaked, id, err)
		}
	}
	// Without quorum it ends here, with the local disks gone and a config that still names them.
	if err := p.mayWriteConfig(v); err != nil {
		return err
	}
	for _, nic := range v.nics() {
		p.replug(v, nic, "")
	}
	p.recordVM(VMDestroyed, v)
	v.config, v.pending, v.deleting, v.snapshots = config{"lock": "destroyed"}, config{}, map[string]bool{}, nil
	v.save()
	if err := p.holdLock(lockKey{name: poolLockName}, p.vary(p.latency.PoolUpdate)); err != nil {
		return die("access permissions cleanup for VM %d failed: %v", v.id, err)
	}
	if given.on("purge") {
		p.logf("purging VM %d from related configurations..", v.id)
	}
	delete(p.access.grants, vmACLPath(v.id))
	p.forget(v, VMReleased)
	return nil
}

func (p *proc) disksOwnedBy(id int) []string {
	var ids []string
	for _, s := range p.storages {
		for disk := range maps.Values(s.views[p.node].disks) {
			if disk.owner == id && !s.Disabled {
				ids = append(ids, disk.id())
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// forget removes the config, which frees the VMID.
func (p *proc) forget(v *vm, why EffectKind) {
	if p.vms[v.id] == v {
		delete(p.vms, v.id)
		p.recordVM(why, v)
	}
}

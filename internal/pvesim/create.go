package pvesim

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// create makes a VM without disks. It takes the id before it forks, so a worker that never starts strands a stub.
func (r *call) create() (any, error) {
	options, err := r.checkCreate()
	if err != nil {
		return nil, err
	}
	v := newVM(r.vmid(), r.node, config{"lock": "create"})
	r.vms[v.id] = v
	r.recordVM(VMReserved, v)
	return r.forkForVM("qmcreate", func(p *proc) error {
		err := p.withVMLock(v.id, func() error { return p.fillNew(v, options, r.params.get("pool")) })
		if err != nil {
			p.forget(v, VMAbandoned)
			return die("unable to create VM %d - %v", v.id, err)
		}
		return nil
	})
}

// checkCreate returns the new VM's options, after the refusals that come before any work.
func (r *call) checkCreate() (config, error) {
	id, pool := r.vmid(), r.params.get("pool")
	may := func(anyOf ...string) bool {
		return r.may(vmACLPath(id), anyOf...) || (pool != "" && r.may("/pool/"+pool, anyOf...))
	}
	switch _, exists := r.pools[pool]; {
	case r.needQuorum() != nil:
		return nil, r.needQuorum()
	case pool != "" && !exists:
		return nil, forbidden("pool '" + pool + "' does not exist")
	case !may("VM.Allocate"):
		return nil, forbidden("")
	case r.params.has("archive") && r.params.has("ide0"):
		return nil, badParam("ide0", "option conflicts with option 'archive'")
	case r.params.get("archive") == "-":
		return nil, die("pipe requires cli environment")
	}
	options := config{}
	for _, key := range slices.Sorted(maps.Keys(r.params)) {
		o, isOption := vmOptions()[key]
		switch {
		case key == "archive" || key == "template" || isDriveSlot(key):
			return nil, die("the simulator creates only empty VMs")
		case len(o.privileges) > 0 && !may(o.privileges...):
			return nil, r.need(vmACLPath(id), o.privileges...)
		case isOption:
			options[key] = r.params.get(key)
		}
	}
	if err := r.mayUseBridges(options); err != nil {
		return nil, err
	}
	if holder := r.vms[id]; holder != nil {
		kind := map[bool]string{false: "VM", true: "CT"}[holder.container]
		return nil, die("unable to create VM %d - %s %[1]d already exists on node '%[3]s'", id, kind, holder.node.Name)
	}
	return options, nil
}

// fillNew writes the config, and joins the pool last.
func (p *proc) fillNew(v *vm, options config, pool string) error {
	if err := p.sleep(p.vary(p.latency.ConfigWrite)); err != nil {
		return err
	}
	// The pool's privileges do not count for tags.
	if options["tags"] != "" && !p.may(vmACLPath(v.id), "VM.Config.Options") {
		return die("403 Permission check failed (%s, VM.Config.Options)", vmACLPath(v.id))
	}
	v.config = config{
		"smbios1": "uuid=" + p.randomUUID(), "vmgenid": p.randomUUID(),
		"meta": fmt.Sprintf("creation-qemu=7.2.22,ctime=%d", time.Now().Unix()),
	}
	if options["net0"] != "" {
		v.config["boot"] = "order=net0"
	}
	options["description"] = storedDescription(options["description"])
	if err := p.configure(v, options); err != nil {
		return err
	}
	if p.recordVM(VMCreated, v); pool == "" {
		return nil
	}
	err := p.holdLock(lockKey{name: poolLockName}, p.vary(p.latency.PoolUpdate))
	if err == nil {
		v.pool = pool
	}
	return err
}

// makeTemplate sets the flag first, and only then turns the disks into base volumes.
func (r *call) makeTemplate() (any, error) {
	check := func(v *vm) error {
		switch {
		case len(v.snapshots) > 0:
			return die("unable to create template, because VM contains snapshots")
		case v.summary().template && !r.params.has("disk"):
			return die("you can't convert a template to a template")
		case v.boot != nil:
			return die("you can't convert a VM to template if VM is running")
		}
		return nil
	}
	v, err := r.writableVM(r.params)
	if err == nil {
		err = check(v)
	}
	if err != nil {
		return nil, err
	}
	return r.forkForVM("qmtemplate", func(p *proc) error {
		return p.changeVM(r.params, func(v *vm) error {
			if err := check(v); err != nil {
				return err
			}
			v.config["template"] = "1"
			v.save()
			defer p.recordVM(VMChanged, v)
			return p.makeBases(v, r.params.get("disk"))
		})
	})
}

func (p *proc) makeBases(v *vm, only string) error {
	for slot, d := range v.config.drives() {
		disk := p.findVolume(d.file, p.node)
		if (only != "" && slot != only) || !d.isDisk() || disk == nil || disk.isBase() ||
			!disk.view.storage.linkedClones {
			continue
		}
		if err := p.holdLock(disk.view.storage.lockKey(p.node), p.vary(p.latency.CloneLock)); err != nil {
			return err
		}
		disk.rename(strings.Replace(path.Base(disk.name), "vm-", "base-", 1))
		v.config[slot] = d.on(disk).String()
		v.save()
	}
	return nil
}

// rename changes the last element of a disk's name.
func (v *volume) rename(leaf string) {
	delete(v.view.disks, path.Base(v.name))
	v.name, v.view.disks[leaf] = path.Join(path.Dir(v.name), leaf), v
}

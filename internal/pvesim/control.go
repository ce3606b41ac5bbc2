package pvesim

import (
	"fmt"
	"maps"
	"strconv"
)

// The methods in this file change a running cluster as its root or its hardware would: at once, and past every
// lock and privilege.

func (c *Cluster) control(change func(*proc) error) error {
	c.w.enter()
	defer c.w.leave()
	return change(c.w.newProc(c.w.nodes[0], Outsider))
}

func (c *Cluster) controlVM(id int, change func(*proc, *vm) error) error {
	return c.control(func(p *proc) error {
		v := p.vms[id]
		if v == nil {
			return fmt.Errorf("there is no VM %d", id)
		}
		p.node = v.node
		return change(p, v)
	})
}

func (c *Cluster) controlVolume(node, volid string, change func(*proc, *volume)) error {
	return c.control(func(p *proc) error {
		n, err := p.nodeOrFirst(node)
		if err != nil {
			return err
		}
		v := p.findVolume(volid, n)
		if v == nil || !v.isISO() {
			return fmt.Errorf("there is no ISO %s on %s", volid, n.Name)
		}
		change(p, v)
		return nil
	})
}

// AddFault arms a fault.
func (c *Cluster) AddFault(f Fault) error {
	return c.control(func(p *proc) error { return p.addFault(f) })
}

// ClearFaults disarms every fault, the scenario's included.
func (c *Cluster) ClearFaults() {
	c.w.enter()
	defer c.w.leave()
	c.w.faults = nil
}

// HoldLock keeps others from taking a lock until its time is over or release is called.
func (c *Cluster) HoldLock(l Lock) (release func(), err error) {
	c.w.enter()
	defer c.w.leave()
	drop, err := c.w.holdFromOutside(l)
	if err != nil {
		return nil, err
	}
	return func() {
		c.w.enter()
		defer c.w.leave()
		drop()
	}, nil
}

// SetStorageOffline makes a storage unreachable from every node, or brings it back.
func (c *Cluster) SetStorageOffline(name string, offline bool) error {
	return c.control(func(p *proc) error {
		s, err := p.findStorage(name)
		if err == nil {
			s.Offline = offline
		}
		return err
	})
}

// PutFile stores an ISO, over any of that name.
func (c *Cluster) PutFile(f File) error {
	return c.control(func(p *proc) error { return p.putFile(f) })
}

func (w *world) putFile(f File) error {
	n, nodeErr := w.nodeOrFirst(f.Node)
	s, err := w.findStorage(f.Storage)
	if err = firstError(nodeErr, err); err != nil {
		return fmt.Errorf("file %s: %w", f.Name, err)
	}
	if !s.holds("iso") || !isISOFile(f.Name) {
		return fmt.Errorf("file %s: it must end in .iso or .img, and its storage must hold ISOs", f.Name)
	}
	v := s.views[n].openFile(f.Name)
	v.write(newBlob([]byte(f.Data)))
	if !f.Changed.IsZero() {
		v.changed = f.Changed
	}
	v.view.noISODir = false
	w.newProc(n, Outsider).recordVolume(FileWritten, v)
	return nil
}

// RemoveFile deletes the ISO that a node (the first if empty) sees under a volume id.
func (c *Cluster) RemoveFile(node, volid string) error {
	return c.controlVolume(node, volid, (*proc).unlink)
}

// FlipBit damages the ISO that a node (the first if empty) sees under a volume id. Its size and ctime stay.
func (c *Cluster) FlipBit(node, volid string) error {
	return c.controlVolume(node, volid, func(p *proc, v *volume) {
		v.content = v.content.flipped()
		p.recordVolume(FileWritten, v)
	})
}

// AddVM creates a VM, a template or a container.
func (c *Cluster) AddVM(spec VM) error {
	return c.control(func(p *proc) error { return p.addVM(spec) })
}

// Configure sets a VM's options, such as name, description or lock. An empty value removes its key.
func (c *Cluster) Configure(id int, options map[string]string) error {
	return c.controlVM(id, func(p *proc, v *vm) error {
		defer p.recordVM(VMChanged, v)
		return p.configure(v, options)
	})
}

// SetRunning starts or stops a VM. Either makes its pending changes.
func (c *Cluster) SetRunning(id int, running bool) error {
	return c.controlVM(id, func(p *proc, v *vm) error {
		if running == (v.boot != nil) {
			return nil
		}
		maps.Copy(v.config, v.pending)
		for key := range v.deleting {
			delete(v.config, key)
		}
		v.pending, v.deleting = config{}, map[string]bool{}
		if v.save(); running {
			p.powerOn(v)
		} else {
			p.powerOff(v)
		}
		return nil
	})
}

// Halt keeps a running VM's guest from running. The status is QEMU's: paused, suspended, io-error and so on.
func (c *Cluster) Halt(id int, status string) error {
	return c.controlVM(id, func(_ *proc, v *vm) error {
		if v.boot == nil {
			return fmt.Errorf("VM %d is not running", id)
		}
		v.boot.halt = status
		return nil
	})
}

// SetHA puts a VM under the HA manager, or takes it out.
func (c *Cluster) SetHA(id int, managed bool) error {
	return c.controlVM(id, func(_ *proc, v *vm) error {
		v.ha = managed
		return nil
	})
}

// MoveVM puts a VM and its disks on another node. Its ISOs stay where they are.
func (c *Cluster) MoveVM(id int, node string) error {
	return c.controlVM(id, func(p *proc, v *vm) error {
		target, err := p.clusterNode(node)
		if err != nil {
			return err
		}
		for _, disk := range p.ownDisks(v) {
			if to := disk.view.storage.views[target]; to != disk.view {
				p.moveDisk(v, disk, to)
			}
		}
		v.node = target
		p.recordVM(VMMoved, v)
		return nil
	})
}

func (w *world) ownDisks(v *vm) []*volume {
	var disks []*volume
	for _, id := range v.summary().volumes {
		if disk := w.findVolume(id, v.node); disk != nil && v.owns(id) {
			disks = append(disks, disk)
		}
	}
	return disks
}

// RestoreVM makes a stopped copy of a VM under another id, as a restored backup or a hand-made clone would be:
// with the same name, tags, description and ISOs, and disks of its own. The original stays.
func (c *Cluster) RestoreVM(id, newID int) error {
	return c.controlVM(id, func(p *proc, v *vm) error {
		options := maps.Clone(v.config)
		delete(options, "parent")
		for slot, d := range v.config.drives() {
			if d.isCloudInit() {
				options[slot] = d.storage() + ":cloudinit"
			} else if d.isDisk() {
				d.file = d.storage() + ":" + strconv.FormatFloat(float64(d.size())/float64(gib), 'f', -1, 64)
				options[slot] = d.String()
			}
		}
		return p.addOneVM(VM{ID: newID, Node: v.node.Name, Pool: v.pool, Config: options})
	})
}

// RemoveVM destroys a VM and its disks, even if it runs or is locked.
func (c *Cluster) RemoveVM(id int) error {
	return c.controlVM(id, func(p *proc, v *vm) error {
		for _, disk := range p.ownDisks(v) {
			p.unlink(disk)
		}
		p.recordVM(VMDestroyed, v)
		p.forget(v, VMReleased)
		return nil
	})
}

// TakeSnapshot saves a VM's config under a name.
func (c *Cluster) TakeSnapshot(id int, name string) error {
	return c.controlVM(id, func(p *proc, v *vm) error { return p.takeSnapshot(v, name, "") })
}

// RollBack stops a VM and restores a snapshot. As in Proxmox, the description is not rolled back.
func (c *Cluster) RollBack(id int, name string) error {
	return c.controlVM(id, func(p *proc, v *vm) error { return p.rollBack(v, name) })
}

// AddUser creates a user.
func (c *Cluster) AddUser(u User) error {
	return c.control(func(p *proc) error { return p.addUser(u) })
}

// AddToken creates a token, or gives one a new secret.
func (c *Cluster) AddToken(t Token) error {
	return c.control(func(p *proc) error { return p.addToken(t) })
}

// Grant adds to what a user or a token has on a path. A privilege that the release does not know is an error.
func (c *Cluster) Grant(who string, g Grant) error {
	return c.control(func(p *proc) error { return p.grant(who, g) })
}

// Revoke takes privileges out of the grant that a user or a token has on exactly that path.
func (c *Cluster) Revoke(who string, g Grant) error {
	return c.control(func(p *proc) error {
		set, err := p.parsePrivileges(g.Privileges)
		if err != nil {
			return err
		}
		grants := p.access.grants[normalPath(g.Path)]
		had, found := grants[who]
		if !found {
			return fmt.Errorf("%s has no grant on %s", who, g.Path)
		}
		grants[who] = rights{had.held &^ set, had.propagating &^ set}
		return nil
	})
}

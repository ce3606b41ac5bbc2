package pvesim

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// No parameter changes these waits in Proxmox.
const (
	lockWait          = 10 * time.Second
	cloneLockWait     = time.Second
	clusterLockWork   = 60 * time.Second
	clusterLockExpiry = 120 * time.Second
)

// Lock names a lock for someone else to hold: a VM's, a storage's, or the cluster's lock on pools and ACLs.
type Lock struct {
	VMID    int    `yaml:"vmid"`
	Storage string `yaml:"storage"`
	Pools   bool   `yaml:"pools"`
	// Node matters for VMs and unshared storage. If empty it is the VM's node, or else the first.
	Node string `yaml:"node"`
	// After delays the hold, and For ends it. With For zero it lasts until released.
	After time.Duration `yaml:"after"`
	For   time.Duration `yaml:"for"`
}

// lockKey names a lock file on a node or, without a node, a lock of the cluster file system.
type lockKey struct {
	node *node
	name string
}

type lock struct {
	sharers   int
	exclusive int
	released  chan struct{}
}

const poolLockName = "file-user_cfg"

func vmLockKey(n *node, id int) lockKey {
	return lockKey{n, fmt.Sprintf("/var/lock/qemu-server/lock-%d.conf", id)}
}

func (s *storage) lockKey(n *node) lockKey {
	if s.Shared {
		return lockKey{name: "storage-" + s.Name}
	}
	return lockKey{n, "/var/lock/pve-manager/pve-storage-" + s.Name}
}

// take holds the lock, whoever else does, until the returned function is called.
func (w *world) take(key lockKey, shared bool) func() {
	l := w.locks[key]
	if l == nil {
		l = &lock{released: make(chan struct{})}
		w.locks[key] = l
	}
	holders := &l.exclusive
	if shared {
		holders = &l.sharers
	}
	*holders++
	return func() {
		if *holders--; l.exclusive+l.sharers == 0 {
			delete(w.locks, key)
			close(l.released)
		}
	}
}

// withFileLock runs work under a node's lock file. Waiters wake on release, in no promised order.
func (p *proc) withFileLock(key lockKey, shared bool, wait time.Duration, work func() error) error {
	deadline, waited := time.Now().Add(wait), false
	for l := p.locks[key]; l != nil && (l.exclusive > 0 || !shared); l = p.locks[key] {
		if !waited {
			p.logf("trying to acquire lock...")
			waited = true
		}
		if !time.Now().Before(deadline) {
			p.lockTimeouts++
			return die("can't lock file '%s' - got timeout", key.name)
		}
		if err := p.pause(time.Until(deadline), l.released); err != nil {
			return die("can't lock file '%s' - %v", key.name, err)
		}
	}
	if waited {
		p.logf(" OK")
	}
	defer p.take(key, shared)()
	return work()
}

func (p *proc) withVMLock(id int, work func() error) error {
	return p.withFileLock(vmLockKey(p.node, id), false, lockWait, work)
}

// holdLock spends d under a storage's or the cluster's lock. The caller makes its change straight afterwards,
// before anyone else can run.
func (p *proc) holdLock(key lockKey, d time.Duration) error {
	if key.node != nil {
		return p.withFileLock(key, false, lockWait, func() error { return p.sleep(d) })
	}
	if err := p.awaitClusterLock(key); err != nil {
		return err
	}
	release := p.take(key, false)
	defer func() {
		if p.killed {
			p.later(clusterLockExpiry, release)
		} else {
			release()
		}
	}()
	if err := p.sleep(min(d, clusterLockWork)); err != nil {
		return err
	}
	if d > clusterLockWork {
		return die("'%s'-locked command timed out - aborting", key.name)
	}
	return nil
}

// awaitClusterLock polls, because the cluster file system keeps no queue.
func (p *proc) awaitClusterLock(key lockKey) error {
	for waited := time.Duration(0); p.locks[key] != nil || !p.quorate(); {
		// Newer releases retry faster as the deadline nears.
		retry := time.Second
		if p.version >= V9 {
			retry = (lockWait - waited.Truncate(time.Second)) / 10
		}
		next := waited + retry
		if next >= lockWait && !p.quorate() {
			return die("cfs-lock '%s' error: no quorum!", key.name)
		} else if next >= lockWait {
			p.lockTimeouts++
			return die("cfs-lock '%s' error: got lock request timeout", key.name)
		}
		if next.Truncate(time.Second) > waited {
			p.logf("trying to acquire cfs lock '%s' ...", key.name)
		}
		// Waiters that began together drift apart, as real processes do.
		if err := p.sleep(retry + p.vary(p.latency.Request)); err != nil {
			return err
		}
		waited = next
	}
	return nil
}

// LockTimeouts returns how often a task or a call has given up on a lock, also where Proxmox tells nobody.
func (c *Cluster) LockTimeouts() int {
	c.w.enter()
	defer c.w.leave()
	return c.w.lockTimeouts
}

func (w *world) later(d time.Duration, do func()) {
	p := w.newProc(nil, Outsider)
	p.start(func() {
		if p.sleep(d) == nil {
			do()
		}
	})
}

func (w *world) resolveLock(l Lock) (lockKey, error) {
	n, err := w.nodeOrFirst(l.Node)
	switch {
	case err != nil:
		return lockKey{}, err
	case l.Pools:
		return lockKey{name: poolLockName}, nil
	case l.Storage != "":
		s, err := w.findStorage(l.Storage)
		if err != nil {
			return lockKey{}, err
		}
		return s.lockKey(n), nil
	case l.VMID == 0:
		return lockKey{}, errors.New("a lock needs vmid, storage or pools")
	case l.Node == "" && w.vms[l.VMID] != nil:
		n = w.vms[l.VMID].node
	}
	return vmLockKey(n, l.VMID), nil
}

func (w *world) scheduleLock(l Lock) error {
	_, err := w.holdFromOutside(l)
	return err
}

func (w *world) holdFromOutside(l Lock) (func(), error) {
	key, err := w.resolveLock(l)
	if err != nil {
		return nil, err
	}
	p := w.newProc(nil, Outsider)
	release := p.kill
	hold := func() {
		release = sync.OnceFunc(w.take(key, false))
		if l.For > 0 {
			w.later(l.For, release)
		}
	}
	if l.After == 0 {
		hold()
	} else {
		p.start(func() {
			if p.sleep(l.After) == nil {
				hold()
			}
		})
	}
	return func() { release() }, nil
}

package pvesim

import "time"

// Latency says how long things take when nothing is in their way. Tasks take their time after the reply.
type Latency struct {
	// Request is spent on every call; a privileged call holds one of its node's three workers meanwhile.
	Request   time.Duration `yaml:"request"`
	Upload    time.Duration `yaml:"upload"`
	HashCheck time.Duration `yaml:"hash_check"`
	// SSH is one command on another node. An upload for another node holds a worker for two of them.
	SSH time.Duration `yaml:"ssh"`
	// LinkedClone is the whole task, and CloneLock the part under the storage lock, which is taken once per drive.
	LinkedClone time.Duration `yaml:"linked_clone"`
	CloneLock   time.Duration `yaml:"clone_lock"`
	// FullClone is the copy, under no storage lock, that a full clone adds to the steps of a linked one.
	FullClone time.Duration `yaml:"full_clone"`
	// Copies is how many of those a storage's bandwidth carries at that speed. More share it. Zero sets no limit.
	Copies float64 `yaml:"copies"`
	// ConfigWrite is spent under the VM's lock, and for a PUT on a worker too.
	ConfigWrite time.Duration `yaml:"config_write"`
	Resize      time.Duration `yaml:"resize"`
	Start       time.Duration `yaml:"start"`
	Stop        time.Duration `yaml:"stop"`
	Destroy     time.Duration `yaml:"destroy"`
	// Free is spent under the storage lock for each volume freed. It is part of Destroy, and of a ConfigWrite
	// that removes a cloud-init drive; deleting an ISO takes twice as long in all.
	Free time.Duration `yaml:"free"`
	// PoolUpdate is spent under the cluster's lock on pools and ACLs, within a destroy or after a clone into a pool.
	PoolUpdate time.Duration `yaml:"pool_update"`
	Migrate    time.Duration `yaml:"migrate"`
	Snapshot   time.Duration `yaml:"snapshot"`
	// HA passes before the HA manager acts on a request to start or stop.
	HA time.Duration `yaml:"ha"`
	// Handshake is the time that a worker waits for a task it has forked. If one of its earlier tasks ends
	// meanwhile, the new one is killed unborn. It is zero in every profile.
	Handshake time.Duration `yaml:"handshake"`
	// Jitter is the share by which each duration varies, either way.
	Jitter float64 `yaml:"jitter"`
}

const ms = time.Millisecond

// Fast returns the profile of an idle cluster with quick storage.
func Fast() Latency {
	return Latency{
		Request: 4 * ms, Upload: 110 * ms, HashCheck: 130 * ms, LinkedClone: 270 * ms, CloneLock: 100 * ms,
		ConfigWrite: 50 * ms, Resize: 150 * ms, Start: 250 * ms, Stop: 250 * ms, Destroy: 100 * ms,
		FullClone: 800 * ms, Free: 10 * ms, PoolUpdate: 5 * ms, Migrate: 1000 * ms, Snapshot: 200 * ms, HA: 2000 * ms,
		SSH: 520 * ms, Copies: 2, Jitter: 0.2,
	}
}

// Slow returns the profile of a busy cluster with slow storage.
func Slow() Latency {
	return Latency{
		Request: 20 * ms, Upload: 500 * ms, HashCheck: 300 * ms, LinkedClone: 2000 * ms, CloneLock: 1500 * ms,
		ConfigWrite: 200 * ms, Resize: 1000 * ms, Start: 1500 * ms, Stop: 1500 * ms, Destroy: 1000 * ms,
		FullClone: 20000 * ms, Free: 50 * ms, PoolUpdate: 20 * ms, Migrate: 20000 * ms, Snapshot: 1000 * ms,
		HA:  10000 * ms,
		SSH: 750 * ms, Copies: 2, Jitter: 0.2,
	}
}

// Instant returns the profile in which work takes no time. Proxmox's own waits, such as the three seconds before
// a 401, remain.
func Instant() Latency { return Latency{} }

func (l Latency) shortest() time.Duration {
	return min(l.Request, l.Upload, l.HashCheck, l.LinkedClone, l.CloneLock, l.FullClone, l.ConfigWrite, l.Resize,
		l.Start, l.Stop, l.Destroy, l.Free, l.PoolUpdate, l.Migrate, l.Snapshot, l.HA, l.Handshake, l.SSH)
}

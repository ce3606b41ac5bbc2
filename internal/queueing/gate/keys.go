package gate

// Key names a gate and says how it admits.
type Key struct {
	name   string
	width  int  // zero at a lock, where the waits decide
	polled bool // the lock is cluster-wide
}

func (k Key) String() string { return k.name }

// Storage mirrors a storage's lock, which is cluster-wide if the storage is shared.
func Storage(node, storage string, shared bool) Key {
	return Key{name: "storage " + place(node, storage, shared), polled: shared}
}

// UserFile mirrors the cluster-wide lock that every destroy, and every clone into a pool, takes for a moment.
func UserFile() Key { return Key{name: "the cluster's pool and permission file", polled: true} }

// Copies bounds the full clones onto a storage, which Proxmox does not, although they share its bandwidth.
func Copies(node, storage string, shared bool) Key {
	return Key{name: "copies onto " + place(node, storage, shared), width: 6}
}

func place(node, storage string, shared bool) string {
	if shared {
		return storage
	}
	return storage + " on " + node
}

// Workers leaves one of a node's three API workers free for everything else.
func Workers(node string) Key { return Key{name: "a worker on " + node, width: 2} }

// Agent keeps guests that do not answer from occupying more than one of a node's workers.
func Agent(node string) Key { return Key{name: "guest agents on " + node, width: 1} }

// Transfers bounds the uploads to a node, and with them the seeds in memory.
func Transfers(node string) Key { return Key{name: "uploads to " + node, width: 4} }

// Relays bounds the uploads that the contacted node hands on to others. Each holds one of its three workers for a
// second or more, and one that finds no worker for five is cut off.
func Relays() Key { return Key{name: "uploads through another node", width: 2} }

// Power bounds the VMs that a node starts or shuts down at once.
func Power(node string) Key { return Key{name: "starts and shutdowns on " + node, width: 8} }

// Stops bounds the VMs that a node powers off at once, which takes it little.
func Stops(node string) Key { return Key{name: "stops on " + node, width: 24} }

// Resizes is for a storage that grows disks without its lock. It is no less in need of a gate, since a busy one makes
// them wait for each other, and each has only ten seconds.
func Resizes(node, storage string, shared bool) Key {
	return Key{name: "resizes on " + place(node, storage, shared)}
}

// Migrations bounds the disks that leave a node at once, since they share its link.
func Migrations(node string) Key { return Key{name: "migrations from " + node, width: 3} }

// Only admits one at a time to whatever the name stands for.
func Only(name string) Key { return Key{name: name, width: 1} }

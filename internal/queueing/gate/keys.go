package gate

// Key names a gate and says how it admits.
type Key struct {
	name          string
	start, widest int
	adapts        bool // its width follows how the work goes
	paced         bool // see pacer
}

func (k Key) String() string { return k.name }

// Storage mirrors a storage's lock, which is cluster-wide if the storage is shared.
func Storage(node, storage string, shared bool) Key {
	if shared {
		return Key{name: "storage " + storage, start: 4, widest: 8, adapts: true, paced: true}
	}
	return Key{name: "storage " + storage + " on " + node, start: 2, widest: 6, adapts: true}
}

// UserFile mirrors the cluster-wide lock that every destroy, and every clone into a pool, takes for a moment.
func UserFile() Key {
	return Key{name: "the cluster's pool and permission file", start: 4, widest: 8, adapts: true}
}

// Workers leaves one of a node's three API workers free for everything else.
func Workers(node string) Key { return fixed("a worker on "+node, 2) }

// Agent keeps guests that do not answer from occupying more than one of a node's workers.
func Agent(node string) Key { return fixed("guest agents on "+node, 1) }

// Transfers bounds the uploads to a node, and with them the seeds in memory.
func Transfers(node string) Key { return fixed("uploads to "+node, 4) }

// Power bounds the VMs that a node starts or stops at once.
func Power(node string) Key { return fixed("starts and stops on "+node, 8) }

// Migrations bounds the disks that leave a node at once, since they share its link.
func Migrations(node string) Key { return fixed("migrations from "+node, 3) }

// Only admits one at a time to whatever the name stands for.
func Only(name string) Key { return fixed(name, 1) }

func fixed(name string, width int) Key { return Key{name: name, start: width, widest: width} }

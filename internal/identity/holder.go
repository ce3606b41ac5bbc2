package identity

import "strings"

// A disk that outlives its VM belongs to a holder: a protected VM without drives that never runs. Proxmox frees only
// the volumes that carry the id of the VM that it destroys.
const (
	holderSuffix     = ".data" // no VM of a manifest has a dot in its name
	holderListSuffix = ".seedd-data"
)

// Holder returns the member that holds this one's kept disks.
func (m Member) Holder() Member {
	return Member{Stack: m.Stack, Name: m.Name + holderSuffix, IDs: DefaultRange()}
}

// HolderName is what lists call the holder of a VM's kept disks.
func HolderName(stack, name string) string { return name + "." + stack + holderListSuffix }

// HoldsFor returns the name of the VM whose disks the marked guest holds, and false if it is no holder.
func (m Mark) HoldsFor() (string, bool) { return strings.CutSuffix(m.Name, holderSuffix) }

// HolderOf returns the stack and the VM that a guest's name shows it to be the holder of.
func (g Listed) HolderOf() (stack, name string, ok bool) {
	both, ok := strings.CutSuffix(g.Name, holderListSuffix)
	name, stack, dotted := strings.Cut(both, ".")
	return stack, name, ok && dotted
}

// KeptDisk is an entry in a holder's mark.
type KeptDisk struct {
	Name   string
	Node   string // one that sees the volume
	Volume string
	// Made is set once the volume was seen to exist. From then on its absence is a loss, and no reason to make it.
	Made bool
}

func parseKept(text string) (disks []KeptDisk) {
	for entry := range strings.SplitSeq(text, ",") {
		if parts := strings.Split(entry, "|"); len(parts) >= 4 {
			disks = append(disks, KeptDisk{Name: parts[0], Node: parts[1], Volume: parts[2], Made: parts[3] == "made"})
		}
	}
	return disks
}

func formatKept(disks []KeptDisk) string {
	entries := make([]string, len(disks))
	for i, disk := range disks {
		state := "planned"
		if disk.Made {
			state = "made"
		}
		entries[i] = strings.Join([]string{disk.Name, disk.Node, disk.Volume, state}, "|")
	}
	return strings.Join(entries, ",")
}

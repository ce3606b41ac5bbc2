package pvesim

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// State is the truth about a cluster at one moment, whatever its API shows.
type State struct {
	VMs   []VMState     // by id, with templates and containers
	ISOs  []VolumeState // by volume id, then node
	Disks []VolumeState // likewise
	// Imports are the disk images that wait under import/, in the same order.
	Imports []VolumeState
	// Spools are the uploads that lie in the nodes' /var/tmp, where everybody can read them. Oldest first.
	Spools []Spool
	// Leases and DNSNames are the SDN zone's.
	Leases   []Lease
	DNSNames []string
}

// Spool is an upload's temporary file.
type Spool struct{ Node, Path, SHA256 string }

// VMState is one VM, template or container.
type VMState struct {
	ID                               int
	Name, Node, Pool                 string
	Running, Template, Container, HA bool
	// Halt is QEMU's status while a running VM's guest does not run.
	Halt string
	// Config has the current options as text, lock and description among them.
	Config         map[string]string
	Pending        map[string]string
	PendingDeletes []string
	Snapshots      map[string]map[string]string // configs by the snapshot's name
	Media          []Medium
}

// VolumeState is one ISO or disk.
type VolumeState struct {
	ID      string // such as local:iso/a.iso
	Storage string
	Node    string // empty if every node sees it
	Size    Size
	Changed time.Time
	SHA256  string // a file's, or that of the image that a disk was made from
	Owner   int    // a disk's VM
	content *blob
}

// Bytes returns an ISO's content, or nil if it is over 4 MiB and was only hashed.
func (v VolumeState) Bytes() []byte { return v.content.bytes() }

// Equal says whether two volumes are the same in every respect.
func (v VolumeState) Equal(other VolumeState) bool {
	v.content, other.content = nil, nil
	return v == other
}

// State returns a copy of the cluster's state.
func (c *Cluster) State() State {
	w := c.w
	w.enter()
	defer w.leave()
	s := State{Leases: append([]Lease(nil), w.zone.leases...), DNSNames: append([]string(nil), w.zone.names...)}
	for _, v := range w.sortedVMs() {
		s.VMs = append(s.VMs, w.vmState(v))
	}
	for _, file := range w.spools {
		if !file.gone {
			s.Spools = append(s.Spools, Spool{file.node.Name, file.path, file.sha256()})
		}
	}
	seen := map[*storageView]bool{}
	for _, st := range w.storages {
		for _, sv := range st.views {
			if !seen[sv] {
				seen[sv] = true
				s.ISOs, s.Disks = appendVolumes(s.ISOs, sv.isos), appendVolumes(s.Disks, sv.disks)
			}
		}
	}
	byID := func(a, b VolumeState) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Node, b.Node)) }
	slices.SortFunc(s.ISOs, byID)
	slices.SortFunc(s.Disks, byID)
	isImport := func(v VolumeState) bool { return strings.HasPrefix(v.ID, v.Storage+":import/") }
	for _, file := range s.ISOs {
		if isImport(file) {
			s.Imports = append(s.Imports, file)
		}
	}
	s.ISOs = slices.DeleteFunc(s.ISOs, isImport)
	return s
}

// VM returns the VM with that id.
func (s State) VM(id int) (VMState, bool) {
	i, found := slices.BinarySearchFunc(s.VMs, id, func(v VMState, id int) int { return v.ID - id })
	if !found {
		return VMState{}, false
	}
	return s.VMs[i], true
}

// ISO returns the file that a node sees under a volume id.
func (s State) ISO(node, id string) (VolumeState, bool) {
	for _, v := range s.ISOs {
		if v.ID == id && (v.Node == "" || v.Node == node) {
			return v, true
		}
	}
	return VolumeState{}, false
}

func (w *world) vmState(v *vm) VMState {
	s := VMState{
		ID: v.id, Name: v.config["name"], Node: v.node.Name, Pool: v.pool,
		Running: v.boot != nil, Template: v.summary().template, Container: v.container, HA: v.ha,
		Config: maps.Clone(v.config), Pending: maps.Clone(v.pending),
		PendingDeletes: slices.Sorted(maps.Keys(v.deleting)),
		Snapshots:      map[string]map[string]string{}, Media: w.media(v),
	}
	if v.boot != nil {
		s.Halt = v.boot.halt
	}
	for _, snap := range v.snapshots {
		s.Snapshots[snap.name] = maps.Clone(snap.config)
	}
	return s
}

func appendVolumes(to []VolumeState, volumes map[string]*volume) []VolumeState {
	for _, v := range volumes {
		to = append(to, VolumeState{
			ID: v.id(), Storage: v.view.storage.Name, Node: v.view.node, Size: v.size, Changed: v.changed,
			SHA256: v.content.sha256(), Owner: v.owner, content: v.content,
		})
	}
	return to
}

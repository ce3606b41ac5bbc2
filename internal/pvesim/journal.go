package pvesim

import (
	"net/url"
	"slices"
	"time"
)

// Outsider is the author of whatever the methods of [Cluster] change.
const Outsider = "outsider"

// Request is one call that a node took.
type Request struct {
	Time   time.Time
	Node   string // the node that was contacted
	Method string
	Path   string     // unescaped, without /api2/json
	Params url.Values // from the path, the query and the body, without a password
	Who    string
	Status int // zero if no reply was sent, or none yet
	Reason string
	Fault  FaultKind // what was injected, if anything
}

// EffectKind is one way in which the cluster changes.
type EffectKind string

// The effects.
const (
	VMReserved  EffectKind = "vm reserved"  // a clone's nameless stub took the VMID
	VMCreated   EffectKind = "vm created"   // the config is complete and unlocked
	VMAbandoned EffectKind = "vm abandoned" // a failed clone removed its config
	VMChanged   EffectKind = "vm changed"
	VMMoved     EffectKind = "vm moved"
	VMStarted   EffectKind = "vm started"
	VMStopped   EffectKind = "vm stopped"
	VMDestroyed EffectKind = "vm destroyed" // with the name and description that it had
	VMReleased  EffectKind = "vm released"  // a destroyed VM's id is free
	FileWritten EffectKind = "file written"
	FileHashed  EffectKind = "file hashed" // a hash check passed; nothing changed
	FileDeleted EffectKind = "file deleted"
	DiskFreed   EffectKind = "disk freed"
)

// Effect is one entry of the journal.
type Effect struct {
	Time time.Time
	Kind EffectKind
	Who  string // a user, a token or Outsider
	Node string // the VM's, or the one whose storage has the volume; empty for shared storage

	// Effects on a VM describe it as it is afterwards. For a disk, VMID is its owner.
	VMID              int
	Name, Description string
	// Media are, for VMStarted, the discs that the guest sees.
	Media []Medium

	Volume, SHA256 string
	// NamedBy are, for FileDeleted, the VMs whose config, pending changes or snapshots name that file.
	NamedBy []int
}

// Medium is an ISO or a cloud-init drive in a VM.
type Medium struct {
	Slot, Volume string
	SHA256       string // of the stored bytes; empty for a cloud-init drive
	CloudInit    bool
}

// Requests returns every call so far, in the order of arrival.
func (c *Cluster) Requests() []Request {
	c.w.enter()
	defer c.w.leave()
	return slices.Clone(c.w.requests)
}

// Journal returns every effect since the start, in order.
func (c *Cluster) Journal() []Effect {
	c.w.enter()
	defer c.w.leave()
	return slices.Clone(c.w.journal)
}

func (p *proc) recordVM(kind EffectKind, v *vm) {
	e := Effect{
		Time: time.Now(), Kind: kind, Who: p.who, Node: v.node.Name, VMID: v.id, Name: v.config["name"],
		Description: v.config["description"],
	}
	if kind == VMStarted {
		e.Media = p.media(v)
	}
	p.journal = append(p.journal, e)
}

func (w *world) media(v *vm) []Medium {
	var media []Medium
	for slot, d := range v.config.drives() {
		if !d.isISO() && !d.isCloudInit() {
			continue
		}
		m := Medium{Slot: slot, Volume: d.file, CloudInit: d.isCloudInit()}
		if stored := w.findVolume(d.file, v.node); stored != nil {
			m.SHA256 = stored.content.sha256()
		}
		media = append(media, m)
	}
	return media
}

func (p *proc) recordVolume(kind EffectKind, v *volume) {
	e := Effect{
		Time: time.Now(), Kind: kind, Who: p.who, Node: v.view.node, VMID: v.owner, Volume: v.id(),
		SHA256: v.content.sha256(),
	}
	if kind == FileDeleted {
		for _, user := range p.vms {
			if slices.Contains(user.summary().volumes, e.Volume) && v.view.storage.views[user.node] == v.view {
				e.NamedBy = append(e.NamedBy, user.id)
			}
		}
		slices.Sort(e.NamedBy)
	}
	p.journal = append(p.journal, e)
}

package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/engine/access"
	"seedd/internal/engine/observe"
	"seedd/internal/manifest"
	"seedd/internal/report/diag"
	"seedd/pve"
)

// Stand-ins for names and ids that the token cannot see.
// No rule names them, so asking about one shows what is inherited.
const (
	anyTemplate  = "any-template"
	seedStorage  = "SEED_STORAGE"
	diskStorage  = "DISK_STORAGE"
	imageStorage = "IMAGE_STORAGE"
	bridge       = "BRIDGE"
	unusedVMID   = 999_999_999
)

// guess is something that the manifest needs and the token does not see.
type guess struct {
	path  string
	what  string
	blank Blank // stands for the path's last part, if not even that is known
}

// guesses lets the real planner work for a token that sees too little, so that no second list of privileges is kept.
type guesses []guess

// fillIn gives the cluster whatever the stack lacks in it, in its most usual form.
func (g *guesses) fillIn(cluster *observe.Cluster, stack *manifest.Stack) {
	cluster.Nodes = slices.Clone(cluster.Nodes)
	for i, node := range cluster.Nodes {
		cluster.Nodes[i] = &observe.Node{
			Node: node.Node, Storages: slices.Clone(node.Storages), Bridges: slices.Clone(node.Bridges),
		}
	}
	for _, spec := range stack.VMs {
		if spec.Image != nil {
			g.addImageStorages(cluster, spec)
		} else if len(cluster.TemplatesNamed(spec.Template)) == 0 && len(cluster.Online()) > 0 {
			g.addTemplate(cluster, spec)
		}
		if spec.SeedStorage == "" && !hasStorage(cluster, func(s pve.Storage) bool { return s.Holds("iso") }) {
			g.addStorage(cluster, seedStorage, "iso")
		}
		g.addStorage(cluster, spec.SeedStorage, "iso")
		g.addStorage(cluster, spec.Storage, "images")
		for _, disk := range spec.Disks {
			g.addStorage(cluster, disk.Storage, "images")
		}
		for _, template := range cluster.TemplatesNamed(spec.Template) {
			for _, drive := range cluster.Templates[template.VMID].Drives() {
				if drive.Owned() {
					g.addStorage(cluster, pve.StorageOf(drive.Volume), "images")
				}
			}
		}
		for _, nic := range spec.NICs {
			g.addBridge(cluster, nic.Bridge)
		}
	}
}

// addTemplate adds a cloud image as Proxmox's guides set one up.
func (g *guesses) addTemplate(cluster *observe.Cluster, spec manifest.VM) {
	found := guess{what: "template " + spec.Template}
	vmid, err := strconv.Atoi(spec.Template)
	if err != nil {
		vmid = unusedVMID - len(*g)
		found.blank = Blank{Name: "TEMPLATE_VMID", Meaning: "the VMID of the " + found.what + " (qm list)"}
		unlike := func(o guess) bool { return !strings.HasPrefix(o.blank.Name, found.blank.Name) }
		if others := len(slices.DeleteFunc(slices.Clone(*g), unlike)); others > 0 {
			found.blank.Name += strconv.Itoa(others + 1)
		}
		if spec.Template == anyTemplate {
			found.blank.Meaning = "the VMID of a template (qm list)"
		}
	} else if _, taken := cluster.Guests[vmid]; taken {
		return
	}
	found.path = access.VMPath(vmid)
	*g = append(*g, found)

	ref := pve.VMRef{Node: cluster.Online()[0].Name, VMID: vmid}
	cluster.Guests[vmid] = observe.Guest{Guest: pve.Guest{VMRef: ref, Name: spec.Template, Template: true}, Live: true}
	config := pve.Options{
		"template": "1", "agent": "1", "scsihw": "virtio-scsi-single", "boot": "order=scsi0",
		"scsi0": fmt.Sprintf("%s:base-%d-disk-0,size=1M", diskStorage, vmid),
		"ide2":  fmt.Sprintf("%s:vm-%d-cloudinit,media=cdrom", diskStorage, vmid),
		"net0":  "virtio,bridge=" + bridge,
	}
	for i, nic := range spec.NICs {
		config["net"+strconv.Itoa(i)] = "virtio,bridge=" + cmp.Or(nic.Bridge, bridge)
	}
	cluster.Templates[vmid] = config
	g.note(guess{
		access.BridgePath(bridge), "the template's bridge",
		Blank{Name: bridge, Meaning: "the bridge of the template's NIC, often vmbr0 (qm config VMID)"},
	})
}

func (g *guesses) addImageStorages(cluster *observe.Cluster, spec manifest.VM) {
	g.addStorage(cluster, spec.ImageStorage, "import")
	if spec.ImageStorage == "" && !hasStorage(cluster, func(s pve.Storage) bool { return s.Holds("import") }) {
		g.addStorage(cluster, imageStorage, "import")
	}
	if spec.Storage == "" && !hasStorage(cluster, func(s pve.Storage) bool { return s.Holds("images") }) {
		g.addStorage(cluster, diskStorage, "images")
	}
}

func hasStorage(cluster *observe.Cluster, wanted func(pve.Storage) bool) bool {
	return slices.ContainsFunc(cluster.Nodes, func(n *observe.Node) bool {
		return slices.ContainsFunc(n.Storages, wanted)
	})
}

// addStorage adds a storage, unless one of that name is seen. One that is wanted for two things takes both. One for
// seeds alone is not called shared: that changes no privilege, and would sway the choice of VMs that name none.
func (g *guesses) addStorage(cluster *observe.Cluster, name, content string) {
	found := guess{path: access.StoragePath(name), what: "storage " + name}
	if name == "" || (!g.has(found.path) && hasStorage(cluster, func(s pve.Storage) bool { return s.Name == name })) {
		return
	}
	switch name {
	case seedStorage:
		found.what, found.blank = "a storage for ISOs", Blank{
			Name: name, Meaning: "the storage for seeds, best a shared one (pvesm status --content iso)",
		}
	case imageStorage:
		found.what, found.blank = "a storage for images to import", Blank{
			Name: name, Meaning: "the storage that an image's file passes through (pvesm status --content import)",
		}
	case diskStorage:
		found.what, found.blank = "the template's storage", Blank{
			Name: name, Meaning: "the storage of the template's disk (qm config VMID, or pvesm status)",
		}
	}
	g.note(found)
	for _, node := range cluster.Nodes {
		storage, _ := node.Storage(name)
		if !storage.Holds(content) {
			storage.Content, storage.Active = append(storage.Content, content), true
			storage.Shared = storage.Shared || content != "iso"
			node.Storages = slices.DeleteFunc(node.Storages, func(s pve.Storage) bool { return s.Name == name })
			node.Storages = append(node.Storages, storage)
		}
	}
}

func (g *guesses) addBridge(cluster *observe.Cluster, name string) {
	for _, node := range cluster.Nodes {
		if name != "" && len(node.Bridges) > 0 && !slices.Contains(node.Bridges, name) {
			node.Bridges = append(node.Bridges, name)
			g.note(guess{path: access.BridgePath(name), what: "bridge " + name})
		}
	}
}

func (g *guesses) note(found guess) {
	if !g.has(found.path) {
		*g = append(*g, found)
	}
}

func (g *guesses) has(path string) bool {
	return slices.ContainsFunc(*g, func(o guess) bool { return o.path == path })
}

func (o guess) covers(path string) bool { return strings.HasPrefix(path+"/", o.path+"/") }

// hidden names the guesses on which a privilege is missing. The others would show if they existed.
func (g *guesses) hidden(missing []access.Need) []string {
	var names []string
	for _, o := range *g {
		if slices.ContainsFunc(missing, func(n access.Need) bool { return o.covers(n.Paths[0]) }) {
			names = append(names, o.what)
		}
	}
	return names
}

// blamedBy reports whether the fault names a storage that was only guessed at, and so may be none.
func (g *guesses) blamedBy(fault diag.Finding) bool {
	words := strings.FieldsFunc(fault.Message, func(r rune) bool { return r == ' ' || r == ',' })
	return slices.ContainsFunc(words, func(word string) bool { return g.has(access.StoragePath(word)) })
}

// spell returns the path with a shell variable in place of a stand-in, and that variable.
func (g *guesses) spell(path string) (string, Blank) {
	for _, o := range *g {
		if o.blank.Name != "" && o.covers(path) {
			return o.path[:strings.LastIndex(o.path, "/")] + "/${" + o.blank.Name + "}" + path[len(o.path):], o.blank
		}
	}
	return path, Blank{}
}

func (g *guesses) named(grants []access.Grant) []access.Grant {
	for i := range grants {
		grants[i].Path, _ = g.spell(grants[i].Path)
	}
	return grants
}

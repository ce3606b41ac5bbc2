package pvesim

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

type storage struct {
	Storage
	storageType
	views map[*node]*storageView // the same one for every node, if truly shared
}

type storageType struct {
	files        bool // keeps volumes as files, and so can hold ISOs
	alwaysShared bool
	linkedClones bool
	// namesBase says that a linked clone's volume name begins with its base's.
	namesBase bool
}

func typeOfStorage(name string) (storageType, bool) {
	switch name {
	case "dir", "btrfs":
		return storageType{files: true, linkedClones: true, namesBase: true}, true
	case "nfs", "cifs", "cephfs":
		return storageType{files: true, alwaysShared: true, linkedClones: true, namesBase: true}, true
	case "rbd":
		return storageType{alwaysShared: true, linkedClones: true, namesBase: true}, true
	case "zfspool":
		return storageType{linkedClones: true, namesBase: true}, true
	case "lvmthin":
		return storageType{linkedClones: true}, true
	}
	return storageType{}, name == "lvm"
}

// storageView is a storage's content as one node sees it.
type storageView struct {
	storage *storage
	node    string             // empty if shared
	isos    map[string]*volume // and the images to import, whose extensions differ
	disks   map[string]*volume // by the last element of the name
	// noISODir is set from the deletion of the last ISO until the storage is next activated.
	noISODir     bool
	used         Size
	resizingTill time.Time
	copies       int                // full clones that are writing to it
	missed       map[miss]time.Time // until when
}

type volume struct {
	view    *storageView
	name    string // what follows the colon in its id
	size    Size
	changed time.Time
	content *blob // a file's, or the image that a disk was made from
	owner   int   // a disk's VM
	base    *volume
}

func (w *world) addStorage(spec Storage) error {
	kind, known := typeOfStorage(spec.Type)
	_, missing := w.findStorage(spec.Name)
	switch {
	case !known:
		return fmt.Errorf("storage %q has the unknown type %q", spec.Name, spec.Type)
	case missing == nil || storageID(spec.Name) != "":
		return fmt.Errorf("storage name %q must be valid, and used once", spec.Name)
	case !kind.files && slices.Contains(spec.Content, "iso"):
		return fmt.Errorf("storage %q: the type %s cannot hold ISOs", spec.Name, spec.Type)
	}
	if err := each(spec.Nodes, func(name string) error { _, err := w.clusterNode(name); return err }); err != nil {
		return err
	}
	spec.Shared = spec.Shared || spec.FalselyShared || kind.alwaysShared
	spec.Capacity = cmp.Or(spec.Capacity, 100*tib)
	if spec.Name == "local" {
		spec.Path = cmp.Or(spec.Path, "/var/lib/vz")
	}
	spec.Path = cmp.Or(spec.Path, "/mnt/pve/"+spec.Name)
	s := &storage{Storage: spec, storageType: kind, views: map[*node]*storageView{}}
	for _, n := range w.nodes {
		sv := &storageView{storage: s, node: n.Name, isos: map[string]*volume{}, disks: map[string]*volume{}}
		sv.missed = map[miss]time.Time{}
		if spec.Shared && !spec.FalselyShared {
			sv = cmp.Or(s.views[w.nodes[0]], sv)
			sv.node = ""
		}
		s.views[n] = sv
	}
	w.storages = append(w.storages, s)
	return nil
}

func (w *world) findStorage(name string) (*storage, error) {
	for _, s := range w.storages {
		if s.Name == name {
			return s, nil
		}
	}
	return nil, die("storage '%s' does not exist", name)
}

func (s *storage) holds(content string) bool { return slices.Contains(s.Content, content) }

func (s *storage) isOn(n *node) bool { return len(s.Nodes) == 0 || slices.Contains(s.Nodes, n.Name) }

func (w *world) enabledStorage(name string, n *node) (*storage, error) {
	s, err := w.findStorage(name)
	switch {
	case err != nil:
		return nil, err
	case s.Disabled:
		return nil, die("storage '%s' is disabled", name)
	case !s.isOn(n):
		return nil, die("storage '%s' is not available on node '%s'", name, n.Name)
	}
	return s, nil
}

// activate makes a storage ready on a node, which also brings back its ISO directory.
func (w *world) activate(name string, n *node) (*storageView, error) {
	s, err := w.enabledStorage(name, n)
	if err != nil {
		return nil, err
	}
	if s.Offline {
		return nil, die("storage '%s' is not online", name)
	}
	s.views[n].noISODir = false
	return s.views[n], nil
}

// findVolume returns the volume as a node sees it, or nil.
func (w *world) findVolume(volid string, n *node) *volume {
	name, rest, _ := strings.Cut(volid, ":")
	s, err := w.findStorage(name)
	if err != nil {
		return nil
	}
	return s.views[n].find(rest)
}

func (sv *storageView) find(name string) *volume {
	if content, file, _ := strings.Cut(name, "/"); content == "iso" || content == "import" {
		return sv.isos[file]
	}
	return sv.disks[path.Base(name)]
}

func (sv *storageView) allocated() (sum Size) {
	if sv.storage.Type == "lvm" {
		for _, disk := range sv.disks {
			sum += disk.size
		}
	}
	return sum
}

// miss is a file that a node has looked for in vain.
type miss struct {
	node *node
	name string
}

// lookUp is find through a node's cache.
func (sv *storageView) lookUp(n *node, name string) *volume {
	if time.Now().Before(sv.missed[miss{n, name}]) {
		return nil
	}
	v := sv.find(name)
	if v == nil && sv.storage.MissCache > 0 {
		sv.missed[miss{n, name}] = time.Now().Add(sv.storage.MissCache)
	}
	return v
}

func (v *volume) id() string { return v.view.storage.Name + ":" + v.name }

func (v *volume) isISO() bool { return v.owner == 0 }

func (v *volume) isBase() bool { return !v.isISO() && strings.HasPrefix(path.Base(v.name), "base-") }

func (v *volume) format() string {
	if extension := path.Ext(v.name); extension == ".qcow2" || extension == ".vmdk" {
		return extension[1:]
	}
	return "raw"
}

// path returns where a volume of that name is, or would be.
func (s *storage) path(name string) string {
	switch {
	case strings.HasPrefix(name, "iso/"):
		return s.Path + "/template/" + name
	case strings.HasPrefix(name, "import/"):
		return s.Path + "/" + name
	case s.files:
		return path.Join(s.Path, "images", path.Base(path.Dir(name)), path.Base(name))
	}
	return path.Join("/dev", s.Name, path.Base(name))
}

func (v *volume) path() string { return v.view.storage.path(v.name) }

// openFile creates the file or empties it, keeping its identity as a copy onto it does.
func (sv *storageView) openFile(file string) *volume {
	if sv.isos[file] == nil {
		sv.isos[file] = &volume{view: sv, name: contentOf(file) + "/" + file}
	}
	sv.isos[file].write(newBlob(nil))
	return sv.isos[file]
}

func (v *volume) linked() bool { return v.view.find(v.name) == v }

func (v *volume) write(content *blob) {
	if v.linked() {
		v.view.used += content.size - v.size
	}
	v.content, v.size, v.changed = content, content.size, time.Now()
}

// newDisk makes a VM's cloud-init volume, or its next free disk. The prefix is vm or base.
func (sv *storageView) newDisk(prefix string, owner int, cloudInit bool, size Size) *volume {
	dir, extension := "", ""
	if sv.storage.files {
		dir, extension = strconv.Itoa(owner)+"/", ".qcow2"
	}
	raw := func(leaf string) string { return strings.TrimSuffix(leaf, extension) + ".raw" }
	leaf := fmt.Sprintf("vm-%d-cloudinit%s", owner, extension)
	for n := 0; !cloudInit && (n == 0 || sv.disks[leaf] != nil || sv.disks[raw(leaf)] != nil); n++ {
		leaf = fmt.Sprintf("%s-%d-disk-%d%s", prefix, owner, n, extension)
	}
	v := &volume{view: sv, name: dir + leaf, owner: owner, size: size, changed: time.Now()}
	sv.disks[leaf] = v
	return v
}

// takeFormat makes a new disk that is a file raw, unless qcow2 was asked for.
func (v *volume) takeFormat(format string) {
	if v.view.storage.files && format != "qcow2" {
		v.rename(strings.TrimSuffix(path.Base(v.name), ".qcow2") + ".raw")
	}
}

// unlink removes a volume at once, and records who did.
func (p *proc) unlink(v *volume) {
	if !v.linked() {
		return
	}
	if !v.isISO() {
		delete(v.view.disks, path.Base(v.name))
		p.recordVolume(DiskFreed, v)
		return
	}
	delete(v.view.isos, path.Base(v.name))
	v.view.used -= v.size
	p.recordVolume(FileDeleted, v)
}

// free removes a volume, if it exists, under its storage's lock.
func (p *proc) free(volid string) error {
	name, rest, _ := strings.Cut(volid, ":")
	sv, err := p.activate(name, p.node)
	if err != nil {
		return err
	}
	if err := p.holdLock(sv.storage.lockKey(p.node), p.vary(p.latency.Free)); err != nil {
		return err
	}
	v := sv.find(rest)
	switch {
	case v == nil:
		p.logf("disk image '%s' does not exist", sv.storage.path(rest))
	case v.hasLinkedClones():
		return die("base volume '%s' is still in use by linked clones", rest)
	default:
		p.unlink(v)
		sv.noISODir = v.isISO() && len(sv.isos) == 0
	}
	return nil
}

func (v *volume) hasLinkedClones() bool {
	if !v.isBase() || !v.view.storage.namesBase {
		return false
	}
	for _, other := range v.view.disks {
		if other.base == v {
			return true
		}
	}
	return false
}

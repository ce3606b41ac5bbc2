package pvesim

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

type storageRow struct {
	Storage      string   `json:"storage,omitempty"`
	Type         string   `json:"type"`
	Content      string   `json:"content"`
	Shared       int      `json:"shared"`
	Enabled      int      `json:"enabled"`
	Active       int      `json:"active"`
	Total        Size     `json:"total"`
	Used         Size     `json:"used"`
	Avail        Size     `json:"avail"`
	UsedFraction *float64 `json:"used_fraction,omitempty"`
}

func (w *world) storageRow(s *storage, n *node) storageRow {
	row := storageRow{
		Type: s.Type, Content: strings.Join(s.Content, ","), Shared: flag(s.Shared),
		Enabled: flag(!s.Disabled && s.isOn(n)),
	}
	if sv, err := w.activate(s.Name, n); err == nil {
		row.Active, row.Total, row.Used, row.Avail = 1, s.Capacity, sv.used, s.Capacity-sv.used
	}
	return row
}

func (r *call) listStorages() (any, error) {
	rows := []storageRow{}
	contents, target := splitList(r.params.get("content")), r.findNode(r.params.get("target"))
	for _, s := range r.storages {
		row := r.storageRow(s, r.node)
		if len(contents) > 0 && (row.Enabled == 0 || !slices.ContainsFunc(contents, s.holds)) {
			continue
		}
		// The node probes the rest, even those that it then leaves out.
		if s.Offline && row.Enabled == 1 && (s.Type == "nfs" || s.Type == "cifs") {
			if err := r.sleep(10 * time.Second); err != nil {
				return nil, err
			}
		}
		switch {
		case !r.may("/storage/"+s.Name, "Datastore.Audit", "Datastore.AllocateSpace"):
		case cmp.Or(r.params.get("storage"), s.Name) != s.Name:
		case row.Enabled == 0 && r.params.on("enabled"):
		case target != nil && target != r.node && (!s.Shared || !s.isOn(target)):
		default:
			row.Storage = s.Name
			if row.Total > 0 {
				row.UsedFraction = new(float64(row.Used) / float64(row.Total))
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func (r *call) storageStatus() (any, error) {
	s, err := r.findStorage(r.params.get("storage"))
	if err != nil {
		return nil, badParam("storage", "No such storage.")
	}
	return r.storageRow(s, r.node), nil
}

type contentRow struct {
	VolID   string `json:"volid"`
	Content string `json:"content"`
	Format  string `json:"format"`
	Size    Size   `json:"size"`
	CTime   int64  `json:"ctime"`
	*diskFacts
}

type diskFacts struct {
	VMID   int     `json:"vmid"`
	Used   Size    `json:"used"`
	Parent *string `json:"parent"`
}

// used is what a volume takes on disk: whole blocks for a file, and a small share for a thin disk.
func (v *volume) used() Size {
	const block, thinShare = 4096, 16
	if v.isISO() {
		return (v.size + block - 1) / block * block
	}
	return v.size / thinShare
}

func (v *volume) row() contentRow {
	row := contentRow{VolID: v.id(), Content: "iso", Format: "iso", Size: v.size, CTime: v.changed.Unix()}
	if v.isImport() {
		row.Content, row.Format = "import", v.format()
	} else if !v.isISO() {
		row.Content, row.Format, row.diskFacts = "images", v.format(), &diskFacts{VMID: v.owner, Used: v.used()}
	}
	if v.base != nil && v.view.storage.files {
		row.Parent = new("../" + v.base.name)
	}
	return row
}

func (r *call) listContent() (any, error) {
	sv, err := r.activate(r.params.get("storage"), r.node)
	if err != nil {
		return nil, err
	}
	wanted := func(content string) bool {
		return sv.storage.holds(content) && cmp.Or(r.params.get("content"), content) == content
	}
	var found []*volume
	if owner := r.vmid(); wanted("images") {
		for _, v := range sv.disks {
			if (owner == 0 || v.owner == owner) && r.mayUseVolume(sv.storage, v.name) == nil {
				found = append(found, v)
			}
		}
	}
	for file, v := range sv.isos {
		if wanted(contentOf(file)) && !r.params.has("vmid") {
			found = append(found, v)
		}
	}
	slices.SortFunc(found, func(a, b *volume) int { return strings.Compare(a.name, b.name) })
	var dropped *volume
	if r.suffers(DropEntry) && len(found) > 0 {
		dropped = slices.MaxFunc(found, func(a, b *volume) int { return a.changed.Compare(b.changed) })
	}
	rows := make([]contentRow, 0, len(found))
	for _, v := range found {
		if v != dropped && !strings.HasPrefix(v.name, "iso/.") {
			rows = append(rows, v.row())
		}
	}
	return rows, nil
}

func isISOFile(file string) bool {
	extension := strings.ToLower(path.Ext(file))
	return (extension == ".iso" || extension == ".img") && len(file) > len(extension) && !strings.Contains(file, "/")
}

// owner returns the VM that a volume's name assigns it to, which is none for an ISO.
func (s *storage) owner(name string) (int, error) {
	if file, ok := strings.CutPrefix(name, "iso/"); ok && s.files && isISOFile(file) {
		return 0, nil
	}
	if file, ok := strings.CutPrefix(name, "import/"); ok && s.files && isImportFile(file) {
		return 0, nil
	}
	parts := strings.SplitN(path.Base(name), "-", 3)
	if len(parts) == 3 && (parts[0] == "vm" || parts[0] == "base") && (!s.files || strings.Contains(name, "/")) {
		if id, err := strconv.Atoi(parts[1]); err == nil {
			return id, nil
		}
	}
	kind := s.Type
	if s.files {
		kind = "directory"
	}
	return 0, die("unable to parse %s volume name '%s'", kind, name)
}

func (p *proc) mayUseVolume(s *storage, name string) error {
	owner, err := s.owner(name)
	switch {
	case err != nil || p.may("/storage/"+s.Name, "Datastore.Allocate"):
		return err
	case owner == 0:
		return p.need("/storage/"+s.Name, "Datastore.AllocateSpace", "Datastore.Audit")
	}
	return firstError(p.need("/storage/"+s.Name, "Datastore.Audit"), p.need(vmACLPath(owner), "VM.Config.Disk"))
}

// namedVolume returns the storage and the volume name that the call's path holds.
func (r *call) namedVolume() (*storage, string, error) {
	storageName, name := r.params.get("storage"), r.params.get("volume")
	if prefix, rest, qualified := strings.Cut(name, ":"); qualified {
		if name = rest; prefix != storageName {
			return nil, "", badParam("volume", "storage ID mismatch (%s != %s)\n", prefix, storageName)
		}
	}
	s, err := r.findStorage(storageName)
	if err != nil {
		return nil, "", err
	}
	_, err = s.owner(name)
	return s, name, err
}

func (r *call) volumeInfo() (any, error) {
	s, name, err := r.namedVolume()
	if err != nil {
		return nil, err
	}
	if err := r.mayUseVolume(s, name); err != nil {
		return nil, err
	}
	sv, err := r.activate(s.Name, r.node)
	if err != nil {
		return nil, err
	}
	v := sv.lookUp(r.node, name)
	switch {
	case r.version == V7 && (v == nil || v.size == 0):
		return nil, die("volume_size_info on '%s:%s' failed", s.Name, name)
	case v == nil:
		return nil, die("volume_size_info on '%s:%s' failed - no format", s.Name, name)
	case v.size == 0:
		return nil, die("volume '%s' has size zero", v.id())
	}
	const sector = 512
	size := v.size
	if v.isImport() {
		size, _ = v.content.diskSize(v.name, v.path()) // It was checked when it was stored.
	}
	return struct {
		Path   string `json:"path"`
		Format string `json:"format"`
		Size   Size   `json:"size"`
		Used   Size   `json:"used"`
	}{v.path(), v.format(), (size + sector - 1) / sector * sector, v.used()}, nil
}

func (r *call) deleteVolume() (any, error) {
	s, name, err := r.namedVolume()
	if err != nil {
		return nil, err
	}
	if err := r.need("/storage/"+s.Name, "Datastore.Allocate"); err != nil {
		return nil, err
	}
	id := s.Name
	if owner, _ := s.owner(name); owner != 0 {
		id = strconv.Itoa(owner) + "@" + id
	}
	return r.forkAndWait("imgdel", id, r.params.number("delay", 0), func(p *proc) error {
		if err := p.sleep(p.vary(p.latency.Free)); err != nil {
			return err
		}
		if err := p.free(s.Name + ":" + name); err != nil {
			return err
		}
		p.logf("Removed volume '%s:%s'", s.Name, name)
		return nil
	})
}

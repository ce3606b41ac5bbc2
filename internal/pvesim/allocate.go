package pvesim

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// allocate makes an empty disk under any id, whether a VM has that or not.
func (r *call) allocate() (any, error) {
	sv, err := r.activate(r.params.get("storage"), r.node)
	if err != nil {
		return nil, err
	}
	leaf, owner := r.params.get("filename"), r.params.number("vmid", 0)
	name, prefix := leaf, "vm-"+strconv.Itoa(owner)+"-"
	if sv.storage.files {
		name = strconv.Itoa(owner) + "/" + leaf
		if !slices.Contains([]string{".raw", ".qcow2", ".vmdk"}, path.Ext(leaf)) {
			return nil, die("unable to parse volume filename '%s'", leaf)
		}
	} else if !strings.HasPrefix(leaf, prefix) {
		return nil, die("illegal name '%s' - should be '%s*'", leaf, prefix)
	}
	if err := r.holdLock(sv.storage.lockKey(r.node), r.vary(r.latency.Free)); err != nil {
		return nil, err
	}
	if sv.disks[leaf] != nil {
		return nil, die("disk image '%s' already exists", sv.storage.path(name))
	}
	text := r.params.get("size")
	count, _ := strconv.Atoi(strings.TrimRight(text, "MG"))
	unit := map[string]Size{"": 1 << 10, "M": 1 << 20, "G": 1 << 30}[strings.TrimLeft(text, "0123456789")]
	sv.disks[leaf] = &volume{view: sv, name: name, owner: owner, size: Size(count) * unit, changed: time.Now()}
	return sv.disks[leaf].id(), nil
}

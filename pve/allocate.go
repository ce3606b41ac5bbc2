package pve

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
)

// DiskVolume returns the id that a disk has on the storage, if it belongs to the VM with that id and has that label.
func (s Storage) DiskVolume(vmid int, label string) string {
	name := fmt.Sprintf("vm-%d-%s", vmid, label)
	switch {
	case s.needsQcow2():
		name = fmt.Sprintf("%d/%s.qcow2", vmid, name)
	case s.Type == "btrfs":
		name = fmt.Sprintf("%d/%s.raw", vmid, name)
	}
	return s.Name + ":" + name
}

// NewDrive returns the start of a drive's value that makes a disk on the storage. Further options may follow.
func (s Storage) NewDrive(bytes int64) string {
	drive := s.Name + ":" + strconv.FormatFloat(float64(bytes)/(1<<30), 'f', -1, 64)
	if s.needsQcow2() {
		drive += ",format=qcow2"
	}
	return drive
}

// needsQcow2 says that a disk would be a raw file by default, which keeps the whole VM from having snapshots.
func (s Storage) needsQcow2() bool {
	return slices.Contains([]string{"dir", "nfs", "cifs", "glusterfs"}, s.Type)
}

var diskOwner = regexp.MustCompile(`[:/]((?:vm|base)-(\d+)-[^/]+)$`)

// OwnerOf returns the VMID that a disk's name assigns it to, or zero. Only that VM's destroy frees it.
func OwnerOf(volid string) (vmid int) {
	if parts := diskOwner.FindStringSubmatch(volid); parts != nil {
		vmid, _ = strconv.Atoi(parts[2])
	}
	return vmid
}

// Allocate makes the empty disk that DiskVolume named, within the request. It fails if the disk exists.
func (c *Client) Allocate(ctx context.Context, node, volid string, bytes int64) error {
	parts := diskOwner.FindStringSubmatch(volid)
	if parts == nil {
		return fmt.Errorf("%q is not the name of a VM's disk", volid)
	}
	const kib = 1 << 10
	params := url.Values{"filename": {parts[1]}, "vmid": {parts[2]}, "size": {strconv.FormatInt(bytes/kib, 10)}}
	return c.call(ctx, request{method: http.MethodPost, path: contentPath(node, StorageOf(volid)), params: params},
		into(new(allocated)))
}

type allocated string

func (a allocated) complete() bool { return OwnerOf(string(a)) != 0 }

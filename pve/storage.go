package pve

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Storage is a storage as one node sees it.
type Storage struct {
	Name    string
	Type    string
	Content []string
	Shared  bool // on some types this is only a claim: see SurelyShared
	Active  bool // enabled on this node, and reachable
	Offline bool // enabled on this node, but not reachable now

	Size, Free int64 // both zero if the storage does not tell
}

// Holds reports whether the storage takes this content, such as "iso" or "images".
func (s Storage) Holds(content string) bool { return slices.Contains(s.Content, content) }

// SurelyShared reports whether the storage is shared by its nature, and not only by an administrator's word.
func (s Storage) SurelyShared() bool {
	return s.Shared && !slices.Contains([]string{"dir", "btrfs", "lvm"}, s.Type)
}

type storageRow struct {
	Name    string `json:"storage"`
	Type    string `json:"type"`
	Content string `json:"content"`
	Shared  number `json:"shared"`
	Enabled number `json:"enabled"`
	Active  number `json:"active"`
	Total   number `json:"total"`
	Avail   number `json:"avail"`
}

func (r storageRow) complete() bool { return r.Name != "" && r.Type != "" }

// Storages lists the storages of a node that the caller may see, by name.
func (c *Client) Storages(ctx context.Context, node string) ([]Storage, error) {
	return c.storages(ctx, node, nil)
}

// GuestStorages is Storages for those that are enabled on the node, and hold disks, ISOs or images to import. The node
// probes each storage that it lists, so this spares the seconds that a silent one for backups costs.
func (c *Client) GuestStorages(ctx context.Context, node string) ([]Storage, error) {
	storages, err := c.storages(ctx, node, url.Values{"content": {"images,iso,import"}})
	if KindOf(err) == Invalid {
		// Older releases know no imports.
		return c.storages(ctx, node, url.Values{"content": {"images,iso"}})
	}
	return storages, err
}

func (c *Client) storages(ctx context.Context, node string, params url.Values) ([]Storage, error) {
	rows, err := getShared[list[storageRow]](ctx, c, apiPath("nodes", node, "storage"), params)
	storages := make([]Storage, len(rows))
	for i, row := range rows {
		storages[i] = Storage{
			Name: row.Name, Type: row.Type, Content: splitList(row.Content, ","),
			Shared: row.Shared != 0, Active: row.Active != 0, Offline: row.Enabled != 0 && row.Active == 0,
			Size: int64(row.Total), Free: int64(row.Avail),
		}
	}
	slices.SortFunc(storages, func(a, b Storage) int { return cmp.Compare(a.Name, b.Name) })
	return storages, err
}

// Volume is a file or a disk on a storage.
type Volume struct {
	ID      string // storage:iso/name.iso
	Size    int64
	Changed time.Time
}

// ISOVolume returns the volume id of an ISO.
func ISOVolume(storage, name string) string { return storage + ":iso/" + name }

// StorageOf returns the storage in a volume id, or "" for a path, "none" or "cdrom".
func StorageOf(volid string) string {
	storage, _, ok := strings.Cut(volid, ":")
	if !ok || strings.HasPrefix(volid, "/") {
		return ""
	}
	return storage
}

// ISOName returns the file name in an ISO's volume id, or "" for any other volume.
func ISOName(volid string) string {
	_, name, _ := strings.Cut(volid, ":iso/")
	return name
}

type volumeRow struct {
	ID    string `json:"volid"`
	Size  number `json:"size"`
	CTime number `json:"ctime"`
}

func (r volumeRow) complete() bool { return r.ID != "" }

func contentPath(node, storage string, volid ...any) string {
	return apiPath("nodes", node, "storage", storage, "content") + apiPath(volid...)
}

func volumes(rows []volumeRow) []Volume {
	all := make([]Volume, len(rows))
	for i, row := range rows {
		all[i] = Volume{ID: row.ID, Size: int64(row.Size), Changed: time.Unix(int64(row.CTime), 0)}
	}
	return all
}

// ISOs lists a storage's ISOs with their exact sizes. The list may lack a file that is there, and shows
// one from the first byte of its copy: confirm an absence with VolumeSize.
func (c *Client) ISOs(ctx context.Context, node, storage string) ([]Volume, error) {
	rows, err := getShared[list[volumeRow]](ctx, c, contentPath(node, storage), url.Values{"content": {"iso"}})
	return volumes(rows), err
}

// Disks lists the disks on a storage that carry a VMID, or with zero all that the caller may see.
func (c *Client) Disks(ctx context.Context, node, storage string, vmid int) ([]Volume, error) {
	params := url.Values{"content": {"images"}}
	if vmid != 0 {
		params.Set("vmid", strconv.Itoa(vmid))
	}
	rows, err := get[list[volumeRow]](ctx, c, contentPath(node, storage), params)
	return volumes(rows), err
}

type volumeInfo struct {
	Size *number `json:"size"`
}

func (v volumeInfo) complete() bool { return v.Size != nil }

// VolumeSize returns a volume's size, rounded up to 512 bytes, or zero if it is missing or empty.
func (c *Client) VolumeSize(ctx context.Context, node, volid string) (int64, error) {
	info, err := get[volumeInfo](ctx, c, contentPath(node, StorageOf(volid), volid), nil)
	switch {
	case err == nil:
		return int64(*info.Size), nil
	case KindOf(err) == NoVolume:
		return 0, nil
	case KindOf(err) != Unexplained:
		return 0, err
	}
	// A 500 without its text may mean "missing" or anything else, so the storage's listing must agree.
	params := url.Values{"content": {"images"}}
	if ISOName(volid) != "" {
		params.Set("content", "iso")
	}
	rows, listErr := getShared[list[volumeRow]](ctx, c, contentPath(node, StorageOf(volid)), params)
	// A linked clone's disk is listed with its base before its own name.
	name := volid[strings.LastIndexAny(volid, ":/")+1:]
	listed := func(row volumeRow) bool { return row.Size > 0 && strings.HasSuffix(row.ID, name) }
	if listErr != nil || slices.ContainsFunc(rows, listed) {
		return 0, cmp.Or(listErr, err)
	}
	return 0, nil
}

// DeleteVolume starts removing a volume. A missing ISO is no error, and nothing checks whether a VM uses it.
func (c *Client) DeleteVolume(ctx context.Context, node, volid string) (UPID, error) {
	return c.startTask(ctx, http.MethodDelete, contentPath(node, StorageOf(volid), volid), nil)
}

// CheckHash has the node hash a stored file, and fails with Mismatch, NoVolume or, without the
// privilege, Forbidden. It changes nothing: download-url compares an existing file with the
// checksum before it fetches anything, and a URL without a host can fetch nothing.
func (c *Client) CheckHash(ctx context.Context, node, volid, sha256 string) error {
	_, name, _ := strings.Cut(volid, "/")
	file := Download{URL: "http://", Name: name, Algorithm: "sha256", Checksum: sha256}
	upid, err := c.Download(ctx, node, StorageOf(volid), file)
	if err == nil {
		_, err = c.Wait(ctx, upid)
	}
	return err
}

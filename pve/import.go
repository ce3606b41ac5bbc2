package pve

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
)

// contentOf returns the content type that a file of this name is stored under.
func contentOf(name string) string {
	if slices.Contains([]string{".qcow2", ".raw", ".vmdk"}, path.Ext(name)) {
		return "import"
	}
	return "iso"
}

// ImportVolume returns the volume id of a disk image that a drive's import-from can name, since 8.4.
func ImportVolume(storage, name string) string { return storage + ":import/" + name }

// Imports lists a storage's disk images for import, with the sizes of their files.
func (c *Client) Imports(ctx context.Context, node, storage string) ([]Volume, error) {
	rows, err := getShared[list[volumeRow]](ctx, c, contentPath(node, storage), url.Values{"content": {"import"}})
	return volumes(rows), err
}

// Download is a file for a node to fetch.
type Download struct {
	URL       string // it shows in the task's log
	Name      string // as in File; a disk image's extension must be its format
	Algorithm string // such as sha256 or sha512
	Checksum  string // in hex
}

// Download has the node fetch a file, which gets its name only once it is whole and has the checksum. One that is
// there already is only hashed. Besides what an upload needs, this takes Sys.AccessNetwork on the node.
func (c *Client) Download(ctx context.Context, node, storage string, file Download) (UPID, error) {
	return c.startTask(ctx, http.MethodPost, apiPath("nodes", node, "storage", storage, "download-url"), url.Values{
		"url": {file.URL}, "content": {contentOf(file.Name)}, "filename": {file.Name},
		"checksum-algorithm": {file.Algorithm}, "checksum": {file.Checksum},
	})
}

// Create starts making a VM, in a pool if that is given. A taken id fails at once, with VMExists. The id is locked
// before the task starts, so a worker that never starts leaves a stub which only root can remove.
func (c *Client) Create(ctx context.Context, vm VMRef, pool string, options Options) (UPID, error) {
	params := nonEmpty(options)
	if params.Set("vmid", strconv.Itoa(vm.VMID)); pool != "" {
		params.Set("pool", pool)
	}
	return c.startTask(ctx, http.MethodPost, apiPath("nodes", vm.Node, "qemu"), params)
}

// MakeTemplate starts turning a VM into a template, and the disk in the slot into a base volume. The VM shows as a
// template before its disk is one. A repeat does what is left to do.
func (c *Client) MakeTemplate(ctx context.Context, vm VMRef, slot string) (UPID, error) {
	return c.startTask(ctx, http.MethodPost, vm.path("template"), url.Values{"disk": {slot}})
}

package pve

import (
	"context"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// VMRef addresses a VM. Both parts can go stale: VMs move, and ids are reused.
type VMRef struct {
	Node string
	VMID int
}

func (vm VMRef) path(rest ...any) string {
	return apiPath(append([]any{"nodes", vm.Node, "qemu", vm.VMID}, rest...)...)
}

// CloneOptions describes the VM that a clone makes. Empty fields are left to Proxmox.
type CloneOptions struct {
	VMID        int
	Name        string
	Description string
	Node        string // another node needs every volume on shared storage
	Pool        string
	Full        bool
	Storage     string // only with Full
}

// Clone starts copying a template. The id is not reserved: of several clones to one id, exactly one succeeds.
func (c *Client) Clone(ctx context.Context, template VMRef, opts CloneOptions) (UPID, error) {
	return c.startTask(ctx, http.MethodPost, template.path("clone"), nonEmpty(map[string]string{
		"newid": strconv.Itoa(opts.VMID), "name": opts.Name, "description": opts.Description,
		"target": opts.Node, "pool": opts.Pool, "full": flag(opts.Full), "storage": opts.Storage,
	}))
}

// Migrate starts moving a stopped VM, and its local disks to storage if that is given.
func (c *Client) Migrate(ctx context.Context, vm VMRef, node, storage string) (UPID, error) {
	params := nonEmpty(map[string]string{"target": node, "targetstorage": storage})
	return c.startTask(ctx, http.MethodPost, vm.path("migrate"), params)
}

// Resize starts growing a disk to an absolute size, so it is safe to repeat. Before 8.0 it needs no task.
func (c *Client) Resize(ctx context.Context, vm VMRef, slot string, bytes int64, digest string) (UPID, error) {
	var upid UPID
	params := nonEmpty(map[string]string{"disk": slot, "size": FormatSize(bytes), "digest": digest})
	req := request{method: http.MethodPut, path: vm.path("resize"), params: params}
	err := c.call(ctx, req, func(body []byte) bool { return into(&upid)(body) || isNull(body) })
	if err != nil || upid != "" {
		return upid, err
	}
	if version, err := c.Version(ctx); err != nil || version.AtLeast(8, 0) {
		return "", c.strangeReply(req)
	}
	return "", nil
}

// Start starts a VM. For one that HA manages, the task only files the request.
func (c *Client) Start(ctx context.Context, vm VMRef) (UPID, error) {
	return c.startTask(ctx, http.MethodPost, vm.path("status", "start"), nil)
}

// Resume lets a guest go on that is paused, suspended to memory or stalled.
func (c *Client) Resume(ctx context.Context, vm VMRef) (UPID, error) {
	return c.startTask(ctx, http.MethodPost, vm.path("status", "resume"), nil)
}

// Stop powers a VM off, overruling a pending shutdown if asked to (since 8.2).
// For one that HA manages, the task only files the request.
func (c *Client) Stop(ctx context.Context, vm VMRef, overruleShutdown bool) (UPID, error) {
	params := url.Values{}
	if overruleShutdown {
		params.Set("overrule-shutdown", "1")
	}
	return c.startTask(ctx, http.MethodPost, vm.path("status", "stop"), params)
}

// Shutdown asks the guest to power off, through its agent or else by ACPI. If it has not within the timeout, which
// counts in whole seconds, the task fails with GuestStayedOn and the VM runs on. A stopped VM is no error.
// For one that HA manages, the task only files the request.
func (c *Client) Shutdown(ctx context.Context, vm VMRef, timeout time.Duration) (UPID, error) {
	seconds := strconv.Itoa(max(1, int(math.Ceil(timeout.Seconds()))))
	return c.startTask(ctx, http.MethodPost, vm.path("status", "shutdown"), url.Values{"timeout": {seconds}})
}

// Destroy starts removing a stopped VM with the disks that its config names, and its HA, backup and
// replication entries. It can end well and still leave disks: see TaskLog.LeakedVolumes.
func (c *Client) Destroy(ctx context.Context, vm VMRef) (UPID, error) {
	return c.startTask(ctx, http.MethodDelete, vm.path(), url.Values{"purge": {"1"}})
}

// VMStatus is a VM's live state.
type VMStatus struct {
	Running   bool
	HAManaged bool
	HAFailed  bool // HA has given up on it, until an administrator steps in
	// PID is that of the VM's QEMU process, which is new with each start. It is zero while the VM is stopped.
	PID int
	// QMPStatus is QEMU's own word, such as "running", "paused" or "stopped". A paused VM counts as Running.
	QMPStatus string
}

type statusReply struct {
	Status    string `json:"status"`
	PID       number `json:"pid"`
	QMPStatus string `json:"qmpstatus"`
	HA        struct {
		Managed number `json:"managed"`
		State   string `json:"state"`
	} `json:"ha"`
}

func (r statusReply) complete() bool { return r.Status == "running" || r.Status == "stopped" }

// Status asks the VM's node for its state.
func (c *Client) Status(ctx context.Context, vm VMRef) (VMStatus, error) {
	reply, err := get[statusReply](ctx, c, vm.path("status", "current"), nil)
	return VMStatus{
		Running: reply.Status == "running", HAManaged: reply.HA.Managed != 0, HAFailed: reply.HA.State == "error",
		PID: int(reply.PID), QMPStatus: reply.QMPStatus,
	}, err
}

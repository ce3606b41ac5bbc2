package pve

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Options is a VM's settings, by Proxmox's key.
type Options map[string]string

// On reports whether a flag, or a property string that begins with one, is set.
func (o Options) On(key string) bool {
	value := ParseProperties(o[key])
	return slices.Contains([]string{"1", "on", "yes", "true"}, value.Get("")+value.Get("enabled"))
}

// Tags returns the VM's tags as they are stored. A datacenter can be set to keep their case and order.
func (o Options) Tags() []string { return splitTags(o["tags"]) }

func splitTags(tags string) []string { return splitList(tags, ";, ") }

// MemoryMiB returns the VM's memory, which since 8.1 is a property string.
func (o Options) MemoryMiB() int {
	const unset = 512
	value := ParseProperties(o["memory"])
	if mib, err := strconv.Atoi(value.Get("") + value.Get("current")); err == nil {
		return mib
	}
	return unset
}

// BootOrder returns the devices that the VM tries, or nil if its config has no explicit order.
func (o Options) BootOrder() []string {
	return splitList(ParseProperties(o["boot"]).Get("order"), ";")
}

// VMConfig is a VM's config file.
type VMConfig struct {
	Digest  string
	Current Options
	// Next is Current with the pending changes, as the VM will be after its next cold start.
	Next Options
}

// HasPending reports whether any change waits for a restart, or was left behind by a failed write.
func (c VMConfig) HasPending() bool { return !maps.Equal(c.Current, c.Next) }

type optionRow struct {
	Key     string `json:"key"`
	Value   *text  `json:"value"`
	Pending *text  `json:"pending"`
	Delete  number `json:"delete"`
}

func (r optionRow) complete() bool { return r.Key != "" }

func (r optionRow) isDigest() bool { return r.Key == "digest" && r.Value != nil && *r.Value != "" }

type optionRows list[optionRow]

func (rows optionRows) complete() bool {
	return list[optionRow](rows).complete() && slices.ContainsFunc(rows, optionRow.isDigest)
}

// Config reads a VM's config, also while it is locked. The plain config call shows either the current
// or the pending values, so this uses the one that shows both.
func (c *Client) Config(ctx context.Context, vm VMRef) (VMConfig, error) {
	rows, err := get[optionRows](ctx, c, vm.path("pending"), nil)
	config := VMConfig{Current: Options{}, Next: Options{}}
	for _, row := range rows {
		switch {
		case row.isDigest():
			config.Digest = string(*row.Value)
			continue
		case row.Value != nil:
			config.Current[row.Key], config.Next[row.Key] = string(*row.Value), string(*row.Value)
		}
		if row.Pending != nil {
			config.Next[row.Key] = string(*row.Pending)
		}
		if row.Delete != 0 {
			delete(config.Next, row.Key)
		}
	}
	return config, err
}

// Change is one write to a VM's config.
type Change struct {
	Set    Options
	Delete []string
}

// Empty reports whether there is nothing to write.
func (c Change) Empty() bool { return len(c.Set) == 0 && len(c.Delete) == 0 }

// Configure writes a change unless the config's digest has moved on, which gives Stale. It occupies one
// of the node's three workers until it is done. It is not atomic: a failure can leave some keys pending.
func (c *Client) Configure(ctx context.Context, vm VMRef, digest string, change Change) error {
	return c.call(ctx, request{method: http.MethodPut, path: vm.path("config"), params: change.params(digest)}, isNull)
}

// StartConfigure is Configure as a task, for a change that allocates disks and so may outlast a request.
func (c *Client) StartConfigure(ctx context.Context, vm VMRef, digest string, change Change) (UPID, error) {
	return c.startTask(ctx, http.MethodPost, vm.path("config"), change.params(digest))
}

func (c Change) params(digest string) url.Values {
	params := nonEmpty(map[string]string{"digest": digest, "delete": strings.Join(c.Delete, ",")})
	for key, value := range c.Set {
		params.Set(key, value)
	}
	return params
}

type snapshotRow struct {
	Name string `json:"name"`
}

// snapshotRows always hold the present state, under the name "current".
type snapshotRows []snapshotRow

func (rows snapshotRows) complete() bool {
	return slices.Contains(rows, snapshotRow{"current"}) && !slices.Contains(rows, snapshotRow{})
}

type snapshotConfig map[string]text

func (s snapshotConfig) complete() bool { return s["digest"] != "" || s["snaptime"] != "" }

// SnapshotNames lists the VM's snapshots, by name.
func (c *Client) SnapshotNames(ctx context.Context, vm VMRef) ([]string, error) {
	rows, err := get[snapshotRows](ctx, c, vm.path("snapshot"), nil)
	var names []string
	for _, row := range rows {
		if row.Name != "current" {
			names = append(names, row.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

// Snapshots returns the settings that each of the VM's snapshots holds.
func (c *Client) Snapshots(ctx context.Context, vm VMRef) ([]Options, error) {
	names, err := c.SnapshotNames(ctx, vm)
	if err != nil {
		return nil, err
	}
	var snapshots []Options
	for _, name := range names {
		values, err := get[snapshotConfig](ctx, c, vm.path("config"), url.Values{"snapshot": {name}})
		if err != nil {
			return nil, err
		}
		options := Options{}
		for key, value := range values {
			options[key] = string(value)
		}
		snapshots = append(snapshots, options)
	}
	return snapshots, nil
}

package pve

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// HasQuorum reports whether the node is now among those that can write to the cluster. It needs no privilege.
//
// Once [Client.Quorate] has been answered, it reads the cluster's status. Until then it asks the node to restore a VM
// in a way that Proxmox must refuse, and goes by the reason.
func (c *Client) HasQuorum(ctx context.Context, node string) (bool, error) {
	var refusal error
	if !c.auditor.Load() {
		_, refusal = readShared[UPID](ctx, c, impossibleRestore(node))
		switch kind := KindOf(refusal); {
		case kind == NoQuorum:
			return false, nil
		case kind == Forbidden && strings.Contains(refusal.Error(), absentPool):
			return true, nil
		}
	}
	cluster, err := c.seekQuorum(ctx, onlyNodes())
	if err != nil || !cluster.HasQuorum(node) {
		return false, err
	}
	if KindOf(refusal).Passes() {
		return false, refusal
	}
	return true, nil
}

const absentPool = "seedd-only-asks-for-quorum"

// impossibleRestore is the one call in which a node tells any token of its quorum: it checks that first, and the pool
// next. Were there such a pool, the archive would be refused, since only the node's own shell may give a pipe.
func impossibleRestore(node string) request {
	params := url.Values{"vmid": {"100"}, "pool": {absentPool}, "archive": {"-"}}
	return request{method: http.MethodPost, path: apiPath("nodes", node, "qemu"), params: params, question: true}
}

// HasQuorum reports whether the node seemed able to write when r was read. If a node is offline, Proxmox's own verdict
// counts, which needs Sys.Audit on /. Without that, more than half of the nodes must be online, which misjudges a
// cluster with a QDevice or with unequal votes. A contacted node whose corosync has ended goes unnoticed.
func (r Resources) HasQuorum(node string) bool {
	return !r.NoQuorum && slices.Contains(r.online(), node)
}

func (r Resources) online() []string {
	var names []string
	for _, node := range r.Nodes {
		if node.Online {
			names = append(names, node.Name)
		}
	}
	return names
}

func onlyNodes() url.Values { return url.Values{"type": {"node"}} }

// leftForQuorum reports whether another endpoint has taken the place of one that could not serve a request.
func (c *Client) leftForQuorum(ctx context.Context, from *endpoint) bool {
	if c.endpoints.count == 1 {
		return false
	}
	cluster, err := c.seekQuorum(ctx, onlyNodes())
	return err == nil && !cluster.NoQuorum && c.endpoints.current() != from
}

// seekQuorum reads the index, and moves on from each endpoint whose node has no quorum.
func (c *Client) seekQuorum(ctx context.Context, params url.Values) (cluster Resources, err error) {
	for range c.endpoints.count {
		asked := c.endpoints.current()
		if cluster, err = c.resources(ctx, params); err != nil {
			return Resources{}, err
		}
		if c.endpoints.current() == asked {
			cluster.Endpoint = asked.url.Host
		}
		quorate, err := c.judgeQuorum(ctx, cluster)
		if err != nil {
			return Resources{}, err
		}
		// Those who want the whole index only read, and are spared the request.
		quorate = quorate && (params == nil || !c.lostCorosync(ctx))
		if cluster.NoQuorum = !quorate; quorate {
			break
		}
		c.endpoints.failed(asked)
	}
	return cluster, nil
}

func (c *Client) judgeQuorum(ctx context.Context, cluster Resources) (bool, error) {
	online := cluster.online()
	if len(online) == len(cluster.Nodes) {
		return true, nil
	}
	status, err := c.clusterStatus(ctx)
	switch {
	case err == nil:
		// It may have been read through another endpoint, and so speak of the other side of a split.
		sameSide := slices.ContainsFunc(status.online, func(node string) bool { return slices.Contains(online, node) })
		return status.quorate && sameSide, nil
	case KindOf(err) == Forbidden, KindOf(err) == NodeDown:
		return 2*len(online) > len(cluster.Nodes), nil
	}
	return false, err
}

type haRow struct {
	Type    string `json:"type"`
	Quorate number `json:"quorate"`
}

func (r haRow) complete() bool { return r.Type != "" }

// lostCorosync reports whether the contacted node admits to having no quorum. One whose corosync has ended goes on
// showing every node online and the cluster quorate, and only its HA status looks afresh.
func (c *Client) lostCorosync(ctx context.Context) bool {
	if !c.auditor.Load() {
		return false
	}
	// Without an answer, the other signs stand.
	rows, _ := getShared[list[haRow]](ctx, c, "/cluster/ha/status/current", nil)
	return slices.Contains(rows, haRow{Type: "quorum"})
}

// Quorate reports whether the cluster can be written to, through any endpoint. It needs Sys.Audit on /.
// Its reply also tells which node is the contacted one.
func (c *Client) Quorate(ctx context.Context) (bool, error) {
	for range c.endpoints.count {
		asked := c.endpoints.current()
		if status, err := c.clusterStatus(ctx); err != nil || status.quorate {
			return status.quorate, err
		}
		c.endpoints.failed(asked)
	}
	return false, nil
}

type clusterStatus struct {
	quorate bool
	online  []string
}

type memberRow struct {
	Type    string `json:"type"`
	Name    string `json:"name"`
	Local   number `json:"local"`
	Online  number `json:"online"`
	Quorate number `json:"quorate"`
}

type memberRows []memberRow

// complete demands the cluster's own row, unless the node stands alone.
func (rows memberRows) complete() bool {
	return (len(rows) == 1 && rows[0].Type == "node") ||
		slices.ContainsFunc(rows, func(row memberRow) bool { return row.Type == "cluster" })
}

func (c *Client) clusterStatus(ctx context.Context) (clusterStatus, error) {
	rows, err := get[memberRows](ctx, c, "/cluster/status", nil)
	if err == nil && len(rows) > 1 {
		c.auditor.Store(true)
	}
	status := clusterStatus{quorate: len(rows) == 1}
	for _, row := range rows {
		if row.Type == "cluster" {
			status.quorate = row.Quorate != 0
		}
		if row.Online != 0 {
			status.online = append(status.online, row.Name)
		}
		if row.Local != 0 {
			c.endpoints.identify(nil, row.Name)
		}
	}
	return status, err
}

package pve

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Version is a Proxmox VE release.
type Version struct{ Major, Minor int }

// AtLeast reports whether v is the given release or a later one.
func (v Version) AtLeast(major, minor int) bool {
	return v.Major > major || (v.Major == major && v.Minor >= minor)
}

func (v Version) String() string { return strconv.Itoa(v.Major) + "." + strconv.Itoa(v.Minor) }

// Version returns the release of the contacted node.
func (c *Client) Version(ctx context.Context) (Version, error) {
	reply, err := get[versionReply](ctx, c, "/version", nil)
	return reply.version(), err
}

type versionReply struct {
	Release string `json:"release"`
}

func (r versionReply) complete() bool { return r.version().Major > 0 }

func (r versionReply) version() (v Version) {
	major, minor, _ := strings.Cut(r.Release, ".")
	v.Major, _ = strconv.Atoi(major)
	v.Minor, _ = strconv.Atoi(minor)
	return v
}

// Node is a member of the cluster.
type Node struct {
	Name       string
	Online     bool
	FreeMemory int64 // zero without Sys.Audit on the node
}

// Guest is a VM or a container, as a list shows it.
type Guest struct {
	VMRef
	Name      string
	Container bool
	Template  bool
	Running   bool
	Lock      string
	Tags      []string // in lower case
	PID       int      // as in VMStatus; only [Client.VMs] tells it
	HAManaged bool     // only [Client.Resources] tells it, and it lags
}

// Resources is the cluster-wide index, as far as the caller may see it. Where each guest is, its lock
// and its tags are current. Its name, Running and Template lag, and may be those of the id's last holder.
type Resources struct {
	Nodes  []Node // by name
	Guests []Guest
	Pools  []string
	// NoQuorum says that no endpoint led to a node with quorum, as [Resources.HasQuorum] judges it.
	NoQuorum bool
	// Endpoint is the host that answered, or "" if the client changed endpoints meanwhile.
	Endpoint string
}

type resourceRow struct {
	Type      string `json:"type"`
	Node      string `json:"node"`
	VMID      number `json:"vmid"`
	Name      text   `json:"name"`
	PID       number `json:"pid"`
	Status    string `json:"status"`
	QMPStatus string `json:"qmpstatus"`
	Template  number `json:"template"`
	Lock      string `json:"lock"`
	Tags      text   `json:"tags"`
	HAState   string `json:"hastate"`
	Pool      text   `json:"pool"`
	Mem       number `json:"mem"`
	MaxMem    number `json:"maxmem"`
}

// complete judges a row of a node's VMs, which has neither type nor node.
func (r resourceRow) complete() bool { return r.VMID > 0 && r.Status != "" }

// index is the cluster's resources. Every caller sees at least the nodes.
type index []resourceRow

func (rows index) complete() bool {
	hasNode := false
	for _, row := range rows {
		isNode, isGuest := row.Type == "node", row.Type == "qemu" || row.Type == "lxc"
		placed := row.Node != "" && row.Status != ""
		if row.Type == "" || ((isNode || isGuest) && !placed) || (isGuest && row.VMID <= 0) {
			return false
		}
		hasNode = hasNode || isNode
	}
	return hasNode
}

func (r resourceRow) guest(node string) Guest {
	return Guest{
		VMRef: VMRef{Node: node, VMID: int(r.VMID)},
		Name:  string(r.Name), Container: r.Type == "lxc", Template: r.Template != 0, Running: r.Status == "running",
		Lock: r.Lock, PID: int(r.PID), Tags: splitTags(strings.ToLower(string(r.Tags))),
		HAManaged: r.HAState != "",
	}
}

// Resources reads the cluster-wide index, through an endpoint with quorum if there is one.
func (c *Client) Resources(ctx context.Context) (Resources, error) { return c.seekQuorum(ctx, nil) }

func (c *Client) resources(ctx context.Context, params url.Values) (Resources, error) {
	rows, err := getShared[index](ctx, c, "/cluster/resources", params)
	var all Resources
	for _, row := range rows {
		switch row.Type {
		case "node":
			// A node that has not reported yet is "unknown", and may well answer.
			online := row.Status != "offline"
			all.Nodes = append(all.Nodes, Node{Name: row.Node, Online: online, FreeMemory: int64(row.MaxMem - row.Mem)})
		case "qemu", "lxc":
			all.Guests = append(all.Guests, row.guest(row.Node))
		case "pool":
			all.Pools = append(all.Pools, string(row.Pool))
		}
	}
	slices.SortFunc(all.Nodes, func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	return all, err
}

// VMs lists a node's VMs as they are now.
func (c *Client) VMs(ctx context.Context, node string) ([]Guest, error) {
	rows, err := c.listVMs(ctx, node, nil)
	guests := make([]Guest, len(rows))
	for i, row := range rows {
		guests[i] = row.guest(node)
	}
	return guests, err
}

// QMPStatuses returns each VM's [VMStatus.QMPStatus], by id. It is slower than VMs, since the node asks each one.
func (c *Client) QMPStatuses(ctx context.Context, node string) (map[int]string, error) {
	rows, err := c.listVMs(ctx, node, url.Values{"full": {"1"}})
	statuses := map[int]string{}
	for _, row := range rows {
		statuses[int(row.VMID)] = row.QMPStatus
	}
	return statuses, err
}

func (c *Client) listVMs(ctx context.Context, node string, params url.Values) (list[resourceRow], error) {
	for attempt := 1; ; attempt++ {
		rows, err := getShared[list[resourceRow]](ctx, c, apiPath("nodes", node, "qemu"), params)
		// The whole list fails when a VM vanishes during the scan.
		if KindOf(err) != NoVM || attempt == readAttempts {
			return rows, err
		}
	}
}

// VMIDFree reports whether no guest has the id, even one that the caller may not see.
func (c *Client) VMIDFree(ctx context.Context, vmid int) (bool, error) {
	req := request{method: http.MethodGet, path: "/cluster/nextid", params: url.Values{"vmid": {strconv.Itoa(vmid)}}}
	err := c.read(ctx, req, func(body []byte) bool {
		var free number
		return into(&free)(body) && int(free) == vmid
	})
	if KindOf(err) == VMExists {
		return false, nil
	}
	return err == nil, err
}

// Privileges maps each granted privilege to whether it also holds below the path.
type Privileges map[string]bool

type permissionsReply map[string]map[string]number

func (r permissionsReply) complete() bool {
	for path := range r {
		if !strings.HasPrefix(path, "/") {
			return false
		}
	}
	return true
}

// Permissions returns the caller's privileges on a path. With "" it returns those on every path that has a rule.
func (c *Client) Permissions(ctx context.Context, path string) (map[string]Privileges, error) {
	params := url.Values{}
	if path != "" {
		params.Set("path", path)
	}
	reply, err := get[permissionsReply](ctx, c, "/access/permissions", params)
	byPath := map[string]Privileges{}
	for path, granted := range reply {
		byPath[path] = Privileges{}
		for privilege, propagates := range granted {
			byPath[path][privilege] = propagates != 0
		}
	}
	return byPath, err
}

// Package observe reads the cluster, which is the only state that seedd has. It never writes.
package observe

import (
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"seedd/internal/report"
	"seedd/pve"
)

// ParallelReads keeps a node's three workers busy without queueing much behind them.
const ParallelReads = 8

// Cluster is what was seen, at about one moment.
type Cluster struct {
	Version  pve.Version
	NoQuorum bool
	Nodes    []*Node       // by name
	Guests   map[int]Guest // every guest that the token may see
	Pools    []string      // as far as the token may see them
	Tasks    []pve.UPID    // running

	VMs    []*VM   // those whose config was read, by id
	Unread []Guest // those whose config was wanted, but whose node does not answer

	HiddenRisk bool // the token may not see every VM; asked only where it matters

	// Filled by ForStack.
	Templates map[int]pve.Options
	Seeds     []Stored // on the storages that the stack's VMs use
}

// Node is a node and what it has. It counts as online only if it answered.
type Node struct {
	pve.Node
	Storages []pve.Storage
	Bridges  []string // empty when not known
}

// Storage finds a storage by name.
func (n *Node) Storage(name string) (pve.Storage, bool) {
	i := slices.IndexFunc(n.Storages, func(s pve.Storage) bool { return s.Name == name })
	if i < 0 {
		return pve.Storage{Name: name}, false
	}
	return n.Storages[i], true
}

// Node finds a node by name. One that is not known is returned as offline.
func (c *Cluster) Node(name string) *Node {
	if i := slices.IndexFunc(c.Nodes, func(n *Node) bool { return n.Name == name }); i >= 0 {
		return c.Nodes[i]
	}
	return &Node{Node: pve.Node{Name: name}}
}

// Online returns the nodes that answered.
func (c *Cluster) Online() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return !n.Online })
}

// SortedGuests returns the guests by id.
func (c *Cluster) SortedGuests() []Guest {
	return slices.SortedFunc(maps.Values(c.Guests), func(a, b Guest) int { return a.VMID - b.VMID })
}

// Survey reads the nodes, their storages, running tasks and lists of guests: three requests a node, and three more.
func Survey(ctx context.Context, client *pve.Client) (*Cluster, error) {
	c := &Cluster{Guests: map[int]Guest{}}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		c.Version, err = client.Version(groupCtx)
		return err
	})
	group.Go(func() error {
		// Without the privilege to ask, a lost quorum shows at the first write.
		quorate, err := client.Quorate(groupCtx)
		c.NoQuorum = err == nil && !quorate
		return nil
	})
	group.Go(func() error { return c.readNodes(groupCtx, client) })
	return c, group.Wait()
}

func (c *Cluster) readNodes(ctx context.Context, client *pve.Client) error {
	index, err := client.Resources(ctx)
	if err != nil {
		return err
	}
	c.Pools = index.Pools
	for _, guest := range index.Guests {
		c.Guests[guest.VMID] = Guest{Guest: guest}
	}
	views := make([]nodeView, len(index.Nodes))
	group, ctx := errgroup.WithContext(ctx)
	for i, node := range index.Nodes {
		views[i].node = &Node{Node: node}
		if node.Online {
			group.Go(func() error { return views[i].read(ctx, client) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, view := range views {
		c.Nodes = append(c.Nodes, view.node)
		c.Tasks = append(c.Tasks, view.tasks...)
		for _, guest := range view.vms {
			c.Guests[guest.VMID] = Guest{Guest: guest, Live: true}
		}
	}
	if len(c.Online()) == 0 {
		return report.Errorf(report.NodeUnreachable, "the endpoint answers, but none of its nodes does").
			Fix("check the pvedaemon and pveproxy services on the nodes")
	}
	return nil
}

type nodeView struct {
	node  *Node
	vms   []pve.Guest
	tasks []pve.UPID
}

func (v *nodeView) read(ctx context.Context, client *pve.Client) error {
	var group errgroup.Group
	group.Go(func() (err error) {
		v.vms, err = client.VMs(ctx, v.node.Name)
		return err
	})
	group.Go(func() (err error) {
		v.tasks, err = client.RunningTasks(ctx, v.node.Name)
		return err
	})
	group.Go(func() (err error) {
		v.node.Storages, err = client.Storages(ctx, v.node.Name)
		return err
	})
	err := group.Wait()
	if pve.KindOf(err) == pve.NodeDown {
		v.node.Online, v.vms, v.tasks = false, nil, nil
		return nil
	}
	return err
}

// each calls read for every item, a few at a time.
func each[T any](ctx context.Context, items []T, read func(ctx context.Context, i int, item T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(ParallelReads)
	for i, item := range items {
		group.Go(func() error { return read(ctx, i, item) })
	}
	return group.Wait()
}

// SeesEveryVM reports whether no rule hides a VM from the token, as far as the token can tell.
func SeesEveryVM(ctx context.Context, client *pve.Client) (bool, error) {
	rules, err := client.Permissions(ctx, "")
	for path, granted := range rules {
		if _, ok := granted["VM.Audit"]; !ok && strings.HasPrefix(path, "/vms/") {
			return false, err
		}
	}
	return rules["/vms"]["VM.Audit"], err
}

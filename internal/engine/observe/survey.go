package observe

import (
	"context"
	"slices"

	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
	"seedd/pve"
)

// ParallelReads keeps a node's three workers busy without queueing much behind them.
const ParallelReads = 8

// each calls read for every item, a few at a time.
func each[T any](ctx context.Context, items []T, read func(ctx context.Context, i int, item T) error) error {
	return parallel.Each(ctx, ParallelReads, items, read)
}

// Survey reads the nodes, their storages, running tasks and lists of guests: three requests a node, and three more.
func Survey(ctx context.Context, client *pve.Client) (*Cluster, error) {
	c := &Cluster{}
	err := parallel.All(ctx,
		func(ctx context.Context) (err error) {
			c.Version, err = client.Version(ctx)
			return err
		},
		func(ctx context.Context) error {
			// Where the token may ask, this teaches the client which node it talks to, which spares uploads a copy.
			_, _ = client.Quorate(ctx)
			return nil
		},
		func(ctx context.Context) error {
			return c.readNodes(ctx, client, func(ctx context.Context, v *nodeView) error { return v.read(ctx, client) })
		},
	)
	return c, err
}

// Relist returns the guests as they are now, with no config read. A node that did not answer before is not asked.
func (c *Cluster) Relist(ctx context.Context, client *pve.Client) (*Cluster, error) {
	now := &Cluster{Version: c.Version}
	return now, now.readNodes(ctx, client, func(ctx context.Context, v *nodeView) (err error) {
		if v.node.Online = c.Node(v.node.Name).Online; v.node.Online {
			v.vms, err = client.VMs(ctx, v.node.Name)
		}
		return err
	})
}

func (c *Cluster) readNodes(
	ctx context.Context, client *pve.Client, read func(context.Context, *nodeView) error,
) error {
	index, err := client.Resources(ctx)
	if err != nil {
		return err
	}
	views := make([]nodeView, len(index.Nodes))
	err = parallel.Each(ctx, parallel.Unlimited, index.Nodes, func(ctx context.Context, i int, node pve.Node) error {
		if views[i].node = (&Node{Node: node}); !node.Online {
			return nil
		}
		err := read(ctx, &views[i])
		if pve.KindOf(err) == pve.NodeDown {
			node.Online = false
			views[i], err = nodeView{node: &Node{Node: node}}, nil
		}
		return err
	})
	if err != nil {
		return err
	}

	c.NoQuorum, c.Pools, c.Guests = index.NoQuorum, index.Pools, make(map[int]Guest, len(index.Guests))
	for _, guest := range index.Guests {
		c.Guests[guest.VMID] = Guest{Guest: guest}
	}
	for _, view := range views {
		c.Nodes = append(c.Nodes, view.node)
		c.Tasks = append(c.Tasks, view.tasks...)
		for _, guest := range view.vms {
			guest.HAManaged = c.Guests[guest.VMID].HAManaged
			c.Guests[guest.VMID] = Guest{Guest: guest, Live: true}
		}
	}
	if !slices.ContainsFunc(c.Nodes, func(n *Node) bool { return n.Online }) {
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
	return parallel.All(ctx,
		func(ctx context.Context) (err error) {
			v.vms, err = client.VMs(ctx, v.node.Name)
			return err
		},
		func(ctx context.Context) (err error) {
			v.tasks, err = client.RunningTasks(ctx, v.node.Name)
			return err
		},
		func(ctx context.Context) (err error) {
			v.node.Storages, err = client.GuestStorages(ctx, v.node.Name)
			return err
		},
	)
}

package pvesim

import (
	"slices"
	"time"
)

// SetNodeDown takes a node away, or brings it back. The others know at once, and a call for it fails after 3 s.
// Going down kills its tasks and connections; its VMs run on.
func (c *Cluster) SetNodeDown(name string, down bool) error {
	return c.controlNode(name, func(n *node) { n.Down, n.downSince, n.lostPower = down, time.Now(), false })
}

// CutPower is SetNodeDown without a warning: the node counts as online for 5 s more, and in the first 30 s a call
// for it takes 30 s to fail.
func (c *Cluster) CutPower(name string) error {
	return c.controlNode(name, func(n *node) { n.Down, n.downSince, n.lostPower = true, time.Now(), true })
}

// SetAPIDown stops or starts a node's API daemons. It stays online, keeps its vote and its tasks, and takes SSH.
func (c *Cluster) SetAPIDown(name string, down bool) error {
	return c.controlNode(name, func(n *node) { n.APIDown = down })
}

// SetSSHDown makes a node refuse the other nodes' SSH, or take it again.
func (c *Cluster) SetSSHDown(name string, down bool) error {
	return c.controlNode(name, func(n *node) { n.NoSSH = down })
}

// SetCorosyncDown ends a node's corosync, or starts it. The node has no quorum, but its lists of nodes do not say so.
func (c *Cluster) SetCorosyncDown(name string, down bool) error {
	return c.controlNode(name, func(n *node) { n.noCorosync = down })
}

// Split cuts the network between the named nodes and the rest. Clients still reach every node. Without names, it
// joins them all again.
func (c *Cluster) Split(names ...string) error {
	return c.control(func(p *proc) error {
		if err := each(names, func(name string) error { _, err := p.clusterNode(name); return err }); err != nil {
			return err
		}
		for _, n := range p.nodes {
			n.splitOff = slices.Contains(names, n.Name)
		}
		return nil
	})
}

func (c *Cluster) controlNode(name string, change func(*node)) error {
	var n *node
	err := c.control(func(p *proc) (err error) {
		if n, err = p.clusterNode(name); err != nil {
			return err
		}
		change(n)
		for other := range p.procs {
			if other.node == n && (n.Down || (n.APIDown && other.handles)) {
				other.kill()
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.setListening(n, !c.isDown(n))
}

// Package observe reads the cluster, which is the only state that seedd has. It never writes.
package observe

import (
	"context"
	"slices"
	"strings"

	"seedd/pve"
)

// Cluster is what was seen, at about one moment.
type Cluster struct {
	Version  pve.Version
	NoQuorum bool
	Nodes    []*Node       // by name
	Guests   map[int]Guest // every guest that the token may see
	Pools    []string      // as far as the token may see them
	Tasks    []pve.UPID    // running

	VMs     []*VM   // those whose config was read, by id
	Holders []*VM   // those of them that only hold kept disks, which are not in VMs
	Unread  []Guest // those whose config was wanted, but whose node does not answer

	HiddenRisk bool // the token may not see every VM; asked only where it matters

	// Filled by ReadStack.
	Templates map[int]pve.Options // those that the manifest names
	LostISOs  map[int][]pve.Drive // by template: its drives whose ISO is gone
	Seeds     []Stored            // on the storages that the stack's VMs use
	Images    []*Image            // by source, the newest first; only if the manifest names an image
}

// Node is a node and what it has. It counts as online only if it answered.
type Node struct {
	pve.Node
	Storages []pve.Storage
	Bridges  []string // empty when not known
	VNets    []string // those of the bridges that belong to an SDN zone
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

// Warnings names the nodes that did not answer.
func (c *Cluster) Warnings() []string {
	var warnings []string
	for _, node := range c.Nodes {
		if !node.Online {
			warnings = append(warnings, "node "+node.Name+" does not answer, so whatever is on it was not seen")
		}
	}
	return warnings
}

// SortedGuests returns the guests by id.
func (c *Cluster) SortedGuests() []Guest { return c.guestsThat(func(Guest) bool { return true }) }

// guestsThat returns those that match, by id.
func (c *Cluster) guestsThat(match func(Guest) bool) (guests []Guest) {
	for _, guest := range c.Guests {
		if match(guest) {
			guests = append(guests, guest)
		}
	}
	slices.SortFunc(guests, func(a, b Guest) int { return a.VMID - b.VMID })
	return guests
}

// Hides reports whether a guest that no list showed has the id: one that has come since, or that the token cannot see.
func (c *Cluster) Hides(ctx context.Context, client *pve.Client, vmid int) (bool, error) {
	if _, listed := c.Guests[vmid]; listed {
		return false, nil
	}
	free, err := client.VMIDFree(ctx, vmid)
	return !free && err == nil, err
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

// ReadHiddenRisk fills HiddenRisk. It only adds care or a hint, so a failure is no reason to stop.
func (c *Cluster) ReadHiddenRisk(ctx context.Context, client *pve.Client) {
	all, err := SeesEveryVM(ctx, client)
	c.HiddenRisk = err != nil || !all
}

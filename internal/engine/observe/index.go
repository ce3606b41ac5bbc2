package observe

import (
	"context"
	"maps"

	"seedd/pve"
)

// Index reads the cluster's index of guests, and whether each node answers. No guest of it is Live.
func Index(ctx context.Context, client *pve.Client) (*Cluster, error) {
	c := &Cluster{}
	return c, c.readNodes(ctx, client, func(ctx context.Context, v *nodeView) (err error) {
		v.tasks, err = client.RunningTasks(ctx, v.node.Name)
		return err
	})
}

// ReadPart is Read and ReadHealth for what Index returned. A node's lists make it look at every guest that it has, so
// a small part is asked for one by one, and the result then has no other guests.
func (c *Cluster) ReadPart(ctx context.Context, client *pve.Client, wanted func(Guest) bool) (*Cluster, error) {
	const small = 16 // one guest in so many
	part := *c
	part.Guests = maps.Clone(c.Guests)
	// The index does not know the name of a guest that has just been made.
	maps.DeleteFunc(part.Guests, func(_ int, g Guest) bool { return g.Name != "" && !wanted(g) })
	if len(part.Guests)*small <= len(c.Guests) {
		if err := part.Read(ctx, client, wanted); err != nil {
			return c, err
		}
		return &part, part.ReadDamage(ctx, client)
	}
	listed, err := c.Relist(ctx, client)
	if err == nil {
		err = listed.Read(ctx, client, wanted)
	}
	if err != nil {
		return c, err
	}
	return listed, listed.ReadHealth(ctx, client)
}

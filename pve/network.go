package pve

import (
	"context"
	"net/url"
	"slices"
)

type bridgeRow struct {
	Name string `json:"iface"`
	Type string `json:"type"`
}

func (r bridgeRow) complete() bool { return r.Name != "" }

// Bridges lists the bridges and virtual networks on a node that the caller may use.
func (c *Client) Bridges(ctx context.Context, node string) ([]string, error) {
	all, _, err := c.Networks(ctx, node)
	return all, err
}

// Networks is Bridges, and also tells which of them are an SDN zone's virtual networks.
func (c *Client) Networks(ctx context.Context, node string) (all, virtual []string, err error) {
	rows, err := get[list[bridgeRow]](ctx, c, apiPath("nodes", node, "network"), url.Values{"type": {"any_bridge"}})
	all = make([]string, len(rows))
	for i, row := range rows {
		if all[i] = row.Name; row.Type == "vnet" {
			virtual = append(virtual, row.Name)
		}
	}
	slices.Sort(all)
	return all, virtual, err
}

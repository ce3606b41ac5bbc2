package observe

import (
	"context"
	"slices"

	"seedd/internal/manifest"
	"seedd/pve"
)

// ReadBridges fills each node's Bridges.
func (c *Cluster) ReadBridges(ctx context.Context, client *pve.Client) error {
	// Before 8.0 the list can lack networks that the token may use.
	if !c.Version.AtLeast(8, 0) {
		return nil
	}
	return each(ctx, c.Online(), func(ctx context.Context, _ int, node *Node) error {
		// This only lets a mistake be caught early, so a refusal is no reason to stop.
		node.Bridges, node.VNets, _ = client.Networks(ctx, node.Name)
		return ctx.Err()
	})
}

// inheritsOddBridge reports whether a template uses another bridge than the one that the installer makes.
func (c *Cluster) inheritsOddBridge() bool {
	for _, template := range c.Templates {
		for _, bridge := range Bridges(template) {
			if bridge != "vmbr0" {
				return true
			}
		}
	}
	return false
}

func namesBridge(spec manifest.VM) bool {
	return slices.ContainsFunc(spec.NICs, func(nic manifest.NIC) bool { return nic.Bridge != "" })
}

// Bridges returns the bridge of each of a config's NICs, by the NIC's key.
func Bridges(config pve.Options) map[string]string {
	bridges := map[string]string{}
	for key, value := range config {
		if bridge := pve.ParseProperties(value).Get("bridge"); pve.Bus(key) == "net" && bridge != "" {
			bridges[key] = bridge
		}
	}
	return bridges
}

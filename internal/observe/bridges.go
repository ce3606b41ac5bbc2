package observe

import (
	"context"
	"slices"

	"seedd/internal/manifest"
	"seedd/pve"
)

// readBridges lists each node's bridges, if a spec names one or a template has one that not every node is installed with.
func (c *Cluster) readBridges(ctx context.Context, client *pve.Client, specs []manifest.VM) error {
	const installed = "vmbr0"
	needed := slices.ContainsFunc(specs, namesBridge)
	for _, template := range c.Templates {
		for _, bridge := range Bridges(template) {
			needed = needed || bridge != installed
		}
	}
	// Before 8.0 the list can lack networks that the token may use.
	if !needed || !c.Version.AtLeast(8, 0) {
		return nil
	}
	return each(ctx, c.Online(), func(ctx context.Context, _ int, node *Node) error {
		// This only lets a mistake be caught early, so a refusal is no reason to stop.
		node.Bridges, _ = client.Bridges(ctx, node.Name)
		return ctx.Err()
	})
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

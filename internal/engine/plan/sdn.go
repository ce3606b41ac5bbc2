package plan

import (
	"maps"
	"slices"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/pve"
)

// Name returns the name for the clone call. An SDN zone puts that name into its IPAM and DNS, and no rename reaches
// them, so there the VM goes without its staging name. That is kept if the template's tags would show another stack.
func (c *Clone) Name(stack, name string) string {
	if inherited := (identity.Listed{Tags: c.Config.Tags()}); c.onSDN && inherited.Stack() == "" {
		return name
	}
	return identity.StagingName(stack, name)
}

// onSDN reports whether the clone begins or ends on a zone's network.
func onSDN(template pve.Options, spec *manifest.VM, nodes ...*observe.Node) bool {
	bridges := slices.Concat(slices.Collect(maps.Values(observe.Bridges(template))),
		slices.Collect(maps.Values(observe.Bridges(spec.Config))))
	for _, nic := range spec.NICs {
		if nic.Bridge != "" {
			bridges = append(bridges, nic.Bridge)
		}
	}
	return slices.ContainsFunc(bridges, func(bridge string) bool {
		return slices.ContainsFunc(nodes, func(node *observe.Node) bool {
			// The list can be unknown, and lacks a network that is not applied yet. Then the name has to tell.
			unlisted := !slices.Contains(node.Bridges, bridge)
			return slices.Contains(node.VNets, bridge) || (unlisted && !strings.HasPrefix(bridge, "vmbr"))
		})
	})
}

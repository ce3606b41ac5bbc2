package yamldoc

import (
	"fmt"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

// extent is how large a tree would be with every alias written out.
type extent struct{ nodes, bytes, depth int }

// expander resolves aliases and merge keys in place, visiting each written node once.
type expander struct {
	file     string
	anchored map[*yaml.Node]*extent // nil while the anchor's own content is being visited
	total    extent
	fault    diag.List
}

// expand returns the node that takes node's place, and its depth.
func (e *expander) expand(node *yaml.Node) (*yaml.Node, int) {
	if node.Kind == yaml.AliasNode {
		return e.alias(node)
	}
	if node.Anchor != "" {
		e.anchored[node] = nil
	}
	before, depth := e.total, 0
	e.grow(node, extent{nodes: 1, bytes: len(node.Value)})
	for i, child := range node.Content {
		if e.fault != nil {
			return node, 0
		}
		var below int
		node.Content[i], below = e.expand(child)
		depth = max(depth, below+1)
	}
	if space, found := misplacedSpace(node); found {
		e.fail(node, oddSpaceMessage(space), oddSpaceHint)
	}
	if depth > maxDepth {
		e.fail(node, tooDeep(), tooDeepHint)
	}
	if node.Kind == yaml.MappingNode && e.fault == nil {
		e.merge(node)
	}
	if node.Anchor != "" {
		e.anchored[node] = &extent{e.total.nodes - before.nodes, e.total.bytes - before.bytes, depth}
	}
	return node, depth
}

func (e *expander) alias(node *yaml.Node) (*yaml.Node, int) {
	size := e.anchored[node.Alias]
	if size == nil {
		e.fail(node, "this alias stands inside the anchor that it names", "move it out of the anchored value")
		return node, 0
	}
	e.grow(node, *size)
	return node.Alias, size.depth
}

func (e *expander) grow(node *yaml.Node, by extent) {
	e.total.nodes += by.nodes
	e.total.bytes += by.bytes
	if e.total.nodes > maxNodes || e.total.bytes > maxBytes {
		e.fail(node, fmt.Sprintf("aliases expand the YAML beyond %d values or %d MiB", maxNodes, maxBytes>>20),
			"use fewer aliases of large values")
	}
}

// merge replaces each << with the pairs that it brings. The mapping's own keys win, then the earliest source's.
func (e *expander) merge(mapping *yaml.Node) {
	var sources []*yaml.Node
	own := mapping.Content[:0]
	for i := 0; i < len(mapping.Content); i += 2 {
		switch key, value := mapping.Content[i], mapping.Content[i+1]; {
		case key.Tag != "!!merge":
			own = append(own, key, value)
		case value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}
	mapping.Content = own
	if len(sources) == 0 {
		return
	}
	taken := make(map[string]bool, len(own)/2)
	for i := 0; i < len(own); i += 2 {
		taken[own[i].Value] = true
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			e.fail(mapping, "the merge key << needs a map or a list of maps",
				"write <<: *anchor, where the anchor is on a map")
			return
		}
		for i := 0; i < len(source.Content); i += 2 {
			if key := source.Content[i]; !taken[key.Value] {
				taken[key.Value] = true
				mapping.Content = append(mapping.Content, key, source.Content[i+1])
			}
		}
	}
}

func (e *expander) fail(node *yaml.Node, message, hint string) {
	if e.fault == nil {
		e.fault = fault(At(e.file, node), message, hint)
	}
}

package manifest

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"
)

// Flags is the Options.File of a manifest made by Single. Findings in it have no line, and its files are relative
// to the working directory.
const Flags = "command line"

// Single writes a manifest for one VM from its keys and their values. A NIC's keys describe its first NIC.
// The manifest names no stack.
func Single(settings map[string][]string) []byte {
	vm, nic := mapping(), mapping()
	ofNIC := nicKeys()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, text := range settings[name] {
			node.Content = append(node.Content, textNode(text))
		}
		if len(node.Content) == 1 {
			node = node.Content[0]
		}
		owner := vm
		if find(ofNIC, name) != nil {
			owner = nic
		}
		owner.Content = append(owner.Content, textNode(name), node)
	}
	if len(nic.Content) > 0 {
		vm.Content = append(vm.Content, textNode("nics"), nic)
	}
	list := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{vm}}
	return write(mapping(textNode("vms"), list))
}

package lint

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

// formatsAgain keeps a warning for the VMs with a kept disk: each rebuild is a first boot.
func (c *checker) formatsAgain(root *yaml.Node) {
	warn := func(node *yaml.Node, setting, hint string) {
		c.warnAside(&c.verdict.ofKept, at(node),
			setting+" formats its disk on every new VM, so a kept disk there loses its data", hint)
	}
	overwrites := func(entry *yaml.Node) *yaml.Node {
		if node := child(entry, "overwrite"); node != nil && !isFalse(node) {
			return node
		}
		return nil
	}
	for _, entry := range contentOf(child(root, "fs_setup")) {
		if partition := child(entry, "partition"); partition != nil && strings.EqualFold(partition.Value, "none") {
			warn(partition, "fs_setup with partition: none", "write partition: auto, which leaves a file system alone")
		} else if node := overwrites(entry); node != nil {
			warn(node, "fs_setup with overwrite", "write overwrite: false")
		}
	}
	for _, entry := range contentOf(child(root, "disk_setup")) {
		if node := overwrites(entry); node != nil {
			warn(node, "disk_setup with overwrite", "write overwrite: false")
		}
	}
}

func contentOf(node *yaml.Node) []*yaml.Node {
	if node == nil {
		return nil
	}
	return node.Content
}

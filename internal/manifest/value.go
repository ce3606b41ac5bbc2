package manifest

import (
	"fmt"
	"iter"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/yamldoc"
	"seedd/internal/report/diag"
)

// value is a node of the input, with what it takes to report a fault in it.
type value struct {
	l      *loader
	file   string
	key    string // how messages refer to it
	node   *yaml.Node
	parent *yaml.Node
}

func (v value) child(key string, node *yaml.Node) value {
	return value{l: v.l, file: v.file, key: key, node: node, parent: v.node}
}

func (v value) at() diag.Position {
	if v.file == Flags {
		return diag.Position{File: Flags}
	}
	return yamldoc.At(v.file, v.node)
}

// fail reports a fault, in a sentence that begins with the key.
func (v value) fail(hint, format string, args ...any) {
	v.l.fail(v.at(), v.key+" "+fmt.Sprintf(format, args...), hint)
}

// reject reports a scalar that is not what it must be. It quotes the scalar, so it is not for secrets.
func (v value) reject(wanted, hint string) {
	v.fail(hint, "must be %s, not %.70q", wanted, v.node.Value)
}

func (v value) isNull() bool { return yamldoc.IsNull(v.node) }

// isMap demands a map.
func (v value) isMap() bool {
	if v.node.Kind != yaml.MappingNode {
		v.fail("write key: value, with a space after the colon", "must be a map of keys and values")
	}
	return v.node.Kind == yaml.MappingNode
}

// text demands a scalar, and returns it as it was written, so that 007 and 1.10 stay what they are.
func (v value) text() (string, bool) {
	switch tag := v.node.Tag; {
	case v.node.Kind == yaml.MappingNode && v.node.Style&yaml.FlowStyle != 0:
		v.fail("quote text that begins with {; the manifest itself is not a template",
			"must be a single value, not a map")
	case v.node.Kind != yaml.ScalarNode:
		v.fail("write one value after the colon", "must be a single value, not a list or a map")
	case v.node.Style&yaml.TaggedStyle != 0 && (!strings.HasPrefix(tag, "!!") || tag == "!!binary"):
		v.fail("quote a value that begins with !", "has a YAML tag, which seedd does not read")
	default:
		return v.node.Value, true
	}
	return "", false
}

// pairs yields a map's keys and values.
func (v value) pairs() iter.Seq2[value, value] {
	return func(yield func(value, value) bool) {
		for i := 0; i < len(v.node.Content); i += 2 {
			name := v.child("a key", v.node.Content[i])
			if text, ok := name.text(); ok && !yield(name, v.child(text, v.node.Content[i+1])) {
				return
			}
		}
	}
}

// items returns a list's items. Anything else stands for a list of itself.
func (v value) items(limit int) []value {
	if v.node.Kind != yaml.SequenceNode {
		return []value{v}
	}
	if len(v.node.Content) > limit {
		v.fail("shorten the list", "has more than %d items", limit)
		return nil
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.child(v.key, node)
	}
	return items
}

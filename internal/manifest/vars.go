package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

// vars is layers of values, of which the last that has a key wins. A nil value unsets its key.
type vars []map[string]any

// flatten returns what templates see.
func (layers vars) flatten() map[string]any {
	flat := map[string]any{}
	for _, layer := range layers {
		maps.Copy(flat, layer)
	}
	maps.DeleteFunc(flat, func(_ string, value any) bool { return value == nil })
	return flat
}

func varsKind() kind[vars] { return kind[vars]{schema{Type: []string{"object"}}, readVars} }

func setVars(e *entry, v value) {
	if v.isNull() {
		e.vars = nil
		return
	}
	e.vars = slices.Concat(e.vars, readVars(v))
}

func readVars(v value) vars {
	if known, ok := v.l.varsOf[v.node]; ok || !v.isMap() {
		return known
	}
	if len(v.node.Content) > 2*maxVars {
		v.fail("gather related values in a list or a map", "has more than %d keys", maxVars)
		return nil
	}
	size, layer := 0, map[string]any{}
	for _, each := range v.pairs() {
		layer[each.key] = readVar(each, &size)
	}
	if size > maxVarsSize {
		v.fail("use fewer aliases of large values", "holds more than %s", mebibytes(maxVarsSize))
	}
	v.l.varsOf[v.node] = vars{layer}
	return vars{layer}
}

// readVar keeps scalars as the text that was written, except true and false, which {{ if }} must tell apart.
func readVar(v value, size *int) any {
	*size += len(v.node.Value)
	switch {
	case v.node.Kind == yaml.MappingNode:
		entries := map[string]any{}
		for _, each := range v.pairs() {
			if got := readVar(each, size); got != nil {
				entries[each.key] = got
			}
		}
		return entries
	case v.node.Kind == yaml.SequenceNode:
		items := make([]any, len(v.node.Content))
		for i, node := range v.node.Content {
			items[i] = readVar(v.child(v.key, node), size)
		}
		return items
	case v.isNull():
		return nil
	case v.node.Tag == "!!bool":
		return strings.EqualFold(v.node.Value, "true")
	}
	v.key = "this var"
	text, _ := v.text()
	return text
}

// readOverrides returns the vars from outside the manifest, and the nodes of their keys and values.
func (l *loader) readOverrides() (layers vars, nodes []*yaml.Node) {
	before := l.errors
	add := func(file string, root *yaml.Node) {
		if layer := readVars(value{l: l, file: file, key: "the var file", node: root}); layer != nil {
			layers, nodes = append(layers, layer...), append(nodes, root.Content...)
		}
	}
	for _, file := range l.VarFiles {
		if _, root := l.parse(file.Name, file.Text); root != nil {
			add(file.Name, root)
		} else if isBlank(file.Text) {
			l.warn(diag.Position{File: file.Name}, "this var file is empty",
				"check the file; if that is meant, write {}")
		}
	}
	given := mapping()
	for _, name := range slices.Sorted(maps.Keys(l.Vars)) {
		node := textNode(l.Vars[name])
		if node.Value == "true" || node.Value == "false" {
			node.Tag = "!!bool"
		}
		if !utf8.ValidString(name) || !utf8.ValidString(node.Value) {
			l.fail(diag.Position{File: Flags}, fmt.Sprintf("the var %.40q is not UTF-8 text", name),
				"encode it with base64")
		}
		given.Content = append(given.Content, textNode(name), node)
	}
	add(Flags, given)
	l.dataInDoubt = l.errors > before
	return layers, nodes
}

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

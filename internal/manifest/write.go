package manifest

import (
	"fmt"
	"strconv"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/yamldoc"
)

// write returns a tree as flow-style YAML, each node no higher up than its Line. It gives up soon after MaxSize.
func write(root *yaml.Node) []byte {
	w := writer{line: 1, anchors: map[string]int{}}
	w.node(root)
	return append(w.out, '\n')
}

type writer struct {
	out     []byte
	line    int
	anchors map[string]int // of long texts, which are written once
}

func (w *writer) node(node *yaml.Node) {
	w.moveTo(node.Line)
	switch {
	case len(w.out) > MaxSize:
	case node.Kind == yaml.MappingNode:
		w.out = append(w.out, '{')
		for i := 0; i < len(node.Content); i += 2 {
			w.separate(i)
			w.moveTo(node.Content[i].Line)
			w.out = append(strconv.AppendQuoteToASCII(w.out, node.Content[i].Value), ": "...)
			w.node(node.Content[i+1])
		}
		w.out = append(w.out, '}')
	case node.Kind == yaml.SequenceNode:
		w.out = append(w.out, '[')
		for i, item := range node.Content {
			w.separate(i)
			w.node(item)
		}
		w.out = append(w.out, ']')
	case yamldoc.IsNull(node):
		w.out = append(w.out, "null"...)
	case node.Tag == "!!bool":
		w.out = strconv.AppendQuoteToASCII(append(w.out, "!!bool "...), node.Value)
	default:
		w.text(node.Value)
	}
}

func (w *writer) text(text string) {
	const worthAnchor = 64
	if id, written := w.anchors[text]; written {
		w.out = fmt.Appendf(w.out, "*a%d ", id)
		return
	}
	if len(text) >= worthAnchor {
		w.anchors[text] = len(w.anchors) + 1
		w.out = fmt.Appendf(w.out, "&a%d ", w.anchors[text])
	}
	w.out = strconv.AppendQuoteToASCII(w.out, text)
}

func (w *writer) separate(index int) {
	if index > 0 {
		w.out = append(w.out, ", "...)
	}
}

func (w *writer) moveTo(line int) {
	for ; w.line < line; w.line++ {
		w.out = append(w.out, '\n')
	}
}

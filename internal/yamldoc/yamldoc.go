// Package yamldoc parses untrusted YAML or JSON into a bounded node tree, and explains what does not parse.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"seedd/internal/diag"
)

// Limits on one text. They bound the parser's memory and the time of any walk over the tree.
const (
	maxDepth       = 64
	maxPunctuation = 250_000
	maxNodes       = 1_000_000 // with aliases expanded
	maxBytes       = 64 << 20  // of scalars, with aliases expanded
)

// Parse returns the root of the one document in text, or nil if there is none. Empty documents are passed over.
// The tree is as ParseAll describes it.
func Parse(file string, text []byte) (*yaml.Node, diag.List) {
	documents, faults := ParseAll(file, text)
	var root *yaml.Node
	for _, document := range documents {
		switch {
		case IsNull(document):
		case root == nil:
			root = document
		default:
			return nil, fault(At(file, document), "a second YAML document starts here",
				"remove the --- line above it, or give each document a file of its own")
		}
	}
	return root, faults
}

// ParseAll returns the root of each document in UTF-8 text, or else errors, which never quote the text.
//
// The trees hold only mappings, sequences and scalars: an alias is replaced by the node that it names, which is
// then shared, and a merge key by the pairs that it brings. Repeated keys stay; see Duplicates.
func ParseAll(file string, text []byte) ([]*yaml.Node, diag.List) {
	if TooLarge(text) {
		return nil, fault(diag.Position{File: file},
			fmt.Sprintf("the YAML is too large: it has more than %d keys, list items and commas", maxPunctuation),
			"split it, or encode bulky data as base64")
	}
	loader, err := yaml.NewLoader(bytes.NewReader(joinSurrogates(text)),
		yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxDepth))))
	if err != nil {
		return nil, explain(file, text, err)
	}
	var roots []*yaml.Node
	tree := expander{file: file, anchored: map[*yaml.Node]*extent{}}
	for {
		var document yaml.Node
		if err := loader.Load(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, explain(file, text, err)
		}
		root, _ := tree.expand(document.Content[0])
		if tree.fault != nil {
			return nil, tree.fault
		}
		roots = append(roots, root)
	}
}

// TooLarge reports whether text might hold more nodes than the parser is allowed to build. The parser offers no
// limit of its own, so this counts the punctuation that can begin a node, wherever it stands.
func TooLarge(text []byte) bool {
	count := 0
	for i, c := range text {
		switch c {
		case ',', '[', '{':
			count++
		case ':', '-', '?':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= 0x80 || i > 0 && text[i-1] == '"' {
				count++
			}
		}
	}
	return count > maxPunctuation
}

// At returns where node starts.
func At(file string, node *yaml.Node) diag.Position {
	return diag.Position{File: file, Line: node.Line, Column: node.Column}
}

// IsNull reports whether node is absent, empty or an unquoted null.
func IsNull(node *yaml.Node) bool {
	return node == nil || node.Kind == yaml.ScalarNode && node.Tag == "!!null"
}

// Duplicate is a key that one mapping has twice.
type Duplicate struct{ First, Again *yaml.Node }

// Duplicates returns the repeated keys in and below root.
func Duplicates(root *yaml.Node) []Duplicate {
	var found []Duplicate
	visited := map[*yaml.Node]bool{}
	var visit func(*yaml.Node)
	visit = func(node *yaml.Node) {
		if len(node.Content) == 0 || visited[node] {
			return
		}
		visited[node] = true
		keys := map[string]*yaml.Node{}
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode || i%2 == 1 || child.Kind != yaml.ScalarNode {
				visit(child)
			} else if first := keys[child.Value]; first != nil {
				found = append(found, Duplicate{First: first, Again: child})
			} else {
				keys[child.Value] = child
			}
		}
	}
	if root != nil {
		visit(root)
	}
	return found
}

func fault(at diag.Position, message, hint string) diag.List {
	return diag.List{{Position: at, Severity: diag.Error, Message: message, Hint: hint}}
}

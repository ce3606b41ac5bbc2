// Package yamldoc parses untrusted YAML or JSON into a bounded node tree, and explains what does not parse.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"seedd/internal/report/diag"
)

// Limits on one text. They bound the parser's memory and the time of any walk over the tree.
const (
	maxDepth       = 64
	maxPunctuation = 160_000
	maxDocuments   = 1000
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
			fmt.Sprintf("the YAML is too large: it has more than %d keys, list items, commas, quotes and comments",
				maxPunctuation),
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
		if len(roots) == maxDocuments {
			tree.fail(root, fmt.Sprintf("the YAML has more than %d documents", maxDocuments), "split it")
		}
		if tree.fault != nil {
			return nil, tree.fault
		}
		roots = append(roots, root)
	}
}

// TooLarge reports whether text might take the parser too much memory. The parser has no such limit of its own, and
// may hold all of a text's tokens at once, so this counts the punctuation that can begin one, wherever it stands.
func TooLarge(text []byte) bool {
	count, before := 0, byte(' ')
	for i, c := range text {
		inWord := ('a' <= before|0x20 && before|0x20 <= 'z') || ('0' <= before && before <= '9')
		endsWord := i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= utf8.RuneSelf
		switch c {
		case ',', '[', '{':
			count++
		case ']', '}':
			count += oneIf(i+1 < len(text) && !strings.ContainsRune(",]}", rune(text[i+1])))
		case '.':
			count += oneIf(before < ' ')
		case '-':
			count += oneIf(endsWord)
		case ':', '?':
			count += oneIf(endsWord || !inWord)
		case '"', '\'', '&', '*', '!':
			count += oneIf(!inWord)
		case '#':
			count += oneIf(!inWord && before != '#')
		case '%': // the parser compares each directive with all before it
			count += oneIf(bytes.HasPrefix(text[i:], []byte("%TAG"))) * maxPunctuation / 1000
		}
		before = c
	}
	return count > maxPunctuation
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// At returns where node starts.
func At(file string, node *yaml.Node) diag.Position {
	return diag.Position{File: file, Line: node.Line, Column: node.Column}
}

// IsNull reports whether node is absent, empty or an unquoted null.
func IsNull(node *yaml.Node) bool {
	return node == nil || (node.Kind == yaml.ScalarNode && node.Tag == "!!null")
}

// Child returns the value of a mapping's key, the last if it is repeated, or nil.
func Child(node *yaml.Node, key string) *yaml.Node {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return nil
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

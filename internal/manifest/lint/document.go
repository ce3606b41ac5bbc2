package lint

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/yamldoc"
)

const wholeFileLost = "so the guest ignores the whole file"

// parse returns the documents in text, or else reports why not.
func (c *checker) parse(text []byte) []*yaml.Node {
	if yamldoc.TooLarge(text) {
		c.warn(lineOne, "this YAML has too many values to check, and was not checked", "encode bulky data as base64")
		return nil
	}
	documents, faults := c.parseLikePython(text)
	for _, fault := range faults {
		if i := bytes.Index(text, []byte(jinjaMark)); i >= 0 && lineAt(text, i).Line <= fault.Line {
			// An expression may bring the very structure that is missing.
			c.warn(fault.Position, fault.Message+"; unless Jinja mends that, the guest ignores the whole file",
				fault.Hint)
		} else {
			c.fail(fault.Position, fault.Message+"; the guest would get nothing from this file", fault.Hint)
		}
	}
	for _, document := range documents {
		if !c.spend(countNodes(document) * nodeWork) {
			return nil
		}
	}
	return documents
}

func countNodes(node *yaml.Node) int {
	count := 1
	for _, below := range node.Content {
		count += countNodes(below)
	}
	return count
}

// load returns text's root as cloud-init's reader gives it, or nil if that is nothing.
func (c *checker) load(text []byte) *yaml.Node {
	documents, errorsBefore := c.parse(text), c.errors
	if len(documents) == 0 {
		return nil
	}
	root := documents[0]
	c.judged = map[*yaml.Node]bool{}
	if !c.goReader {
		if len(documents) > 1 {
			c.fail(lineAt(text, max(bytes.LastIndex(text, []byte("\n---"))+1, 0)),
				"this --- starts a second YAML document, "+wholeFileLost, "remove it")
		}
		c.tabs(text)
		c.unloadable(root, false, map[string]*yaml.Node{})
	}
	if c.errors > errorsBefore || typeOf(root) == null {
		return nil
	}
	for _, twice := range yamldoc.Duplicates(root) {
		if typeOf(twice.Again) != anyType {
			c.warn(at(twice.Again), fmt.Sprintf("%s is a duplicate of the one %s, whose value the guest drops",
				keyName(twice.Again.Value), linesAbove(twice.Again.Line-twice.First.Line)), "merge the two")
		}
	}
	return root
}

// linesAbove is relative, so that it holds wherever the text stands in its source.
func linesAbove(count int) string {
	switch count {
	case 0:
		return "on this line"
	case 1:
		return "on the line above"
	}
	return fmt.Sprintf("%d lines above", count)
}

func find(node *yaml.Node, matches func(*yaml.Node) bool) *yaml.Node {
	if matches(node) {
		return node
	}
	for _, below := range node.Content {
		if found := find(below, matches); found != nil {
			return found
		}
	}
	return nil
}

// numberLike warns of values that no rule has judged, and that lose something on becoming numbers.
func (c *checker) numberLike(key string, node *yaml.Node) {
	isMode := strings.Contains(key, "mode") || strings.Contains(key, "perm") || strings.Contains(key, "mask")
	if t := typeOf(node); ((t == integer && !isMode) || t == float) && !c.judged[node] && !survivesAsText(node) &&
		!strings.ContainsAny(node.Value, "_xe+") {
		c.judged[node] = true
		c.warn(at(node), "YAML 1.1 reads this as a number, so the guest does not get it as written",
			"quote it if it is text")
	}
	for i, below := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode:
			c.numberLike(key, below)
		case i%2 == 1:
			c.numberLike(node.Content[i-1].Value, below)
		}
	}
}

// child returns the value that the guest sees for key, or nil.
func child(node *yaml.Node, key string) *yaml.Node { return yamldoc.Child(node, key) }

// keyName quotes a key only if it looks like a word: a misplaced line can turn a secret into a key.
func keyName(key string) string {
	const longest = 30
	if len(key) > longest || strings.Trim(strings.TrimRight(key, "46"), "abcdefghijklmnopqrstuvwxyz_-") != "" {
		return "this key"
	}
	return fmt.Sprintf("the key %q", key)
}

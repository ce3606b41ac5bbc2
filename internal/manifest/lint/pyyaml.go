package lint

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/yamldoc"
	"seedd/internal/report/diag"
)

// This file covers the syntax on which Go's YAML parser and cloud-init's, PyYAML, disagree.

// parseLikePython also accepts what Go's parser refuses and the guest's does not: a comment with no space before
// it, and a lone hyphen in [ ], as in [kubectl, apply, -f, -].
func (c *checker) parseLikePython(text []byte) ([]*yaml.Node, diag.List) {
	for _, end := range []string{",", "]", "}"} {
		if hyphen := []byte("-" + end); bytes.Contains(text, hyphen) {
			text = bytes.ReplaceAll(text, hyphen, []byte(hyphenMark+end))
		}
	}
	for c.spend(len(text) * yamlByteWork) {
		documents, faults := yamldoc.ParseAll("", text)
		if len(faults) == 0 {
			if bytes.Contains(text, []byte(hyphenMark)) {
				for _, document := range documents {
					restoreHyphens(document)
				}
			}
			return documents, nil
		}
		i := offsetOf(text, faults[0].Position)
		// The parser may have built a value for every other byte before it failed.
		c.spend(min(i/2, 250_000) * nodeWork)
		if i == 0 || i == len(text) || text[i] != '#' || !strings.ContainsRune(`"']},[{`, rune(text[i-1])) {
			return nil, faults
		}
		text = slices.Concat(text[:i], []byte(" "), text[i:])
	}
	return nil, nil
}

// hyphenMark stands for a hyphen while Go's parser reads the text.
const hyphenMark = "\ue002"

var escapedHyphenMark = pattern(`(?i)\\(u|u0000)e002`)

func mentionsHyphenMark(text []byte) bool {
	return bytes.Contains(text, []byte(hyphenMark)) || escapedHyphenMark().Match(text)
}

func restoreHyphens(node *yaml.Node) {
	node.Value = strings.ReplaceAll(node.Value, hyphenMark, "-")
	for _, below := range node.Content {
		restoreHyphens(below)
	}
}

// offsetOf returns the offset of a position, or the text's length if there is no such place.
func offsetOf(text []byte, at diag.Position) int {
	offset := 0
	for line := range bytes.Lines(text) {
		if at.Line--; at.Line == 0 {
			for i := range string(line) {
				if at.Column--; at.Column == 0 {
					return offset + i
				}
			}
		}
		offset += len(line)
	}
	return offset
}

// tabs reports a tab outside quotes, block text and comments. Go's parser takes it for a space; Python's gives up.
func (c *checker) tabs(text []byte) {
	const mark = "^"
	if bytes.IndexByte(text, '\t') < 0 {
		return
	}
	// As a letter, such a tab breaks the syntax or lands in an unquoted value.
	marked := strings.NewReplacer("\\\t", `\t`, "\t", mark, mark, "_").Replace(string(text))
	documents, faults := c.parseLikePython([]byte(marked))
	line := 0
	if len(faults) > 0 {
		line = faults[0].Line
	} else if len(documents) > 0 {
		hadTab := func(n *yaml.Node) bool { return n.Style == 0 && strings.Contains(n.Value, mark) }
		if node := find(documents[0], hadTab); node != nil {
			line = node.Line
		}
	}
	if line > 0 {
		c.fail(nearestTab(text, line),
			"cloud-init's YAML reader refuses a tab outside quotes and block text, "+wholeFileLost,
			"replace the tab with a space")
	}
}

func nearestTab(text []byte, near int) diag.Position {
	distance := func(line int) int { return max(line-near, near-line) }
	best, number := 0, 0
	for line := range bytes.Lines(text) {
		if number++; bytes.IndexByte(line, '\t') >= 0 && (best == 0 || distance(number) < distance(best)) {
			best = number
		}
	}
	return diag.Position{Line: best}
}

// unloadable reports what is valid YAML to Go, and too much for Python's safe loader.
func (c *checker) unloadable(node *yaml.Node, isKey bool, anchors map[string]*yaml.Node) {
	if node.Anchor != "" {
		first := anchors[node.Anchor]
		if first == node {
			return
		}
		if anchors[node.Anchor] = node; first != nil {
			c.fail(at(node), "an anchor of this name exists already, "+wholeFileLost, "give each anchor its own name")
		}
	}
	switch plain := node.Kind == yaml.ScalarNode && node.Style == 0; {
	case isKey && node.Kind != yaml.ScalarNode:
		c.fail(at(node), "YAML reads these brackets as a key that is a map or a list, "+wholeFileLost,
			"quote the value; if {{ }} should be filled in, make the file a template")
		return
	case node.Style&yaml.TaggedStyle != 0 && !isSafeTag(node.Tag):
		c.fail(at(node), "cloud-init knows no such YAML tag, "+wholeFileLost, "quote a value that begins with !")
	case plain && isKey && node.Value == "" && node.Anchor == "":
		c.fail(at(node), "this colon has no key before it, "+wholeFileLost, "remove it, or quote the value")
	case plain && !isKey && (node.Value == "=" || node.Value == "<<"):
		c.fail(at(node), "YAML 1.1 reserves a bare "+node.Value+", "+wholeFileLost, "quote it")
	case plain && isImpossibleDate(node):
		c.fail(at(node), "YAML 1.1 reads this as a date that does not exist, "+wholeFileLost, "quote it")
	}
	for i, below := range node.Content {
		if node.Style&yaml.FlowStyle != 0 && below.Style == 0 &&
			(strings.LastIndex(below.Value, "?") > 0 || strings.HasPrefix(below.Value, ":")) {
			c.fail(at(below), "inside [ ] or { }, cloud-init's YAML reader refuses a value "+
				"with a ? or a leading colon, "+wholeFileLost, "quote the value")
		}
		c.unloadable(below, node.Kind == yaml.MappingNode && i%2 == 0, anchors)
	}
}

func isSafeTag(tag string) bool {
	name, standard := strings.CutPrefix(tag, "!!")
	safe := strings.Fields("str int float bool null binary timestamp seq map set omap pairs")
	return tag == "!" || (standard && slices.Contains(safe, name))
}

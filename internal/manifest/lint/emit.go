package lint

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// This file writes YAML whose values a YAML 1.1 reader takes as it took the source's: what was bare stays bare, and
// what was quoted stays text. Its output goes into seeds, so it is a stored format.

// emit returns a cloud-config in block style. It gives up soon after MaxSeedBytes.
func emit(root *yaml.Node) []byte {
	out := []byte("#cloud-config")
	if len(root.Content) > 0 {
		out = emitItems(out, root, "\n", "\n")
	}
	return append(out, '\n')
}

// emitItems writes lead before the first item of a list or a map, and newline before each other.
func emitItems(out []byte, node *yaml.Node, lead, newline string) []byte {
	const longestKey = 1000
	size := 1
	if node.Kind == yaml.MappingNode {
		size = 2
	}
	for item := range slices.Chunk(node.Content, size) {
		if len(out) > MaxSeedBytes {
			break
		}
		out, lead = append(out, lead...), newline
		if size == 1 {
			out = emitValue(append(out, '-'), item[0], " ", newline+"  ")
			continue
		}
		key := tagOf(item[0]) + oneLine(item[0])
		if len(key) > longestKey {
			key = "? " + key + newline
		}
		out = emitValue(append(out, key+":"...), item[1], newline+"  ", newline+"  ")
	}
	return out
}

func emitValue(out []byte, node *yaml.Node, lead, newline string) []byte {
	tag := tagOf(node)
	switch {
	case len(node.Content) > 0 && tag != "":
		return emitItems(append(out, " "+node.Tag...), node, newline, newline)
	case len(node.Content) > 0:
		return emitItems(out, node, lead, newline)
	case node.Kind == yaml.MappingNode:
		return append(out, " "+tag+"{}"...)
	case node.Kind == yaml.SequenceNode:
		return append(out, " "+tag+"[]"...)
	case !fitsBlock(node.Value):
		return append(out, " "+tag+oneLine(node)...)
	}
	body, ended := strings.CutSuffix(node.Value, "\n")
	if out = append(out, " "+tag+"|"...); !ended {
		out = append(out, '-')
	}
	for line := range strings.SplitSeq(body, "\n") {
		if line == "" {
			out = append(out, '\n')
		} else {
			out = append(append(out, newline...), line...)
		}
	}
	return out
}

func tagOf(node *yaml.Node) string {
	if node.Style&yaml.TaggedStyle == 0 {
		return ""
	}
	return node.Tag + " "
}

func oneLine(node *yaml.Node) string {
	switch {
	case node.Style == 0 && node.Value == "":
		return "null"
	case node.Style&^yaml.TaggedStyle == 0 && mayStayBare(node.Value):
		return node.Value
	}
	return strconv.QuoteToASCII(node.Value) // whose escapes are YAML's, whatever Go's Unicode tables say
}

// mayStayBare is false of what was bare only inside brackets or over several lines, all of which is text.
func mayStayBare(text string) bool {
	padded := text + " "
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || needsEscape(r) }) &&
		!strings.Contains(padded, ": ") && !slices.ContainsFunc([]string{"- ", "? ", "---", "..."},
		func(start string) bool { return strings.HasPrefix(padded, start) })
}

func fitsBlock(text string) bool {
	return strings.Contains(text, "\n") && text[0] > ' ' && !strings.HasSuffix(text, "\n\n") &&
		!strings.ContainsFunc(text, needsEscape)
}

// needsEscape is true of what YAML 1.1 refuses, or takes for another line break.
func needsEscape(r rune) bool {
	return (r < ' ' && r != '\n' && r != '\t') || (0x7f <= r && r <= 0x9f) ||
		strings.ContainsRune("\u2028\u2029\ufeff\ufffe\uffff", r)
}

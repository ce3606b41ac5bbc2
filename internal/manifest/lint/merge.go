package lint

import (
	"slices"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

// linesPerPart lets a line's number also say which of the merged parts it is in.
const linesPerPart = 1 << 21

// merge lays one cloud-config's value over an earlier one's, and changes neither. Maps merge by key, lists are
// joined, and otherwise the later wins. replaced learns of each later value that takes the place of another kind.
func merge(earlier, later *yaml.Node, replaced func(later *yaml.Node)) *yaml.Node {
	if earlier == nil || typeOf(earlier) == null {
		return later
	}
	if earlier.Kind != later.Kind {
		replaced(later)
	}
	if earlier.Kind != later.Kind || later.Kind == yaml.ScalarNode || earlier.Tag != later.Tag {
		return later
	}
	merged := *later
	if merged.Content = slices.Concat(earlier.Content, later.Content); later.Kind == yaml.SequenceNode {
		return &merged
	}
	pairs, places := lastOfEach(earlier)
	added, _ := lastOfEach(later)
	for _, pair := range added {
		switch i, known := places[keyOf(pair[0])]; {
		case !known:
			pairs = append(pairs, pair)
		case typeOf(pair[1]) != null:
			pairs[i] = []*yaml.Node{pair[0], merge(pairs[i][1], pair[1], replaced)}
		case pair[1].Value != "": // null unsets, but a key that a template left empty does not
			pairs[i] = nil
		}
	}
	merged.Content = slices.Concat(pairs...)
	return &merged
}

// mapKey tells 1 from "1", as the guest does.
type mapKey struct {
	is   valueType
	text string
}

func keyOf(node *yaml.Node) mapKey { return mapKey{typeOf(node), node.Value} }

// lastOfEach returns a map's pairs as the guest keeps them, and where each key is among them.
func lastOfEach(node *yaml.Node) (pairs [][]*yaml.Node, places map[mapKey]int) {
	places = map[mapKey]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		if i, known := places[keyOf(pair[0])]; known {
			pairs[i] = pair
		} else {
			places[keyOf(pair[0])], pairs = len(pairs), append(pairs, pair)
		}
	}
	return pairs, places
}

func isMergeRule(key *yaml.Node) bool { return key.Value == "merge_how" || key.Value == "merge_type" }

// withoutMergeRules drops what would change how cloud-init joins the result with the other MIME parts.
func withoutMergeRules(root *yaml.Node) *yaml.Node {
	pairs := slices.Collect(slices.Chunk(root.Content, 2))
	plain := *root
	plain.Content = slices.Concat(
		slices.DeleteFunc(pairs, func(pair []*yaml.Node) bool { return isMergeRule(pair[0]) })...)
	return &plain
}

// mergedConfig checks each part's syntax by itself, and the settings as they are together.
func (c *checker) mergedConfig(parts []File) {
	var merged *yaml.Node
	written := slices.DeleteFunc(slices.Clone(parts), func(part File) bool { return part.Generated })
	for i, part := range parts {
		c.frame.offset, c.template = i*linesPerPart, part.Template || part.Generated
		c.templateFields(part.Content)
		root := c.load(part.Content)
		if c.frame.offset = 0; root == nil {
			continue
		}
		moveDown(root, i*linesPerPart, map[*yaml.Node]bool{})
		if rule := slices.IndexFunc(root.Content, isMergeRule); rule%2 == 0 && len(written) > 1 {
			c.warn(at(root.Content[rule]), "this has no effect, since seedd merges the parts and always joins lists",
				"remove it")
		}
		merged = merge(merged, withoutMergeRules(root), func(later *yaml.Node) {
			c.warn(at(later), "an earlier part gives this key a value of another kind, which this one replaces",
				"write both as lists, or both as maps")
		})
	}
	if merged != nil {
		c.settings(merged)
	}
}

func moveDown(node *yaml.Node, lines int, moved map[*yaml.Node]bool) {
	if !moved[node] {
		node.Line, moved[node] = node.Line+lines, true
		for _, below := range node.Content {
			moveDown(below, lines, moved)
		}
	}
}

// locateInParts is Locate for a merged file.
func (f File) locateInParts(finding diag.Finding) diag.Finding {
	part := f.parts[finding.Line/linesPerPart]
	finding.Line %= linesPerPart
	return part.Locate(finding)
}

package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

// rule checks one value. name is what a finding calls it, and never comes from the file.
type rule func(c *checker, name string, node *yaml.Node)

// rules holds the rule for each kind of document.
type rules struct {
	cloudConfig, metaData, networkV1, networkV2 rule
	modules                                     keys // the top-level keys of a cloud-config
}

// allRules is built once, because that takes longer than checking a small stack.
var allRules = sync.OnceValue(func() *rules {
	cloudConfig, modules := cloudConfigRule()
	return &rules{cloudConfig, metaDataRule(), networkV1Rule(), networkV2Rule(), modules}
})

const moduleFails = "the guest fails on it"

// want reports whether node has one of the types, and fails it if not.
func (c *checker) want(types valueType, name string, node *yaml.Node, consequence string) bool {
	return c.expect(diag.Error, types, name, node, consequence)
}

func (c *checker) expect(severity diag.Severity, types valueType, name string, node *yaml.Node,
	consequence string) bool {
	got := typeOf(node)
	if got&types != 0 {
		return got != anyType
	}
	c.judged[node] = true
	reader, hint := "", "write it as "+types.String()
	switch {
	case types&str != 0 && got&scalar != 0:
		reader, hint = "YAML 1.1 ", "quote it"
	case types&str != 0 && got == mapping:
		hint = `quote it if it contains ": " or starts with {, or write it as a block after |`
	case types&list != 0:
		hint = `start each item on a line of its own with "- "`
	case types&mapping != 0:
		hint = `write "key: value" lines, with a space after each colon`
	}
	if reader == "" {
		reader = "YAML "
	}
	c.add(severity, at(node),
		fmt.Sprintf("%s must be %s, but %sreads this as %s, so %s", name, types, reader, got, consequence), hint)
	return false
}

// apply runs a rule on a value that is there. The guest takes an empty value as "not set".
func (c *checker) apply(r rule, name string, node *yaml.Node) {
	if r != nil && typeOf(node)&null == 0 {
		r(c, name, node)
	}
}

// present is apply for a value that should not be left out, which is how wrong indentation often shows.
func (c *checker) present(r rule, name string, node *yaml.Node) {
	const mayBeEmpty = "|ntp|wireguard|sudo|alpine_repo|an entry of runcmd|an entry of mount_default_fields|"
	const fix = "give it one, indented below it if it is a list or a map, or remove it"
	switch {
	case r == nil || typeOf(node) != null:
		c.apply(r, name, node)
	case c.empty == diag.Error && name != "config":
		c.refused(node, name+" has no value", fix)
	case c.empty == diag.Warning && !strings.Contains(mayBeEmpty, "|"+name+"|") && !strings.HasSuffix(name, "_proxy"):
		c.warn(at(node), name+" has no value, so "+mayIgnore, fix)
	}
}

// must fails a value of any other type.
func must(types valueType) rule {
	return func(c *checker, name string, node *yaml.Node) { c.want(types, name, node, moduleFails) }
}

// should warns of a value of any other type, where the guest may be lenient.
func should(types valueType) rule {
	return func(c *checker, name string, node *yaml.Node) {
		c.expect(diag.Warning, types, name, node, mayIgnore)
	}
}

// asWritten is for a value that the guest turns into text, whatever its type.
func asWritten(severity diag.Severity) rule {
	return func(c *checker, name string, node *yaml.Node) {
		if typeOf(node)&scalar == 0 {
			c.expect(severity, str, name, node, "the guest does not get it as written")
		} else if c.judged[node] = true; !survivesAsText(node) {
			c.add(severity, at(node), fmt.Sprintf("YAML 1.1 reads %s as %s, so the guest does not get it as written",
				name, typeOf(node)), "quote it")
		}
	}
}

// flag is for a switch that cloud-init also understands as text.
func flag(c *checker, name string, node *yaml.Node) {
	if !slices.Contains([]string{"true", "false", "yes", "no", "on", "off", "1", "0"}, strings.ToLower(node.Value)) {
		c.expect(diag.Warning, boolean, name, node, "the guest may take it for false")
	}
}

// strictFlag is for a switch where any text at all counts as true.
func strictFlag(c *checker, name string, node *yaml.Node) {
	if !slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(node.Value)) &&
		(node.Value != "0" || typeOf(node) != integer) {
		c.expect(diag.Warning, boolean, name, node, "the guest may take it for true")
	}
}

func oneOf(severity diag.Severity, words string) rule {
	known := strings.Fields(words)
	return func(c *checker, name string, node *yaml.Node) {
		if !slices.Contains(known, node.Value) {
			c.judged[node] = true
			c.add(severity, at(node), "the guest knows no such "+name+", and does not do what is meant",
				"use one of "+strings.Join(known, ", "))
		}
	}
}

func listOf(item rule) rule {
	return func(c *checker, name string, node *yaml.Node) {
		if c.want(list, name, node, moduleFails) {
			for _, entry := range node.Content {
				c.present(item, entryOf(name), entry)
			}
		}
	}
}

func entryOf(name string) string { return "an entry of " + strings.TrimPrefix(name, "an entry of ") }

// byShape picks a rule by whether the value is a scalar, a list or a map. A nil rule accepts anything.
func byShape(forScalar, forList, forMap rule) rule {
	return func(c *checker, name string, node *yaml.Node) {
		switch node.Kind {
		case yaml.SequenceNode:
			c.apply(forList, name, node)
		case yaml.MappingNode:
			c.apply(forMap, name, node)
		default:
			c.apply(forScalar, name, node)
		}
	}
}

func oneOrMany(item rule) rule { return byShape(item, listOf(item), item) }

func all(rules ...rule) rule {
	return func(c *checker, name string, node *yaml.Node) {
		for _, r := range rules {
			r(c, name, node)
		}
	}
}

// needs fails a map that lacks one of the keys.
func needs(keys ...string) rule {
	return func(c *checker, name string, node *yaml.Node) {
		for _, key := range keys {
			if node.Kind == yaml.MappingNode && typeOf(child(node, key)) == null {
				c.fail(at(node), fmt.Sprintf("%s has no %s, so the guest cannot use it", name, key),
					"add "+key+", lined up with the other keys")
			}
		}
	}
}

// keys gives the rule for each of a map's keys. One entry may name several keys, with spaces between them.
type keys map[string]rule

// unknownKeys says what to make of a key that is not in the table.
type unknownKeys int

const (
	warnOfUnknown unknownKeys = iota // the guest passes over them
	failTypos                        // netplan refuses the whole file
	warnOfTypos                      // any key is allowed
)

func (table keys) byKey() keys {
	byKey := keys{}
	for names, r := range table {
		for name := range strings.FieldsSeq(names) {
			byKey[name] = r
		}
	}
	return byKey
}

func mapOf(policy unknownKeys, table keys) rule {
	byKey := table.byKey()
	known := slices.Sorted(maps.Keys(byKey))
	return func(c *checker, name string, node *yaml.Node) {
		if !c.want(mapping, name, node, moduleFails) {
			return
		}
		// The guest keeps the last of two equal keys.
		last := map[string]*yaml.Node{}
		for pair := range slices.Chunk(node.Content, 2) {
			if _, ok := byKey[pair[0].Value]; ok {
				last[pair[0].Value] = pair[1]
			}
		}
		for pair := range slices.Chunk(node.Content, 2) {
			key, value := pair[0], pair[1]
			if r, ok := byKey[key.Value]; ok && last[key.Value] == value {
				c.present(r, key.Value, value)
			} else if !ok && typeOf(key) != anyType && (policy == failTypos || find(value, hasAnchor) == nil) {
				c.unknownKey(policy, name, key, value, known)
			}
		}
	}
}

// hasAnchor tells a key that is only there to hold anchors.
func hasAnchor(node *yaml.Node) bool { return node.Anchor != "" }

func (c *checker) unknownKey(policy unknownKeys, name string, key, value *yaml.Node, known []string) {
	const suggestionWork = 30 * nodeWork
	if (c.warnings > maxFindings && (policy != failTypos || c.errors > maxFindings)) || !c.spend(suggestionWork) {
		return
	}
	message := fmt.Sprintf("%s is unknown in %s, so the guest ignores it", keyName(key.Value), name)
	if policy == failTypos {
		message = fmt.Sprintf("%s is unknown in %s, so the guest ignores it or, with netplan, gets no network",
			keyName(key.Value), name)
	}
	_, isModule := c.rules.modules[key.Value]
	switch meant := diag.Closest(key.Value, known); {
	case isModule && policy == warnOfUnknown && c.kind != NetworkConfig:
		hint := "it is a top-level key, so it is indented too far"
		if meant != "" {
			hint = fmt.Sprintf("did you mean %q? If not, %s", meant, hint)
		}
		c.warn(at(key), message, hint)
	case meant != "" && policy == failTypos:
		c.fail(at(key), message, fmt.Sprintf("did you mean %q?", meant))
	case policy == failTypos && isMisplacedInV2(key, value):
		c.fail(
			at(key),
			message,
			"check its indentation; version 2 has addresses with /24, gateway4, routes and nameservers",
		)
	case meant != "":
		c.warn(at(key), message, fmt.Sprintf("did you mean %q?", meant))
	case policy != warnOfTypos:
		c.warn(at(key), message, "check its spelling and its indentation")
	}
}

// belongsIn is for a key that works in another file.
func belongsIn(kind Kind) rule {
	return func(c *checker, name string, node *yaml.Node) {
		c.warn(at(node), fmt.Sprintf("cloud-init does not read %s from %s", name, c.kind), "move it to "+string(kind))
	}
}

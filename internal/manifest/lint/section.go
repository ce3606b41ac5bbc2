package lint

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

// The rules in this file only warn: they are for what cloud-init's schema rejects, and a guest may yet put up with.

const mayIgnore = "the guest is likely to ignore it or fail on it"

// section is a map with these keys and no others.
func section(table keys, required ...string) rule {
	return byShape(anyMap, anyMap, all(wants(required...), mapOf(warnOfUnknown, table)))
}

// openSection also takes other keys, whose values must suit others.
func openSection(table keys, others rule) rule {
	known := table.byKey()
	return byShape(anyMap, anyMap, all(mapOf(warnOfTypos, table), func(c *checker, name string, node *yaml.Node) {
		for pair := range slices.Chunk(node.Content, 2) {
			if _, ok := known[pair[0].Value]; !ok {
				c.present(others, "a value in "+name, pair[1])
			}
		}
	}))
}

// named is a map whose keys the user chooses.
func named(item rule) rule {
	return byShape(anyMap, anyMap, func(c *checker, name string, node *yaml.Node) {
		for pair := range slices.Chunk(node.Content, 2) {
			if typeOf(pair[1]) != null || !strings.HasSuffix(name, "groups") {
				c.present(item, entryOf(name), pair[1])
			}
		}
	})
}

func each(item rule) rule { return byShape(should(list), listOf(item), should(list)) }

func choice(words string) rule { return oneOf(diag.Warning, words) }

func orToggle(other rule) rule { return unless(boolean, other) }

func orWhole(other rule) rule { return unless(integer, other) }

func unless(fine valueType, other rule) rule {
	return func(c *checker, name string, node *yaml.Node) {
		if typeOf(node) != fine {
			other(c, name, node)
		}
	}
}

func matches(expr, what, hint string) rule {
	valid := pattern(expr)
	return func(c *checker, name string, node *yaml.Node) {
		if c.expect(diag.Warning, str, name, node, mayIgnore) && !valid().MatchString(node.Value) {
			c.warn(at(node), name+" is not "+what+", so "+mayIgnore, hint)
		}
	}
}

// sized bounds the length of a list.
func sized(least, most int) rule {
	return func(c *checker, name string, node *yaml.Node) {
		if n := len(node.Content); node.Kind == yaml.SequenceNode && (n < least || n > most) {
			c.warn(at(node), fmt.Sprintf("%s has %d items, so %s", name, n, mayIgnore),
				fmt.Sprintf("give it %d, and check the commas", min(max(n, least), most)))
		}
	}
}

func wants(keys ...string) rule {
	var rules []rule
	for _, key := range keys {
		rules = append(rules, wantsOneOf(key))
	}
	return all(rules...)
}

func wantsOneOf(keys ...string) rule {
	return func(c *checker, name string, node *yaml.Node) {
		has := func(key string) bool { return child(node, key) != nil }
		if node.Kind == yaml.MappingNode && !slices.ContainsFunc(keys, has) {
			c.warn(at(node), fmt.Sprintf("%s has no %s, so %s", name, keys[0], mayIgnore),
				"add "+strings.Join(keys, " or ")+", lined up with the other keys")
		}
	}
}

// eitherSpelling lets each key have hyphens for its underscores.
func eitherSpelling(table keys) keys {
	both := keys{}
	for names, r := range table {
		both[names+" "+strings.ReplaceAll(names, "_", "-")] = r
	}
	return both
}

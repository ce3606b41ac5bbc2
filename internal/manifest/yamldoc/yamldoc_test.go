package yamldoc_test

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/yamldoc"
)

func flatten(node *yaml.Node) string {
	if node == nil {
		return "nothing"
	}
	if node.Kind == yaml.ScalarNode {
		return node.Value
	}
	var parts []string
	for _, child := range node.Content {
		parts = append(parts, flatten(child))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func TestParseResolvesAliasesAndMerges(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "nothing",
		"# a comment\n":                       "nothing",
		"---\na: 007\n---\n":                  "(a 007)",
		"a: &x [1]\nb: *x":                    "(a (1) b (1))",
		"- &x {a: 1, b: 2}\n- {<<: *x, a: 3}": "((a 1 b 2) (a 3 b 2))",
		"- &x {a: 1}\n- &y {a: 2, b: 2}\n- <<: [*x, *y]": "((a 1) (a 2 b 2) (a 1 b 2))",
		`"<<": text`: "(<< text)",
		"{\n\t\"a\": \"\\ud83d\\ude00 \\\\ud83d \\/\"\n}": `(a 😀 \ud83d /)`,
		"a: 10\u00a0km\nb: |\n  \u00a0x":                  "(a 10\u00a0km b \u00a0x)",
	} {
		root, faults := yamldoc.Parse("f", []byte(text))
		if got := flatten(root); got != want || faults != nil {
			t.Errorf("Parse(%q) = %s, %v; want %s", text, got, faults, want)
		}
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("a%d: &a%d [*a%d, *a%[3]d]\n", i, i, i-1)
	}
	return text
}

func aliasTower() string {
	text := "a0: &a0 x\n"
	for i := 1; i < 80; i++ {
		text += fmt.Sprintf("a%d: &a%d [*a%d]\n", i, i, i-1)
	}
	return text
}

func TestFaultsNameTheCauseAndQuoteNothing(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{"a:\n\tb: hunter2", "f:2:1: error: a tab"},
		{"a:\n  b: 1\n\tc: hunter2", "f:3:1: error: a tab"},
		{"a:\n\u00a0\u00a0b: hunter2", "f:2:1: error: a no-break space"},
		{"a:\u00a0hunter2", "f:1:1: error: a no-break space"},
		{"a:\u00a0hunter2\nb: 1", "f:1:1: error: a no-break space"},
		{"a:\n  -\u00a0hunter2", "f:2:3: error: a no-break space"},
		{"```yaml\na: hunter2\n```", "f:1:1: error: a Markdown code fence"},
		{"// hunter2\n{\n  \"a\": 1\n}", "f:1:1: error: neither JSON nor YAML has comments"},
		{"a: *hunter2", "f:1:4: error: this alias names no anchor"},
		{"a: \"hunter2\nb: 1\n", "f:1:4: error: YAML syntax: this quote is never closed"},
		{"a: hunter2: x", "f:1:11: error: YAML syntax: a colon"},
		{"a: 1\nb: hunter2\xe9", "f:2:11: error: this byte is not UTF-8"},
		{"a: \x1b", "f:1:4: error: YAML does not allow the control character U+001B"},
		{"a: 1\n---\nb: hunter2", "f:3:1: error: a second YAML document"},
		{"a: &x [*x]", "f:1:8: error: this alias stands inside"},
		{"a: {<<: hunter2}", "f:1:4: error: the merge key"},
		{strings.Repeat("[", 100), "nested more than 64 levels"},
		{aliasTower(), "nested more than 64 levels"},
		{aliasBomb(), "aliases expand"},
		{"[" + strings.Repeat("a,", 300_000) + "]", "too large"},
		{"[" + strings.Repeat("'' ", 300_000) + "]", "too large"},
		{strings.Repeat("%TAG !a! b\n", 2000), "too large"},
		{strings.Repeat("---\n", 2000), "more than 1000 documents"},
	} {
		root, faults := yamldoc.Parse("f", []byte(test.text))
		if got := faults.Error(); root != nil || !strings.Contains(got, test.want) || strings.Contains(got, "hunter2") {
			t.Errorf("Parse(%.40q) gave %q, want %q", test.text, got, test.want)
		}
	}
}

func TestDuplicatesIgnoresMergedKeys(t *testing.T) {
	root, _ := yamldoc.Parse("f", []byte("a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n  k: 3\n"))
	found := yamldoc.Duplicates(root)
	if len(found) != 1 || found[0].First.Line != 4 || found[0].Again.Line != 5 {
		t.Errorf("got %+v, want lines 4 and 5", found)
	}
}

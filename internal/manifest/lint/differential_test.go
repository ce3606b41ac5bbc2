package lint_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"seedd/internal/dev/cloudinittest"
	"seedd/internal/dev/testenv"
	"seedd/internal/manifest/lint"
	"seedd/internal/report/diag"
)

func cleanFiles(t *testing.T, kind lint.Kind) []string {
	t.Helper()
	all, err := os.ReadFile("testdata/clean." + string(kind))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(all), "\n---\n")
}

func mistakeSeed(t *testing.T) uint64 {
	t.Helper()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SEEDD_TEST_SEED"), "1"), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return seed
}

// networkRejections says for each config what netplan or the first failing renderer objects to.
func networkRejections(tb testing.TB, configs []string) []string {
	tb.Helper()
	rejections := make([]string, len(configs))
	for i, results := range cloudinittest.Networks(tb, configs) {
		for _, renderer := range []string{"netplan", "eni", "networkd", "sysconfig", "network-manager"} {
			if problem := results[renderer].Error; problem != "" {
				rejections[i] = cmp.Or(rejections[i], renderer+": "+problem)
			}
		}
	}
	return rejections
}

// unnoticed are the errors for what breaks a guest although the judges let it pass: the schema does not look at it, or
// the renderers drop it or write it out unread.
var unnoticed = regexp.MustCompile(`the name of one package|is not under network|is not an IP address|is not a netmask`)

// compare demands that seedd has a finding for nearly all that the judge rejects, and an error for nothing else.
func compare(t *testing.T, kind lint.Kind, clean []string, count int, judge func(testing.TB, []string) []string) {
	t.Helper()
	files := slices.Concat(clean, mistakes(mistakeSeed(t), count, clean))
	var rejected, found int
	for i, rejection := range judge(t, files) {
		text := files[i]
		if kind == lint.UserData {
			text = header + text
		}
		findings := slices.DeleteFunc(check(t, kind, text), func(f diag.Finding) bool {
			return strings.HasPrefix(f.Message, "no NIC of") // the VM lists none
		})
		switch {
		case i < len(clean):
			if rejection != "" || len(findings) > 0 {
				t.Errorf("this file is not clean: %s\n%v\n%s", rejection, findings, text)
			}
		case rejection == "":
			for _, finding := range findings {
				if finding.Severity == diag.Error && !unnoticed.MatchString(finding.Message) {
					t.Errorf("refused, though it is accepted: %v\n%s", finding, text)
				}
			}
		case len(findings) > 0:
			rejected, found = rejected+1, found+1
		default:
			rejected++
			t.Logf("missed: %s", rejection)
		}
	}
	t.Logf("of %d mistakes, %d are rejected, and seedd finds %d", len(files)-len(clean), rejected, found)
	if rejected < count/2 || found*100 < rejected*98 {
		t.Error("that is too few")
	}
}

func TestMistakesInUserDataAreFoundAsBySchema(t *testing.T) {
	t.Parallel()
	compare(t, lint.UserData, cleanFiles(t, lint.UserData), 3000, cloudinittest.SchemaErrors)
}

func TestMistakesInNetworkConfigAreFoundAsByNetplanAndTheRenderers(t *testing.T) {
	t.Parallel()
	compare(t, lint.NetworkConfig, cleanFiles(t, lint.NetworkConfig), 1500, networkRejections)
}

// These files were not written with the linter in mind.
func TestMistakesInCloudInitsOwnExamplesAreFound(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(testenv.Shared(t, "corpus", "cloud-config", "*"))
	var examples, clean []string
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		examples = append(examples, regexp.MustCompile(`(?m)^\s*(#.*)?\n`).ReplaceAllString(string(content), ""))
	}
	for i, rejection := range cloudinittest.SchemaErrors(t, examples) {
		if rejection == "" && examples[i] != "" && len(check(t, lint.UserData, header+examples[i])) == 0 {
			clean = append(clean, examples[i])
		}
	}
	compare(t, lint.UserData, clean, 1000, cloudinittest.SchemaErrors)
}

func TestJinjaIsRefusedOnlyWhereJinjaRefusesIt(t *testing.T) {
	t.Parallel()
	const script = `
import jinja2, json, sys
def parses(text):
    try:
        return bool(jinja2.Environment(extensions=["jinja2.ext.do"]).parse(text))
    except jinja2.TemplateSyntaxError:
        return False
json.dump([parses(text) for text in json.load(sys.stdin)], sys.stdout)
`
	pieces := []string{
		"",
		"{% if a %}",
		"{%- endif -%}",
		"{% elif b %}",
		"{% else %}",
		"{% for x in y %}",
		"{% endfor %}",
		"{% raw %}",
		"{% endraw %}",
		"{% set a = '%}' %}",
		"{% set a %}",
		"{% endset %}",
		"{{ {'a': {'b': '}}'}} }}",
		"{{ a }",
		"${#a[@]}",
		"{# {% if #}",
		"{% fi %}",
	}
	var texts []string
	for _, a := range pieces {
		for _, b := range pieces {
			for _, c := range pieces {
				texts = append(texts, "#!/bin/sh\n"+a+"\n"+b+"\n"+c+"\n")
			}
		}
	}
	var parses []bool
	cloudinittest.Python(t, script, texts, &parses)
	for i, text := range texts {
		if findings := check(t, lint.UserData, "## template: jinja\n"+text); (findings.Err() == nil) != parses[i] {
			t.Errorf("%q: Jinja parses it: %v, but seedd says: %v", text, parses[i], findings)
		}
	}
}

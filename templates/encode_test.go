package templates_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/dev/testenv"
	"seedd/templates"
)

// PyYAML is cloud-init's parser, and reads YAML 1.1.
func TestQuotedValuesStayTextForPyYAML(t *testing.T) {
	python := testenv.Program(t, "python3")
	if exec.CommandContext(t.Context(), python, "-c", "import yaml").Run() != nil {
		testenv.Missing(t, "PyYAML is not installed")
	}
	values := []any{
		"52:54:00:12:34:56", "22:22", "yes", "off", "007", "1e3", "22.10", "0o644", "2024-01-01", "=", "~", "<<", "",
		" a ",
		"a: b # c", "- x", "*a", "!t", `"\`, "'", "x\nruncmd: [reboot]\n", "\r\n\t\x00\x1b\x7f",
		"\u0085\u00a0\u2028\ufeff", "a\u0092b \u0085 \uffff", "é😀",
	}
	keys := map[string]any{}
	for _, value := range values {
		keys[value.(string)] = []any{value, map[string]any{}}
	}
	text, err := render(t.Context(), `quoted:{{ range .Vars.values }}
- {{ quote . }}{{ end }}
json: {{ toJson .Vars.keys }}
whole:{{ toYaml .Vars.keys | nindent 2 }}`, templates.Data{Vars: map[string]any{"values": values, "keys": keys}})
	if err != nil {
		t.Fatal(err)
	}
	read := exec.CommandContext(t.Context(), python, "-c",
		"import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)")
	read.Stdin = strings.NewReader(text)
	out, err := read.Output()
	var got map[string]any
	if err != nil || json.Unmarshal(out, &got) != nil {
		t.Fatalf("PyYAML cannot read it: %v\n%s", err, text)
	}
	if diff := cmp.Diff(map[string]any{"quoted": values, "json": keys, "whole": keys}, got); diff != "" {
		t.Error(diff)
	}
}

package templates_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"seedd/templates"
)

const secret = "hunter2"

func sample() templates.Data {
	return templates.Data{
		Name: "web-2", Index: 2, Count: 3, Stack: "shop",
		Vars: map[string]any{
			"token": secret, "port": "8080", "debug": false, "empty": "", "my-key": "x", "text": "a\nb",
			"list": []any{"a", "1.10"},
			"tree": map[string]any{"on": true, "l": []any{map[string]any{"k": secret, "e": []any{}}}},
		},
		NICs: []templates.NIC{{MAC: "52:54:00:12:34:56", Addresses: []string{"192.0.2.22/24"}}},
		Groups: map[string]templates.Group{"db": {Names: []string{"db-1", "db-2"},
			Addresses: []string{"192.0.2.10", "192.0.2.11"}}},
	}
}

func render(ctx context.Context, text string, data templates.Data) (string, error) {
	template, err := templates.NewRenderer().Parse([]byte(text))
	if err != nil {
		return "", err
	}
	out, err := template.Render(ctx, data)
	return string(out), err
}

func TestOnlyMarkedFilesAreTemplates(t *testing.T) {
	for _, test := range []struct {
		name, text string
		want       bool
	}{
		{"a.yaml.tmpl", "", true},
		{"A.TMPL", "", true},
		{"a.yaml", "## template: go\nx", true},
		{"a.yaml", "## template: go \r\nx", true},
		{"a.tmpl.yaml", "{{ .Name }}", false},
		{"a.yaml", "## template: jinja\n{{ v1.x }}", false},
		{"a.yaml", "## template: golang\n", false},
		{"a.yaml", "#cloud-config\n## template: go\n", false},
	} {
		if got := templates.IsTemplate(test.name, []byte(test.text)); got != test.want {
			t.Errorf("IsTemplate(%q, %q) = %v", test.name, test.text, got)
		}
	}
}

func TestTemplatesRender(t *testing.T) {
	for _, test := range [][2]string{
		{"## template: go\n{{ .Name }} {{ .Index }}/{{ .Count }} {{ .Stack }}", "web-2 2/3 shop"},
		{`{{ "{{" }} v1.x }}`, "{{ v1.x }}"},
		{`{{ (index .NICs 0).Address }} {{ index .Groups.db.Addresses 1 }} {{ index .Vars "my-key" }}`,
			"192.0.2.22 192.0.2.11 x"},
		{`{{ range $i, $n := .Groups.db.Names }}{{ if $i }}{{ break }}{{ end }}{{ $n }}{{ end }}{{ range 2 }}{{ . ` +
			`}}{{ end }}`, "db-101"},
		{`{{ define "t" }}<{{ . }}>{{ end }}{{ range 40 }}{{ if eq . 39 }}{{ template "t" . }}{{ end }}{{ end }}`,
			"<39>"},
		{`{{ quote .Vars.port }} {{ quote .Index }} {{ quote .Vars.text }} {{ quote "é" }}`,
			`"8080" "2" "a\nb" "\u00e9"`},
		{`{{ toYaml .Vars.tree }}`, "\"l\":\n  - \"e\": []\n    \"k\": \"hunter2\"\n\"on\": true"},
		{`{{ toJson (dict "a" .Vars.list "b" (list 1 "<"))}}`, `{"a":["a","1.10"],"b":[1,"<"]}`},
		{`{{ toJson .Groups.db }}`, `{"Addresses":["192.0.2.10","192.0.2.11"],"Names":["db-1","db-2"]}`},
		{`{{ indent 2 .Vars.text }}|{{ .Vars.text | nindent 1 }}`, "  a\n  b|\n a\n b"},
		{`{{ .Vars.no | default "a" }}{{ default "b" .Vars.no.deeper }}{{ $.Vars.empty | default "c" }}`, "abc"},
		{`{{ index .Vars "n-o" | default "d" }}{{ default "e" (index .NICs 5) }}{{ .Vars.debug | default true }}`,
			"defalse"},
		{`{{ .Vars.a | default (.Vars.b | default "z") }} {{ with index .NICs 0 }}{{ .Address | default "-" ` +
			`}}{{ end }}`, "z 192.0.2.22"},
		{`{{ required "need it" .Vars.port }} {{ hasKey .Vars "port" }} {{ hasKey .Vars "no" }}`, "8080 true false"},
		{`{{ join "," .Vars.list }} {{ .Groups.db.Names | join "+" }} {{ index (split ":" "a:b") 1 }}`,
			"a,1.10 db-1+db-2 b"},
		{`{{ base64 "hi" }} {{ base64Decode "aGk=" }} {{ slice (sha256 "abc") 0 8 }}`, "aGk= hi ba7816bf"},
		{`{{ upper "a" }}{{ lower "B" }}{{ trim " c " }}{{ replace "-" "_" .Name }} {{ contains "eb" .Name }}`,
			"Abcweb_2 true"},
		{`{{ add .Vars.port .Index }} {{ sub 5 1 }} {{ mul 2 3 }} {{ div 7 2 }} {{ mod 7 2 }}`, "8082 4 6 3 1"},
		{`{{ eq .Vars.port 8080 }} {{ eq .Index 1 2 }} {{ lt "9" .Vars.port }} {{ ge "a" "b" }} {{ bool "Yes" }}`,
			"true true true false true"},
		{`{{ if .Vars.debug }}on{{ else }}off{{ end }} {{ printf "%03d-%s" .Index .Name }}`, "off 002-web-2"},
		{`{{ $a := "192.0.2.22/24" }}{{ ip $a }} {{ prefixLength $a }} {{ netmask $a }} {{ network $a }}`,
			"192.0.2.22 24 255.255.255.0 192.0.2.0/24"},
		{`{{ ipAdd 10 "192.0.2.250" }} {{ ipAdd -1 "2001:db8::1:0/64" }} {{ cidrHost 5 "192.0.2.77/24" }}`,
			"192.0.3.4 2001:db8::ffff/64 192.0.2.5"},
	} {
		if got, err := render(t.Context(), test[0], sample()); got != test[1] || err != nil {
			t.Errorf("%s\n got %q, %v\nwant %q", test[0], got, err, test[1])
		}
	}
}

func TestFaultsHaveALineAndHoldNoValue(t *testing.T) {
	for _, test := range [][2]string{
		{"## template: go\n\n{{ .Vars.tokn }}", `line 3: the template reads "tokn", which is not set`},
		{"\n{{ v1.hostname }}", `line 2: the template calls "v1", which is not a function`},
		{"{{ .Node }}", `the field "Node"`},
		{`{{ .Label | default "x" }}`, "a field that does not exist"},
		{"{{ .Vars.my-key }}", "cannot hold a hyphen"},
		{"{{ index .Vars .Vars.token }}", "no entry"},
		{"{{ index .NICs 1 }}", "outside a list of 1"},
		{"{{ .Vars.tree }}", "a map where text is needed"},
		{"{{ eq .Vars.tree .Vars.tree }}", "a map where text is needed"},
		{"{{ range .Vars.token }}{{ end }}", "range needs a list"},
		{`{{ required "the join token" .Vars.join }}`, `missing: "the join token"`},
		{"{{ add .Vars.token 1 }}", "whole number"},
		{"{{ ip .Vars.token }}", "an IP address"},
		{`{{ ipAdd 300 "192.0.2.1/24" }}`, "outside its subnet"},
		{`{{ printf "%d" .Vars.token }}`, "does not fit"},
		{`{{ base64Decode "/w==" | quote }}`, "binary data"},
		{"{{ div 1 0 }}", "divides by zero"},
		{`{{ "hunter2" 1 }}`, "non-function"},
		{`{{ if "hunter2" }}`, "unexpected EOF"},
		{`{{ .Name "hunter2" }}`, "line 1: template: Name has arguments"},
		{`{{ end "hunter2" }}`, "unexpected"},
		{`{{ 1hunter2 }}`, "bad number"},
		{`{{ template }}`, `needs a name in double quotes, as in {{ template "name" . }}`},
		{`{{ template hunter2 }}`, "needs a name"},
		{`{{ template "hunter2" }}`, "no define gives"},
		{`{{ define "hunter2" }}a{{ end }}{{ define "hunter2" }}b{{ end }}`, "multiple definition"},
		{`pass: a{{hunter2}}b`, "not a function"},
		{`{{ .hunter2 }}`, "reads a field, which does not exist"},
		{`{{ $hunter2 }}`, "a $variable is used that was not declared"},
		{`{{ 'hunter2' }}`, "malformed character constant"},
		{`{{ end hunter2 }}`, "unexpected word or sign in end"},
		{`{{ "hunter2".x }}`, "unexpected dot"},
		{`{{ "hunter2 }}`, "unterminated quoted string"},
		{`{{ .Vars.token 1 }}`, "not a function"},
		{`{{ quote }}`, "wrong number of args for quote: want 1 got 0"},
		{`{{ _leave }}`, "not a function"},
		{`{{ env "HOME" }}`, "not a function"},
	} {
		_, err := render(t.Context(), test[0], sample())
		fault, ok := errors.AsType[*templates.Error](err)
		if !ok || fault.Line == 0 || !strings.Contains(err.Error(), test[1]) ||
			strings.Contains(err.Error()+fault.Hint, secret) {
			t.Errorf("%s\n got %v\nwant %s", test[0], err, test[1])
		}
	}
}

func TestRunawayTemplatesStop(t *testing.T) {
	const double = `{{ $x := "0123456789" }}{{ range 99 }}{{ $x = %s }}{{ end }}`
	const large = `{{ $x := printf "%0999999d" 1 }}`
	for _, test := range [][2]string{
		{`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`, "call each other"},
		{large + `{{ range 99 }}{{ $x }}{{ end }}`, "writes more than 16 MiB"},
		{large + `{{ range 999999999999 }}{{ if eq $x $x }}{{ end }}{{ end }}`, "5 million steps"},
		{large + `{{ range 75 }}{{ if eq $x $x }}{{ end }}{{ end }}{{ range 999999999999 }}{{ end }}`,
			"5 million steps"},
		{strings.Replace(double, "%s", "print $x $x", 1), "build more than"},
		{strings.Replace(double, "%s", `printf "%[1]s%[1]s" $x`, 1), "build more than"},
		{strings.Replace(double, "%s", `replace "" $x $x`, 1), "build more than"},
		{large + `{{ range 99 }}{{ $x = list $x $x }}{{ end }}`, "build more than"},
		{strings.Repeat("{{ if 1 }}", 200) + strings.Repeat("{{ end }}", 200), "nests more than"},
		{strings.Repeat("{{ range 1 }}", 11) + strings.Repeat("{{ end }}", 11), "10 loops"},
		{strings.Repeat("{{ $x := 1 }}", 300), "variables"},
		{strings.Repeat("{{1}}", 10_001), "actions"},
		{strings.Repeat("x", 1<<20+1), "larger than 1 MiB"},
	} {
		if _, err := render(t.Context(), test[0], sample()); err == nil || !strings.Contains(err.Error(), test[1]) {
			t.Errorf("%.80s\n got %v\nwant %s", test[0], err, test[1])
		}
	}
}

func TestFilesShareOneBudget(t *testing.T) {
	renderer := templates.NewRenderer()
	costly, err := renderer.Parse([]byte(`{{ $x := printf "%0999999d" 1 }}{{ range 70 }}{{ if eq $x $x }}{{ end ` +
		`}}{{ end }}`))
	rendered := 0
	for ; err == nil && rendered < 100; rendered++ {
		_, err = costly.Render(t.Context(), sample())
	}
	if rendered < 2 || !renderer.Spent() || !strings.Contains(err.Error(), "20 million steps") {
		t.Errorf("after %d files: %v", rendered, err)
	}
}

// endsLater is a context that is live when Render first asks, and done from then on.
type endsLater struct {
	context.Context
	asked bool
}

func (c *endsLater) Err() error {
	if !c.asked {
		c.asked = true
		return nil
	}
	return c.Context.Err()
}

func TestCancellingStopsALoop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	renderer := templates.NewRenderer()
	template, err := renderer.Parse([]byte(`{{ range 999999999999 }}{{ end }}`))
	if err != nil {
		t.Fatal(err)
	}
	for range 10 { // enough to spend the budget, if each ran to its own limit
		if _, err := template.Render(&endsLater{Context: ctx}, sample()); !errors.Is(err, context.Canceled) ||
			renderer.Spent() {
			t.Fatalf("got %v, want it cancelled early", err)
		}
	}
}

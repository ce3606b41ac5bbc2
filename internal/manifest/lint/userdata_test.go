package lint_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"seedd/internal/manifest/lint"
)

const (
	talosConfig = "version: v1alpha1\nmachine:\n  type: worker\n  token: " + secret +
		"\n---\napiVersion: v1alpha1\nkind: HostnameConfig\n"
	ignitionConfig = `{"ignition": {"version": "3.4.0"}}` + "\n"
)

// workingForms has one file for each form that some guest reads.
func workingForms() []string {
	config := header + "packages: [git]\n"
	return []string{
		"", " \n", "# nothing yet\n", "{}\n", header, config,
		"\n\n" + config, "#Cloud-Config\nhostname: a\n", "  " + config, "#cloud-configuration\nhostname: a\n",
		header + "---\nhostname: a\n...\n", header + `{"hostname": "a"}`,
		"#!/bin/sh\necho café\n", "#cloud-boothook\necho hi\n", "#include\nhttps://example.org/a\n",
		"#include-once https://example.org/a\n",
		"#part-handler\ndef list_types(): pass\ndef handle_part(): pass\n",
		"#cloud-config-archive\n- type: text/x-shellscript\n  content: |\n    #!/bin/sh\n- \"hostname: a\"\n",
		"#cloud-config-jsonp\n" + `[{"op": "add", "path": "/hostname", "value": "a"}]`,
		"## template: jinja\n" + header + "hostname: {{ v1.local_hostname }}\nruncmd: {{ commands }}\n{{ key }}: 1\n",
		"## template: jinja\n" + header + "{% if a %}\nhostname: a\n{% else %}\nhostname: b\n{% endif %}\n",
		"## template: jinja\n" + header + "hostname: {{ a\n  | lower }}\n",
		"## template: jinja\n{% set a = 1 %}\n" + header, "## template: jinja\n#!/bin/sh\necho {{ v1.region }}\n",
		message(part("text/cloud-config", "hostname: a"), part("text/x-shellscript", "#!/bin/sh"),
			part("text/x-mine", "?")),
		message(base64Part(`text/cloud-config; charset="utf-8"`, "final_message: café\n"),
			base64Part("application/x-gzip", packed(config))),
		message(part("text/plain", config), part("text/x-shellscript", header),
			strings.ReplaceAll(message(part("text/cloud-config", "")), "B", "C")),
		strings.Replace(strings.TrimSuffix(message(part("text/cloud-config", "")), "--==B==--\n"),
			`"==B=="`, "==B==", 1),
		strings.Replace(message("\n"+config), "; boundary", ";\n\tboundary", 1),
		message("Content-Transfer-Encoding: quoted-printable\n" +
			part("text/cloud-config", "final_message: caf=C3=A9")),
		strings.Replace(message(part("text/x-shellscript", "#ps1\ndir")), "MIME-Version: 1.0\n", "", 1),
		"MIME-Version: 1.0\n" + part("text/cloud-config", config),
		packed(config), packed(config) + strings.Repeat("\x00", 100),
		packed(message(part("text/cloud-config", config))),
		talosConfig, ignitionConfig,
		"#ps1\r\nWrite-Host é\r\n", "#ps1_sysnative\r\ndir\r\n", "#ps1_x86\ndir\n", "rem cmd\r\ndir\r\n",
		"<powershell>\r\ndir\r\n</powershell>",
		message(part("text/x-shellscript", "#ps1\r\ndir")),
	}
}

func TestEveryWorkingFormPassesByteForByte(t *testing.T) {
	for _, kind := range []lint.Kind{lint.UserData, lint.VendorData} {
		for _, content := range workingForms() {
			if repaired, err := lint.Repair(kind, []byte(content)); err != nil || string(repaired) != content {
				t.Errorf("%q was changed to %q, %v", content, repaired, err)
			}
			examples{content: ""}.run(t, kind, "")
		}
	}
}

func TestHeaderMistakesAreNamed(t *testing.T) {
	body := "password: " + secret + "\n"
	examples{
		body:                                  "1 error: does not say what this is",
		"# cloud-config\n" + body:             "1 error: header is misspelt",
		"#cloud_config\n" + body:              "1 error: header is misspelt",
		"#\u00a0cloud-config\n" + body:        "1 error: header is misspelt",
		"---\n" + header + body:               "1 error: above the header",
		"# mine\n" + header + body:            "1 error: above the header",
		"```yaml\n" + header + body + "```":   "1 error: code fence",
		header + body + "```\n":               "3 error: code fence",
		"## template:jinja\n" + header + body: "1 error: Jinja header is misspelt",
		"\n## template: jinja\n" + header:     "1 error: very first line",
		"## template: jinja\n" + body:         "2 error: does not say what this is",
		"\n#!/bin/sh\n":                       "1 error: does not begin with #!",
		"#!/usr/bin/env\u00a0bash\n":          "1 error: no-break space",
		"REM CMD\r\ndir\r\n":                  "1 error: lower case",
		"variant: fcos\nversion: 1.5.0\n":     "1 error: Butane",

		base64.StdEncoding.EncodeToString([]byte(header + body)): "1 error: still base64",
	}.run(t, lint.UserData, "")
}

func TestFaultsInsideGzipAreFound(t *testing.T) {
	examples{
		packed("\ufeff" + header + "hostname: a\n"): "1 error: byte order mark",
		packed(header + "\nhostname: 007\n"):        "1 error: (line 3 after decoding)",
		packed(packed(header)):                      "1 error: compress it once",
		packed(header + "hostname: a\n")[:20]:       "1 error: damaged",
	}.run(t, lint.UserData, "")
}

func TestFaultsInsideMultipartAreFound(t *testing.T) {
	commands := part("text/cloud-config", "runcmd: [a]")
	examples{
		strings.Replace(message(commands), "MIME-Version: 1.0\n", "", 1): "1 error: no MIME-Version",
		strings.Replace(message(commands), `"==B=="`, `"other"`, 1):      "4 error: boundary",
		"\n" + message(commands): "1 error: above the MIME headers",

		message(commands, part("text/cloud-config", "hostname: 007")): "11 error: hostname must be text",
		message(base64Part("text/cloud-config", "\nhostname: 007")):   "8 error: (line 2 after decoding)",
		message(part("text/cloud-config", "final_message: café")):     "7 error: encode the part as base64",
		message(part("text/cloud-config", "final_message: 5 €")):      `7 warning: \u escape`,
		message(part("text/x-shellscript", "echo "+secret)):           "7 error: does not begin with #!",
		message(part("text/cloud_config", "a: b")):                    "7 warning: did you mean text/cloud-config",

		message(commands, commands): "11 warning: replaces the list of an earlier part",

		message(commands, "Merge-Type: list(append)\n"+commands):    "",
		message(commands, commands+"\nmerge_how: list(append)"):     "",
		header + "# see MIME-Version: 1.0\nfinal_message: café\n":   "3 error: read this file as mail",
		header + "# see MIME-Version: 1.0\nfinal_message: coffee\n": "",
	}.run(t, lint.UserData, "")
}

func TestFaultsInTheRarerFormsAreFound(t *testing.T) {
	examples{
		"#cloud-config-archive\ncontent: a\n":                        "2 error: must be a list",
		"#cloud-config-archive\n- content: |\n    hostname: 007\n":   "3 error: hostname must be text",
		"#cloud-config-archive\n- some words\n":                      "2 warning: passes over it",
		"#cloud-config-jsonp\n[{\"op\": " + secret + "}]":            "2 error: JSON",
		"#include\nhttps://example.org/a\npassword: " + secret:       "3 warning: not a URL",
		"#part-handler\nprint(1)\n":                                  "1 warning: list_types",
		"#!/bin/sh\necho caf\xe9\n":                                  "2 error: not UTF-8",
		"#!/bin/sh\necho a\r\n":                                      "2 warning: mixes line ends",
		"{\"ignition\": {\n\"version\": \"3.4.0\",\n}}":              "3 error: JSON",
		`{"ignition": {}}`:                                           "1 error: no version",
		"version: v1alpha1\nmachine:\n\ttoken: " + secret:            "3 error: tab",
		"## template: jinja\n" + header + "hostname: 007\n":          "3 error: hostname must be text",
		"## template: jinja\n" + header + "a: b: c\nfqdn: {{ x }}\n": "3 error: YAML syntax",
		"## template: jinja\n" + header + "fqdn: {{ x }}: c\n":       "3 warning: unless Jinja mends that",
		"## template: jinja\n#!/bin/sh\ndocker ps -f '{{.ID}}'\n":    "3 error: {% raw %}",
	}.run(t, lint.UserData, "")
}

func TestPlaceholdersThatNothingFillsInAreNamed(t *testing.T) {
	examples{
		header + "final_message: hi {{ .Name }}\n":                "2 warning: not a template",
		"#!/bin/sh\n\necho {{ quote .Vars.password }}\n":          "3 warning: not a template",
		"#!/bin/sh\n{{- range $.NICs }}\n":                        "2 warning: not a template",
		"#!/bin/sh\ndocker ps -f '{{.Names}} {{.Config.Name}}'\n": "",
		header + "final_message: hi {{ v1.local_hostname }}\n":    "2 warning: no Jinja header",
	}.run(t, lint.UserData, "")

	rendered := file(lint.UserData, "#!/bin/sh\ndocker inspect -f '{{.Name}}'\n")
	rendered.Template = true
	if findings := lint.Stack([]lint.VM{{Files: []lint.File{rendered}}}); len(findings) > 0 {
		t.Errorf("a template's output may hold braces, but got:\n%v", findings)
	}
}

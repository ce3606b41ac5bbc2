package lint_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/dev/cloudinittest"
	"seedd/internal/manifest/lint"
	"seedd/internal/report/diag"
)

// compose names the parts p1, p2 and so on.
func compose(t *testing.T, parts ...string) (string, diag.List) {
	t.Helper()
	var files []lint.File
	for i, text := range parts {
		files = append(files, file(lint.UserData, text))
		files[i].At.File = fmt.Sprint("p", i+1)
	}
	userData, checked, err := lint.NewComposer().Compose(files)
	if err != nil {
		t.Fatal(err)
	}
	return string(userData), lint.Stack([]lint.VM{{Files: checked}})
}

// Seeds are a stored format.
func TestCloudConfigsMergeIntoOneThatNeverChanges(t *testing.T) {
	base := header + "packages: [git]\ntimezone: UTC\nntp: {enabled: yes}\nlocale: C\nruncmd: [a]\n"
	got, findings := compose(t, base, "", packed(header+`# a comment
packages: ['007']
timezone: Europe/Oslo
ntp: {servers: [n]}
locale: null
runcmd:
write_files:
- {path: /a, permissions: 0644, content: "one\n\n  two\n"}
`), base)
	const want = header + `packages:
  - git
  - "007"
timezone: Europe/Oslo
ntp:
  enabled: yes
  servers:
    - n
runcmd:
  - a
write_files:
  - path: /a
    permissions: 0644
    content: |
      one

        two
`
	if diff := cmp.Diff(want, got); diff != "" || len(findings) > 0 {
		t.Error(diff, findings)
	}
	if got, _ := compose(t, "# nothing\n", base); got != base {
		t.Errorf("a lone part became %q", got)
	}
}

func TestFindingsNameThePartAndItsLine(t *testing.T) {
	for want, parts := range map[string][]string{
		"p2:3:1: warning: the key \"pakages\"":       {"packages: [a]", "\npakages: [b]"},
		"p1:3:3: error: an entry of runcmd":          {"runcmd:\n- a: b", "runcmd: [c]"},
		"p2:2:33: warning: the guest writes":         {"user: ops", "write_files: [{path: /a, owner: ops}]"},
		"p2:2:11: warning: an earlier part":          {"packages: [a]", "packages: b"},
		"p2:2:1: warning: this has no effect":        {"packages: [a]", "merge_how: list(append)"},
		"p2:3:1: warning: the key \"fqdn\" is a dup": {"{}", "fqdn: a\nfqdn: b"},
		"p1:3: error: cloud-init's YAML reader":      {"fqdn: a\nlocale:\tb", "runcmd: [a]"},
		"":                                           {"power_state: {delay: 5}", "power_state: {mode: reboot}"},
	} {
		_, findings := compose(t, header+parts[0], header+parts[1])
		if len(findings) != min(len(want), 1) || !strings.HasPrefix(findings.Error(), want) {
			t.Errorf("%q: got %v, want %s", parts, findings, want)
		}
	}
}

func TestPartsThatWouldFillTheMemoryAreRefused(t *testing.T) {
	var files []lint.File
	for i := range 4 {
		files = append(
			files,
			file(lint.UserData, packed(fmt.Sprintf("%sa: [%s%d]", header, strings.Repeat("a,", 150_000), i))),
		)
	}
	if _, _, err := lint.NewComposer().Compose(files); err == nil || !strings.Contains(err.Error(), "too many values") {
		t.Errorf("got %v", err)
	}
}

// oddValues are read in more than one way, or are hard to write again.
func oddValues() []string {
	return strings.Split(
		`yes|"yes"|'no'|On|007|"007"|0o7|0x1F|1_000|1e3|1.0e+3|22.10|22:22|52:54:00:12:34:56|2024-01-01|`+
			`2024-01-01 10:00:00|.inf|[~]|{a: }|''|" a "|[a, -, b-]|[-]|"a-, b-]"|`+
			`a#b|"a #b"|"a: b"|'it''s'|é😀|"\u0085\x7f\0"|`+
			`"\u2028"|"<<"|"="|!!str 5|!!str yes|!!float 1|!!int "5"|!!binary aGk=|`+
			`!!set {a, b}|!!omap [a: 1]|! a|[]|{}|[[], [{}]]|`+
			`{1: a, "1": b, no: c}|{a: 1, a: 2}|"a\n"|"a\n\n"|"\na"|" a\nb"|"a\n \n"|`+
			`"a\n "|"a\r\nb"|"a\n\tb\n# c\n---\n"|-5|--- a|`+
			`{<<: {a: 1, b: 2}, a: 3}|[&x {a: [1]}, *x]|[http://a/b, a:b]|{? `+strings.Repeat("k", 1100)+` : v}|`+
			"a\n     b\n\n     c|>\n     a\n     b\n|>+\n     a\n\n",
		"|",
	)
}

func TestPyYAMLReadsAMergedFileAsItReadsTheParts(t *testing.T) {
	t.Parallel()
	const script = `
import json, sys, yaml
def merge(a, b):
    if type(a) == type(b) == dict:
        kept = {k: merge(a[k], v) if a.get(k) is not None else v for k, v in b.items() if v is not None or k not in a}
        return {**a, **kept}
    return a + b if type(a) == type(b) == list else b
def show(value):
    return yaml.safe_dump(json.loads(json.dumps(plain(value))))
def plain(v):
    if isinstance(v, dict):
        return {repr(k): plain(each) for k, each in v.items()}
    return [plain(each) for each in v] if isinstance(v, list) else repr(sorted(v) if isinstance(v, set) else v)
load = yaml.safe_load
json.dump([[show(merge(load(a), load(b))), show(load(both))] for a, b, both in json.load(sys.stdin)], sys.stdout)
`
	random, values := rand.New(rand.NewPCG(mistakeSeed(t), 0)), oddValues()
	var cases [][]string
	for i := range 4 * len(values) {
		part := func(own string) string {
			other := values[random.IntN(len(values))]
			// An anchor may stand only once in a file.
			other = strings.NewReplacer("&x", "", "*x", "x").Replace(other)
			return fmt.Sprintf("%s%s: %s\nlist:\n  - %s\nmap:\n  %[2]s: %[4]s\n  both: %[2]s\n", header, own,
				values[i%len(values)], other)
		}
		a, b := part("a"), part("b")
		merged, _ := compose(t, a, b)
		if !strings.HasPrefix(merged, header) {
			t.Fatalf("not merged:\n%s%s", a, b)
		}
		cases = append(cases, []string{a, b, merged})
	}
	var read [][2]string
	cloudinittest.Python(t, script, cases, &read)
	for i, got := range read {
		if diff := cmp.Diff(got[0], got[1]); diff != "" {
			t.Fatalf("%q: %s", cases[i], diff)
		}
	}
}

func TestCloudInitTakesAMessageOfPartsInTheirOrder(t *testing.T) {
	t.Parallel()
	const script = `
import base64, glob, json, sys, types
from cloudinit import handlers, helpers, user_data, util
from cloudinit.handlers import cloud_config, jinja_template, shell_script
source = types.SimpleNamespace(get_instance_id=lambda: "i")
paths = helpers.Paths({"cloud_dir": "/tmp/cloud", "run_dir": "/tmp/run"}, source)
for name in "instance-data.json", "instance-data-sensitive.json":
    util.write_file("/tmp/run/" + name, '{"v1": {"distro": "debian"}}')
own = [cloud_config.CloudConfigPartHandler(paths), shell_script.ShellScriptPartHandler(paths)]
registry = helpers.ContentHandlers()
for handler in own + [jinja_template.JinjaTemplatePartHandler(paths, sub_handlers=own)]:
    registry.register(handler)
handlers.call_begin(own[0], None, "always")
message = user_data.UserDataProcessor(paths).process(base64.b64decode(json.load(sys.stdin)))
state = {"handlers": registry, "data": None, "frequency": "always", "excluded": []}
handlers.walk(message, handlers.walker_callback, state)
scripts = [util.load_file(path) for path in sorted(glob.glob("/tmp/cloud/instance/scripts/*"))]
json.dump({"Config": own[0].cloud_buf, "Scripts": scripts}, sys.stdout)
`
	const jinja = "## template: jinja\n"
	userData, findings := compose(t,
		header+"runcmd: [base]\ntimezone: base\nfinal_message: é\nntp: {servers: [base]}\n",
		"#!/bin/sh\necho 1\n",
		jinja+header+"runcmd: ['{{ v1.distro }}']\ntimezone: first\nlocale: first\nntp: {servers: [first]}\n",
		jinja+"#!/bin/sh\necho 2 {{ v1.distro }}",
		packed("#!/bin/sh\necho 3 é\n"),
		jinja+header+"runcmd: [last]\ntimezone: last\n",
		header+"runcmd: [role]\n",
		message(part("text/cloud-config", "packages: [nested]\n")),
	)
	var got struct {
		Config  map[string]any
		Scripts []string
	}
	cloudinittest.Python(t, script, base64.StdEncoding.EncodeToString([]byte(userData)), &got)
	const want = "map[final_message:é locale:first ntp:map[servers:[base first]] packages:[nested] " +
		"runcmd:[base role debian last] timezone:last] " +
		`["#!/bin/sh\necho 1\n" "#!/bin/sh\necho 2 debian" "#!/bin/sh\necho 3 é\n"]`
	if got := fmt.Sprintf("%v %q", got.Config, got.Scripts); got != want || len(findings) > 0 {
		t.Errorf("got  %s\nwant %s\n%v\n%s", got, want, findings, userData)
	}
}

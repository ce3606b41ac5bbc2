package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"seedd/internal/dev/testenv"
)

func TestDpkgSortsVersionsAsGoDoes(t *testing.T) {
	dpkg := testenv.Program(t, "dpkg")
	rising := []string{
		"0.0.0-20260101000000-ffffffffffff", "0.0.0-20260102000000-000000000000+dirty", "1.0.0-rc.1", "1.0.0",
		"1.0.1-0.20260103000000-aaaaaaaaaaaa", "1.0.1",
	}
	for i := range len(rising) - 1 {
		older, newer := binary{version: rising[i]}.debianVersion(), binary{version: rising[i+1]}.debianVersion()
		if text, err := exec.CommandContext(t.Context(), dpkg, "--compare-versions", older, "lt",
			newer).CombinedOutput(); err != nil || len(text) > 0 {
			t.Errorf("%s does not come before %s: %v %s", older, newer, err, text)
		}
	}
}

func TestHelpTextStaysTextInAManPage(t *testing.T) {
	const help = `Does things.
.tmpl files are rendered.

Usage:
  seedd up [flags]

Examples:
  seedd up --var 'a=\n'

  seedd up

Flags:
  -y, --yes        do not ask
      --ttl TIME   how long

Use "seedd up --help" for more.
`
	page := manPage(binary{}, "seedd-up", "Go up", help, "seedd")
	for _, want := range []string{
		"\n\\&.tmpl files", `seedd up \-\-var \(aqa=\en\(aq` + "\n\nseedd up\n.fi",
		"\\fB\\-y, \\-\\-yes\\fR\ndo not ask\n", "\\fB\\-\\-ttl TIME\\fR\nhow long\n.SH SEE ALSO",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
}

func TestANoticeNeedsALicenceAndPointsToCopyleftSource(t *testing.T) {
	m := module{"example.org/owner/name/part", "v1.2.3", t.TempDir()}
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("notice.go", "package part")
	if text, err := m.notice([]string{m.dir}); err == nil {
		t.Errorf("a module without a licence passed: %s", text)
	}
	write("LICENSE.txt", "Mozilla Public License Version 2.0")
	if text, err := m.notice([]string{m.dir}); !strings.Contains(text, "https://example.org/owner/name, ") ||
		!strings.Contains(text, "Version 2.0") {
		t.Errorf("got %q, %v", text, err)
	}
}

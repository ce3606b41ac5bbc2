package lint_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"seedd/internal/manifest/lint"
	"seedd/internal/report/diag"
)

const (
	header    = "#cloud-config\n"
	publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ops@example.org"
	// secret stands in the test files wherever a real one could. No finding may hold it.
	secret = "S3cr3t"
)

// check takes one file the way that a manifest's goes: repaired, then linted.
func check(tb testing.TB, kind lint.Kind, raw string) diag.List {
	tb.Helper()
	content, err := lint.Repair(kind, []byte(raw))
	if err != nil {
		tb.Fatal(err)
	}
	return lint.Stack([]lint.VM{{Name: "web", Files: []lint.File{file(kind, string(content))}}})
}

func file(kind lint.Kind, content string) lint.File {
	return lint.File{Kind: kind, Content: []byte(content), At: diag.Position{File: "f"}}
}

// examples maps a file to its one finding, as "LINE SEVERITY: part of the text", or to "" for none.
type examples map[string]string

func (e examples) run(t *testing.T, kind lint.Kind, prefix string) {
	t.Helper()
	for content, want := range e {
		if problem := mismatch(check(t, kind, prefix+content), want); problem != "" {
			t.Errorf("%.300q: %s", content, problem)
		}
	}
}

func mismatch(findings diag.List, want string) string {
	if want == "" && len(findings) == 0 {
		return ""
	}
	if len(findings) == 1 && want != "" {
		got := findings[0]
		start, part, _ := strings.Cut(want, ": ")
		if start == fmt.Sprint(got.Line, " ", got.Severity) && strings.Contains(got.String(), part) &&
			got.Hint != "" && !strings.Contains(got.String(), secret) {
			return ""
		}
	}
	return fmt.Sprintf("want %q, with a fix and no secret; got:\n%v", want, findings)
}

func packed(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

// message is a MIME message whose first part starts on line 5.
func message(parts ...string) string {
	return "Content-Type: multipart/mixed; boundary=\"==B==\"\nMIME-Version: 1.0\n\n--==B==\n" +
		strings.Join(parts, "\n--==B==\n") + "\n--==B==--\n"
}

func part(mediaType, body string) string { return "Content-Type: " + mediaType + "\n\n" + body }

func base64Part(mediaType, body string) string {
	lines := regexp.MustCompile(".{1,76}").FindAllString(base64.StdEncoding.EncodeToString([]byte(body)), -1)
	return "Content-Transfer-Encoding: base64\n" + part(mediaType, strings.Join(lines, "\n"))
}

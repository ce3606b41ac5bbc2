package lint_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"seedd/internal/manifest/lint"
)

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

// encodings returns text in every encoding that editors and shells save.
func encodings(text string) []string {
	saved := []string{text, "\ufeff" + text}
	for _, source := range saved {
		for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
			var raw []byte
			for _, unit := range utf16.Encode([]rune(source)) {
				raw = order.AppendUint16(raw, unit)
			}
			saved = append(saved, string(raw))
		}
	}
	return saved
}

func wantRepair(t *testing.T, kind lint.Kind, raw, want string) {
	t.Helper()
	if got, err := lint.Repair(kind, []byte(raw)); err != nil || string(got) != want {
		t.Errorf("%s %q: got %q, %v; want %q", kind, raw, got, err, want)
	}
}

func TestFilesAsPeopleSaveThemEqualCleanOnes(t *testing.T) {
	userData := []string{
		header + "final_message: |\n  café 🌱\n", "#!/bin/sh\necho hi\n", "#cloud-boothook\necho hi\n",
		"#include\nhttps://example.org/a\n",
		"## template: jinja\n#!/bin/sh\necho hi\n", "## template: go\n#!/bin/sh\necho {{ .Name }}\n",
		message(part("text/x-shellscript", "#!/bin/sh\necho hi")), talosConfig, ignitionConfig,
	}
	for kind, files := range map[lint.Kind][]string{
		lint.UserData: userData, lint.VendorData: userData,
		lint.MetaData: {"instance-id: a\n"}, lint.NetworkConfig: {v1Link, v2Device},
	} {
		for _, clean := range files {
			for _, raw := range append(encodings(clean), encodings(crlf(clean))...) {
				wantRepair(t, kind, raw, clean)
			}
		}
	}
}

func TestWindowsScriptsKeepTheirLineEnds(t *testing.T) {
	for _, script := range []string{
		"#ps1\ndir\n", "rem cmd\ndir\n", "<script>\ndir\n</script>\n", "## template: go\n#ps1_sysnative\ndir\n",
		message(part("text/x-shellscript", "rem cmd\ndir")),
	} {
		for _, raw := range encodings(crlf(script)) {
			wantRepair(t, lint.UserData, raw, crlf(script))
		}
	}
}

func TestCarriageReturnsThatAreContentStay(t *testing.T) {
	for _, raw := range []string{
		"#!/bin/sh\ncat <<EOF\nGET /\r\nEOF\n",
		"#!/bin/sh\r\nexit\r\n\x00\xff\r\n",
		"\x1f\x8b\x08\r\n",
		strings.Replace(crlf(message(part("text/x-shellscript", "BODY"))), "BODY", "#!/bin/sh\necho hi\n", 1),
	} {
		wantRepair(t, lint.UserData, raw, raw)
	}
}

func TestAnUnreadableEncodingIsNamed(t *testing.T) {
	if _, err := lint.Repair(lint.UserData, []byte("\xff\xfe#\x00c")); err == nil ||
		!strings.Contains(err.Error(), "UTF-16") {
		t.Errorf("got %v, want an error about UTF-16", err)
	}
}

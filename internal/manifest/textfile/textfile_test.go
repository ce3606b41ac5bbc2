package textfile_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"seedd/internal/manifest/textfile"
)

func wide(text string, order binary.AppendByteOrder) string {
	var raw []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		raw = order.AppendUint16(raw, unit)
	}
	return string(raw)
}

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	const text = "#日本語 café 🌱\r\nname: web\n"
	for name, raw := range map[string]string{
		"UTF-8":                text,
		"UTF-8 with a mark":    "\ufeff" + text,
		"UTF-8 with two marks": "\ufeff\ufeff" + text,
		"UTF-16LE":             wide(text, binary.LittleEndian),
		"UTF-16BE":             wide(text, binary.BigEndian),
		"UTF-16LE with a mark": wide("\ufeff"+text, binary.LittleEndian),
		"UTF-16BE with a mark": wide("\ufeff"+text, binary.BigEndian),
	} {
		if got, err := textfile.Decode([]byte(raw)); err != nil || string(got) != text {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestOtherBytesAreLeftAlone(t *testing.T) {
	for _, raw := range []string{"", "a", "\x1f\x8b\x08\x00\x00\x00", "#!/bin/sh\n\x00\xff", "caf\xe9",
		"\x00\x00\x00\x00"} {
		if got, err := textfile.Decode([]byte(raw)); err != nil || string(got) != raw {
			t.Errorf("%q: got %q, %v", raw, got, err)
		}
	}
}

func TestUndecodableTextIsRefusedByName(t *testing.T) {
	for raw, want := range map[string]string{
		"\xff\xfea\x00b":                "UTF-16",
		"\xff\xfe\x3c\xd8":              "UTF-16",
		"\xff\xfe\x3c\xd8a\x00":         "UTF-16",
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32",
	} {
		if _, err := textfile.Decode([]byte(raw)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error about %s", raw, err, want)
		}
	}
}

func TestOnlyLineEndsLoseTheirCarriageReturn(t *testing.T) {
	for text, want := range map[string]string{
		"a\nb":          "a\nb",
		"a\rb\r":        "a\nb\n",
		"a\r\nb\r\n":    "a\nb\n",
		"a\r\r\nb\nc":   "a\nb\nc",
		"a\rb\r\n\r\nc": "a\rb\n\nc",
	} {
		if got := textfile.UnixLines([]byte(text)); string(got) != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// Package textfile undoes what editors and shells do to text when they save it.
package textfile

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns raw as UTF-8 without a byte order mark. It knows UTF-16 of either byte order, with or without a
// mark. Anything else, binary data included, comes back as it is.
func Decode(raw []byte) ([]byte, error) {
	count := func(in []byte, part string) int { return bytes.Count(in, []byte(part)) }
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked(raw)), raw)
	switch {
	case bytes.HasPrefix(raw, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(raw, []byte("\x00\x00\xfe\xff")):
		return nil, errors.New("the file is UTF-32 text; save it as UTF-8")
	// The library reports no damage: it writes U+FFFD in its place.
	case err != nil, count(text, "\ufffd") > count(raw, "\ufffd")+count(raw, "\xff\xfd")+count(raw, "\xfd\xff"):
		return nil, errors.New("the file is damaged UTF-16 text; save it again as UTF-8")
	}
	return bytes.TrimLeft(text, "\ufeff"), nil // a file that went through two tools can carry two marks
}

// unmarked applies YAML's rule to a file without a mark: it is UTF-16 if it begins with a wide ASCII character.
func unmarked(raw []byte) transform.Transformer {
	isText := func(c byte) bool { return (' ' <= c && c <= '~') || ('\t' <= c && c <= '\r') }
	switch {
	case len(raw) < 2, bytes.HasPrefix(raw[2:], []byte{0, 0}):
	case isText(raw[0]) && raw[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case raw[0] == 0 && isText(raw[1]):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}

// UnixLines turns CRLF line ends into LF, and CR too in a text that has no LF at all. A carriage return anywhere
// else is content, and stays.
func UnixLines(text []byte) []byte {
	if bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') >= 0 {
		return bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if !bytes.Contains(text, []byte("\r\n")) {
		return text
	}
	unix := make([]byte, 0, len(text))
	for line := range bytes.Lines(text) {
		body, ended := bytes.CutSuffix(line, []byte("\n"))
		if !ended {
			return append(unix, line...)
		}
		// Converting a file twice gives CR CR LF.
		unix = append(append(unix, bytes.TrimRight(body, "\r")...), '\n')
	}
	return unix
}

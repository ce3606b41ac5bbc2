// Package textfile undoes what editors and shells do to text when they save it.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const utf8BOM = "\xef\xbb\xbf"

var (
	errUTF16 = errors.New("the file is damaged UTF-16 text; save it again as UTF-8")
	errUTF32 = errors.New("the file is UTF-32 text; save it as UTF-8")
)

// Decode returns raw as UTF-8 without a byte order mark. It knows UTF-16 of either byte order, with or without a
// mark. Anything else, binary data included, comes back as it is.
func Decode(raw []byte) ([]byte, error) {
	var err error
	switch {
	case bytes.HasPrefix(raw, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(raw, []byte("\x00\x00\xfe\xff")):
		return nil, errUTF32
	case bytes.HasPrefix(raw, []byte("\xff\xfe")), startsWithWideASCII(raw, binary.LittleEndian):
		raw, err = fromUTF16(raw, binary.LittleEndian)
	case bytes.HasPrefix(raw, []byte("\xfe\xff")), startsWithWideASCII(raw, binary.BigEndian):
		raw, err = fromUTF16(raw, binary.BigEndian)
	}
	// A file that went through two tools can carry two marks.
	for bytes.HasPrefix(raw, []byte(utf8BOM)) {
		raw = raw[len(utf8BOM):]
	}
	return raw, err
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

// startsWithWideASCII recognises UTF-16 without a mark as YAML does: by a first character that is ASCII.
// Text in UTF-8 never has a zero among its first two bytes.
func startsWithWideASCII(raw []byte, order binary.ByteOrder) bool {
	if len(raw) < 2 || len(raw) >= 4 && order.Uint16(raw[2:]) == 0 {
		return false
	}
	first := rune(order.Uint16(raw))
	return first < utf8.RuneSelf && (unicode.IsPrint(first) || unicode.IsSpace(first))
}

func fromUTF16(raw []byte, order binary.ByteOrder) ([]byte, error) {
	if len(raw)%2 != 0 {
		return nil, errUTF16
	}
	text := make([]byte, 0, len(raw)/2)
	for i := 0; i < len(raw); i += 2 {
		r := rune(order.Uint16(raw[i:]))
		if utf16.IsSurrogate(r) {
			if i += 2; i == len(raw) {
				return nil, errUTF16
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(raw[i:]))); r == utf8.RuneError {
				return nil, errUTF16
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return text, nil
}

package lint

import (
	"bytes"
	"unicode/utf8"

	"seedd/internal/manifest/textfile"
)

// Repair undoes what saving did to a seed file or its template: a byte order mark, UTF-16 and CRLF line ends.
// Windows scripts keep their line ends, and gzip and everything else stays byte for byte. The error names an
// encoding that cannot be read.
func Repair(kind Kind, raw []byte) ([]byte, error) {
	if bytes.HasPrefix(raw, []byte(gzipMagic)) {
		return raw, nil
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		return nil, err
	}
	if (kind == UserData || kind == VendorData) && meansItsLineEnds(text) {
		return text, nil
	}
	return textfile.UnixLines(text), nil
}

// meansItsLineEnds reports whether the CRLFs in text are content, and not an editor's doing.
func meansItsLineEnds(text []byte) bool {
	if !utf8.Valid(text) && bytes.IndexByte(text, 0) >= 0 {
		return true
	}
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	body := text
	if bytes.HasPrefix(first, []byte("## template:")) {
		body = rest
	}
	switch formOf(body) {
	case windowsScript:
		return true
	case script, boothook, partHandler:
		return !bytes.Contains(first, []byte("\r"))
	case multipart:
		// MIME writers end their own lines with CRLF, and leave those of the parts as they were.
		return hasWindowsPart(text) || bytes.Count(text, []byte("\r\n")) < bytes.Count(text, []byte("\n"))
	}
	return false
}

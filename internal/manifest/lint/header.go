package lint

import (
	"bytes"
	"encoding/base64"

	"seedd/internal/manifest/textfile"
)

var (
	spacedHeader   = pattern(`(?i)^\s*(#+[\s\x{a0}]*)?cloud[-_ \x{2010}-\x{2015}]?config\s`)
	laterHeader    = pattern(`(?im)^[ \t]*(#cloud-config|#!/|## template: jinja)`)
	jinjaAttempt   = pattern(`(?i)^\s*#+\s*template\s*:\s*jinja`)
	windowsAttempt = pattern(`(?i)^\s*(#\s*ps1|rem\s+cmd)`)
	multipartType  = pattern(`(?im)^content-type:\s*multipart/`)
)

// unrecognised explains why no guest takes text for anything.
func (c *checker) unrecognised(text []byte) {
	if saysNothing(text) {
		return
	}
	if bytes.HasPrefix(text, []byte("Content-Type: multipart")) && hasWindowsPart(text) {
		return // cloudbase-init asks for no MIME-Version
	}
	cause, hint := headerMistake(head(text, 8192))
	c.fail(lineOne, cause+", so the guest ignores all of it", hint)
}

func headerMistake(start []byte) (cause, hint string) {
	decoded, _ := textfile.Decode(start[:len(start)&^1])
	switch {
	case len(decoded) < len(start)&^1:
		return "the text has a byte order mark or is UTF-16", "save it as UTF-8 without a mark before you pack it"
	case bytes.HasPrefix(start, []byte(gzipMagic)):
		return "this is gzip data where the guest expects text",
			"compress it once only, and give a MIME part the type application/gzip"
	case bytes.HasPrefix(bytes.TrimSpace(start), []byte("```")), bytes.HasPrefix(start, []byte("~~~")):
		return "the text starts with a Markdown code fence", "remove the fence lines at the top and the bottom"
	case multipartType().Match(start) && !readAsMail(start):
		return "this multipart message has no MIME-Version header", "add the line MIME-Version: 1.0 at the top"
	case multipartType().Match(start):
		return "something stands above the MIME headers", "make Content-Type or MIME-Version the very first line"
	case jinjaAttempt().Match(start):
		return "the Jinja header is misspelt", `write exactly "## template: jinja", with both spaces`
	case spacedHeader().Match(start):
		return "the header is misspelt", `write exactly "#cloud-config", with no space`
	case laterHeader().Match(start):
		return "something stands above the header", "move the header to the first line, above any --- or comment"
	case windowsAttempt().Match(start):
		return "the Windows script's header is misspelt", `make "#ps1" or "rem cmd" the very first line, in lower case`
	case bytes.Contains(start, []byte(`"ignition"`)):
		return "something stands above the Ignition JSON", "remove it: JSON has no comments"
	case hasLine(start, "variant:"):
		return "this is a Butane file and not Ignition JSON", "convert it with butane first"
	case isEncodedUserData(start):
		return "the text is still base64", "decode it, or give it under the manifest key that ends in _base64"
	}
	return "the first line does not say what this is",
		`start YAML with the line "#cloud-config", and a script with "#!/bin/sh"`
}

// saysNothing reports whether ignoring text loses nothing.
func saysNothing(text []byte) bool {
	for line := range bytes.Lines(text) {
		switch line = bytes.TrimSpace(line); string(line) {
		case "", "{}", "---":
		default:
			if line[0] != '#' {
				return false
			}
		}
	}
	return true
}

func isEncodedUserData(start []byte) bool {
	decoded, err := base64.StdEncoding.DecodeString(string(head(start, 32)))
	return err == nil && (bytes.HasPrefix(decoded, []byte(gzipMagic)) || cloudInitForm(decoded) > empty)
}

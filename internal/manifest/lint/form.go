package lint

import (
	"bytes"
	"regexp"
	"sync"
	"unicode"
)

// form is what a user-data, a vendor-data or a part of one is taken for.
type form int

const (
	unknown form = iota
	empty
	cloudConfig
	archive
	jsonPatch
	script
	boothook
	include
	partHandler
	jinja
	multipart
	windowsScript
	talos
	ignition
)

const gzipMagic = "\x1f\x8b"

// pattern compiles on first use, so that commands which lint nothing do not pay for it.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	windowsHeader = pattern(`^(#ps1(_sysnative|_x86)?\s|rem\s+cmd\s|\s*<(script|powershell)>)`)
	mailHeader    = pattern(`^[!-9;-~]+:`)
)

// cloudInitForm decides as cloud-init does: by a prefix, in any case and after any white space.
func cloudInitForm(text []byte) form {
	text = bytes.TrimLeftFunc(text, unicode.IsSpace)
	if len(text) == 0 {
		return empty
	}
	for _, known := range []struct {
		prefix string
		form   form
	}{
		{"#cloud-config-archive", archive},
		{"#cloud-config-jsonp", jsonPatch},
		{"#cloud-config", cloudConfig},
		{"#cloud-boothook", boothook},
		{"#include", include},
		{"#part-handler", partHandler},
		{"## template: jinja", jinja},
		{"#!", script},
	} {
		if bytes.EqualFold(head(text, len(known.prefix)), []byte(known.prefix)) {
			return known.form
		}
	}
	return unknown
}

// formOf also knows the forms that other guests read.
func formOf(text []byte) form {
	switch known := cloudInitForm(text); {
	case known != unknown:
		return known
	case readAsMail(text) && mailHeader().Match(head(text, 100)):
		return multipart
	case windowsHeader().Match(head(text, 4096)):
		return windowsScript
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && bytes.Contains(text, []byte(`"ignition"`)):
		return ignition
	case bytes.Contains(text, []byte("v1alpha1")) && hasLine(text, "machine:", "cluster:", "apiVersion:", "{"):
		return talos
	}
	return unknown
}

// readAsMail reports whether cloud-init hands text to its mail parser, whatever else text may be.
func readAsMail(text []byte) bool {
	return bytes.Contains(bytes.ToLower(head(text, 4096)), []byte("mime-version:"))
}

// hasLine reports whether some line of text starts with one of the prefixes.
func hasLine(text []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if bytes.HasPrefix(text, []byte(prefix)) || bytes.Contains(text, []byte("\n"+prefix)) {
			return true
		}
	}
	return false
}

func hasWindowsPart(message []byte) bool {
	return hasLine(message, "#ps1", "rem cmd", "<script>", "<powershell>") ||
		bytes.Contains(message, []byte(`.ps1"`)) || bytes.Contains(message, []byte(`.cmd"`))
}

func head(text []byte, size int) []byte { return text[:min(len(text), size)] }

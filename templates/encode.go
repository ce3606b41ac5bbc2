package templates

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// quote writes a double-quoted YAML scalar, which YAML 1.1 reads as text whatever it holds. Go's escapes are a
// subset of YAML's, and ASCII output does not depend on the Unicode tables of one Go release.
func (m *meter) quote(value any) string {
	return strconv.QuoteToASCII(m.escapable(m.text(value)))
}

// escapable checks that text can be escaped without change, and reserves the room for it.
func (m *meter) escapable(text string) string {
	if !utf8.ValidString(text) {
		refuse("encode it with base64", "binary data cannot be written as text")
	}
	size := len(text)
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			size += len(`\u0000`)
		}
	}
	m.reserve(2 * size)
	return text
}

// toYAML writes block style with every key and text quoted, and no final newline.
func (m *meter) toYAML(value any) string {
	var out strings.Builder
	m.writeYAML(&out, m.plain(reflect.ValueOf(value), 0), "\n")
	return out.String()
}

// writeYAML continues the current line, and begins each further one with newline.
func (m *meter) writeYAML(out *strings.Builder, value any, newline string) {
	begin := func(item int) {
		if m.reserve(len(newline)); item > 0 {
			out.WriteString(newline)
		}
	}
	switch value := value.(type) {
	case nil:
		out.WriteString("null")
	case string:
		out.WriteString(m.quote(value))
	case []any:
		if len(value) == 0 {
			out.WriteString("[]")
		}
		for i, item := range value {
			begin(i)
			out.WriteString("- ")
			m.writeYAML(out, item, newline+"  ")
		}
	case map[string]any:
		if len(value) == 0 {
			out.WriteString("{}")
		}
		for i, key := range slices.Sorted(maps.Keys(value)) {
			begin(i)
			out.WriteString(m.quote(key) + ":" + separator(value[key], newline))
			m.writeYAML(out, value[key], newline+"  ")
		}
	default:
		out.WriteString(m.text(value))
	}
}

// separator returns what stands between a key's colon and its value.
func separator(value any, newline string) string {
	switch value.(type) {
	case []any, map[string]any:
		if !isEmpty(value) {
			return newline + "  "
		}
	}
	return " "
}

func (m *meter) toJSON(value any) (string, error) {
	value = m.plain(reflect.ValueOf(value), 0)
	m.checkJSON(value)
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	text := strings.TrimSuffix(out.String(), "\n")
	if m.first || !strings.ContainsFunc(text, unsafeInYAML) {
		return text, err
	}
	out.Reset()
	for _, r := range text {
		if unsafeInYAML(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String(), err
}

// unsafeInYAML is true of what JSON leaves raw, and YAML refuses or takes for a line break.
func unsafeInYAML(r rune) bool {
	return (0x7f <= r && r <= 0x9f) || r == 0xfeff || r == 0xfffe || r == 0xffff
}

func (m *meter) checkJSON(value any) {
	switch value := value.(type) {
	case string:
		m.escapable(value)
	case []any:
		for _, item := range value {
			m.checkJSON(item)
		}
	case map[string]any:
		for key, item := range value {
			m.escapable(key)
			m.checkJSON(item)
		}
	}
}

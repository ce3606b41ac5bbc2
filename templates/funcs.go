package templates

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"text/template"
)

// funcs returns the functions that templates may call. It also replaces those of text/template whose work grows
// with their input, so that all such work is metered. The comment on each group is its row in docs/seeds.md.
func (m *meter) funcs() template.FuncMap {
	funcs := template.FuncMap{
		// `quote V`, `toYaml V`, `toJson V`: a double-quoted YAML scalar; block YAML; one line of JSON
		"quote": m.quote, "toYaml": m.toYAML, "toJson": m.toJSON,
		// `default D V`, `required MESSAGE V`: for a missing or empty V, D or an error. `false` and `0` are not empty
		"default": fallback, "required": m.required,
		// `list V...`, `dict KEY V...`, `index MAP KEY`, `hasKey MAP KEY`: lists and maps
		"list": m.list, "dict": m.dict, "hasKey": m.hasKey,
		"index": func(from any, keys ...any) any { return m.lookUp(from, keys, false) },
		// `int V`, `bool V`: text as a number or a boolean
		"int": m.integer, "bool": m.boolean,
	}
	maps.Copy(funcs, m.textFuncs())
	maps.Copy(funcs, m.numberFuncs())
	maps.Copy(funcs, m.addressFuncs())
	return funcs
}

func (m *meter) textFuncs() template.FuncMap {
	// convert makes a function of one text, whose result is at most growth times as long.
	convert := func(growth int, f func(string) string) func(any) string {
		return func(value any) string {
			text := m.text(value)
			m.reserve(growth * len(text))
			return f(text)
		}
	}
	test := func(f func(text, part string) bool) func(part, text any) bool {
		return func(part, text any) bool { return f(m.text(text), m.text(part)) }
	}
	return template.FuncMap{
		// `lower V`, `upper V`, `trim V`, `replace OLD NEW V`: changed text
		"lower": convert(2, strings.ToLower), "upper": convert(2, strings.ToUpper),
		"trim": convert(1, strings.TrimSpace), "replace": m.replace,
		// `base64 V`, `base64Decode V`, `sha256 V`: encoded, decoded, or hashed in hex
		"base64":       convert(2, func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }),
		"base64Decode": convert(1, decodeBase64),
		"sha256":       convert(1, func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }),
		// `contains PART V`, `hasPrefix PART V`, `hasSuffix PART V`: a boolean
		"contains": test(strings.Contains), "hasPrefix": test(strings.HasPrefix), "hasSuffix": test(strings.HasSuffix),
		// `indent N V`, `nindent N V`: each line indented; the same after a line break
		"indent":  m.indent,
		"nindent": func(width, value any) string { return "\n" + m.indent(width, value) },
		// `split SEP V`, `join SEP LIST`: a list; text
		"split": m.split, "join": m.join,
		// `print`, `printf`, `println`, `html`, `js`, `urlquery`: as in Go
		"html": convert(6, template.HTMLEscapeString), "js": convert(12, template.JSEscapeString),
		"urlquery": convert(3, url.QueryEscape), "printf": m.printf,
		"print":   func(values ...any) string { m.reserveEach(values); return fmt.Sprint(values...) },
		"println": func(values ...any) string { m.reserveEach(values); return fmt.Sprintln(values...) },
	}
}

func (m *meter) numberFuncs() template.FuncMap {
	arithmetic := func(f func(a, b int) int) func(a, b any) int {
		return func(a, b any) int { return f(m.integer(a), m.integer(b)) }
	}
	return template.FuncMap{
		// `add A B`, `sub A B`, `mul A B`, `div A B`, `mod A B`: whole-number arithmetic, on numbers or text
		"add": arithmetic(func(a, b int) int { return a + b }),
		"sub": arithmetic(func(a, b int) int { return a - b }),
		"mul": arithmetic(func(a, b int) int { return a * b }),
		"div": arithmetic(func(a, b int) int { return a / nonZero(b) }),
		"mod": arithmetic(func(a, b int) int { return a % nonZero(b) }),
		// `eq`, `ne`, `lt`, `le`, `gt`, `ge`: as in Go, but a number may be compared with text
		"eq": func(a, b any, others ...any) bool {
			return slices.ContainsFunc(append(others, b), func(other any) bool { return m.text(a) == m.text(other) })
		},
		"ne": func(a, b any) bool { return m.text(a) != m.text(b) },
		"lt": func(a, b any) bool { return m.compare(a, b) < 0 },
		"le": func(a, b any) bool { return m.compare(a, b) <= 0 },
		"gt": func(a, b any) bool { return m.compare(a, b) > 0 },
		"ge": func(a, b any) bool { return m.compare(a, b) >= 0 },
	}
}

func nonZero(divisor int) int {
	if divisor == 0 {
		refuse("", "the template divides by zero")
	}
	return divisor
}

// compare orders two values as numbers if both are, since vars hold numbers as text, and else as text.
func (m *meter) compare(a, b any) int {
	first, second := m.text(a), m.text(b)
	m.work(len(first) + len(second))
	x, errX := strconv.ParseFloat(first, 64)
	y, errY := strconv.ParseFloat(second, 64)
	if errX == nil && errY == nil {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(first, second)
}

func decodeBase64(text string) string {
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil {
		refuse("", "base64Decode was given text that is not base64")
	}
	return string(decoded)
}

func (m *meter) indent(width, value any) string {
	spaces, text := m.integer(width), m.text(value)
	if spaces < 0 || spaces > 1000 {
		refuse("write the width first: indent 4 .Vars.text", "indent needs a width from 0 to 1000")
	}
	return m.replace("\n", "\n"+strings.Repeat(" ", spaces), "\n"+text)[1:]
}

func (m *meter) replace(before, after, value any) string {
	old, with, text := m.text(before), m.text(after), m.text(value)
	count := strings.Count(text, old)
	m.work(count)
	m.reserve(len(text) + count*len(with))
	return strings.ReplaceAll(text, old, with)
}

func (m *meter) split(separator, value any) []string {
	const itemSize = 16
	at, text := m.text(separator), m.text(value)
	if text == "" {
		return nil
	}
	m.reserve(itemSize * (strings.Count(text, at) + 1))
	return strings.Split(text, at)
}

func (m *meter) join(separator, list any) string {
	between := m.text(separator)
	items, isList := list.([]string)
	if mixed, ok := list.([]any); ok {
		for _, item := range mixed {
			items = append(items, m.text(item))
		}
	} else if !isList {
		refuse(`write the separator first: join "," .Vars.list`, "join needs a list")
	}
	size := len(between) * len(items)
	for _, item := range items {
		size += len(item)
	}
	m.work(len(items) / 2)
	m.reserve(size)
	return strings.Join(items, between)
}

// reserveEach reserves the text of each value, and returns the length of the longest.
func (m *meter) reserveEach(values []any) (longest int) {
	for _, value := range values {
		size := len(m.text(value))
		m.reserve(size + 1)
		longest = max(longest, size)
	}
	return longest
}

func (m *meter) printf(format string, values ...any) string {
	const growth, complaint = 5, 32 // of a value under "% #x", and the length of fmt's note on a bad verb
	longest := m.reserveEach(values)
	m.work(stepsPerValue)
	m.reserve(len(format))
	for _, verb := range strings.Split(format, "%")[1:] {
		flags := verb[:len(verb)-len(strings.TrimLeft(verb, "+-# .*[]0123456789"))]
		width := 0
		for _, digits := range strings.FieldsFunc(flags, func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.Atoi(digits)
			width += min(n, maxFileBuilt)
		}
		const widestStar = 1_000_000 // fmt's own limit
		m.reserve(growth*longest + complaint + width + widestStar*strings.Count(flags, "*"))
	}
	text := fmt.Sprintf(format, values...)
	if strings.Contains(text, "%!") && !strings.Contains(fmt.Sprint(format, values), "%!") {
		refuse(`vars are text: use %s, or convert with int`, "printf's format does not fit its values")
	}
	return text
}

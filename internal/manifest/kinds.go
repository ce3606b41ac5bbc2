package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/identity"
)

// kind is a type of value: how the loader reads it, and how the JSON Schema describes it.
// After a fault, read returns the zero value.
type kind[T any] struct {
	schema schema
	read   func(value) T
}

// scalar makes a kind of a function that reads text.
func scalar[T any](s schema, read func(v value, text string) T) kind[T] {
	return kind[T]{s, func(v value) (result T) {
		if text, ok := v.text(); ok {
			result = read(v, text)
		}
		return result
	}}
}

// anyText reads a scalar as it was written.
func anyText() kind[string] {
	return scalar(schema{Type: []string{"string"}}, func(_ value, text string) string { return text })
}

// optional tells a value that is zero from none.
func optional[T any](k kind[T]) kind[*T] {
	return kind[*T]{k.schema, func(v value) *T { return new(k.read(v)) }}
}

// listOf reads a list, or one item in its place. It drops repeats and faulty items.
func listOf[T comparable](item kind[T]) kind[[]T] {
	return kind[[]T]{oneOrMany(item.schema), func(v value) []T {
		var list []T
		seen := map[T]bool{*new(T): true}
		for _, each := range v.items(maxItems) {
			if got := item.read(each); !seen[got] {
				list, seen[got] = append(list, got), true
			}
		}
		return list
	}}
}

// submatch matches the whole of text. Patterns are compiled on first use, since most manifests need few.
func (l *loader) submatch(pattern, text string) []string {
	const longest = 255
	if len(text) > longest {
		return nil
	}
	if l.patterns[pattern] == nil {
		l.patterns[pattern] = regexp.MustCompile(pattern)
	}
	return l.patterns[pattern].FindStringSubmatch(text)
}

func matching(f format) kind[string] {
	return scalar(schema{Type: []string{"string", "number"}, Pattern: f.pattern}, func(v value, text string) string {
		if v.l.submatch(f.pattern, text) == nil {
			v.reject(f.what, f.hint)
			return ""
		}
		return text
	})
}

func oneOf[T ~string](choices ...T) kind[T] {
	var words []string
	for _, choice := range choices {
		words = append(words, string(choice))
	}
	return scalar(schema{Enum: words}, func(v value, text string) T {
		if i := slices.Index(words, strings.ToLower(text)); i >= 0 {
			return choices[i]
		}
		v.reject("one of "+strings.Join(words, ", "), v.l.didYouMean(text, words, ""))
		return ""
	})
}

func integer(least, most int) kind[int] {
	s := schema{Type: []string{"integer", "string"}, Pattern: `^[0-9]+$`, Minimum: &least, Maximum: &most}
	return scalar(s, func(v value, text string) int {
		// Some JSON writers give every number a fraction.
		n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(text), ".0"))
		if err != nil || n < least || n > most {
			v.reject(fmt.Sprintf("a whole number from %d to %d", least, most), "")
			return 0
		}
		return n
	})
}

func truth(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

func boolean() kind[bool] {
	s := schema{Type: []string{"boolean", "string", "integer"}, Examples: []any{true, false}}
	return scalar(s, func(v value, text string) bool {
		is, ok := truth(text)
		if !ok && text != "0" && text != "1" {
			v.reject("true or false", "")
		}
		return is || text == "1"
	})
}

// Proxmox's bounds.
const firstVMID, lastVMID = 100, 999_999_999

func vmidRange() kind[identity.Range] {
	const pattern = `^([0-9]{1,9}) ?- ?([0-9]{1,9})$`
	return scalar(schema{Type: []string{"string"}, Pattern: pattern}, func(v value, text string) (r identity.Range) {
		if parts := v.l.submatch(pattern, text); parts != nil {
			r.First, _ = strconv.Atoi(parts[1])
			r.Last, _ = strconv.Atoi(parts[2])
		}
		if r.First < firstVMID || r.Last < r.First {
			v.reject(fmt.Sprintf("a rising range within %d-%d", firstVMID, lastVMID), "write it like 2000-2999")
			return identity.Range{}
		}
		return r
	})
}

// commandLine reads a program and its arguments, which no shell sees.
func commandLine() kind[[]string] {
	word := schema{Type: []string{"string", "number", "boolean"}}
	return kind[[]string]{oneOrMany(word), func(v value) (words []string) {
		for _, item := range v.items(maxItems) {
			text, ok := item.text()
			if ok && (strings.ContainsRune(text, 0) || (len(words) == 0 && strings.TrimSpace(text) == "")) {
				item.fail("write it like [systemctl, is-active, nginx]", "has an empty program or a NUL character")
			}
			words = append(words, text)
		}
		if len(words) == 1 && strings.ContainsAny(words[0], " \t\n") {
			v.fail(`write it as a list, like [systemctl, is-active, nginx] or [sh, -c, "..."]`,
				"is one text with spaces, and no shell splits it")
		}
		return words
	}}
}

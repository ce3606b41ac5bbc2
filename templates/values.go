package templates

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// text returns a scalar as text. A list or a map is refused: Go's notation for it could pass for YAML.
func (m *meter) text(value any) string {
	switch value := value.(type) {
	case string:
		m.work(1 + len(value)/(4*bytesPerStep))
		return value
	case int:
		return strconv.Itoa(value)
	case bool, float64, uint8:
		return fmt.Sprint(value)
	}
	refuse("write a list or a map with toYaml, toJson, join or range", "the template uses %s where text is needed",
		describe(value))
	return ""
}

func describe(value any) string {
	switch reflect.ValueOf(value).Kind() {
	case reflect.Invalid:
		return "nothing"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a map"
	}
	return "a single value"
}

func (m *meter) integer(value any) int {
	if n, ok := value.(int); ok {
		return n
	}
	n, err := strconv.Atoi(strings.TrimSpace(m.text(value)))
	if err != nil {
		refuse("check the order of the arguments, and the var's value", "the template needs a whole number here")
	}
	return n
}

func (m *meter) boolean(value any) bool {
	switch text := m.text(value); strings.ToLower(text[:min(len(text), 6)]) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0", "":
		return false
	}
	refuse("set the var to true or false", "the template needs true or false here")
	return false
}

// isEmpty is true of nothing, and of empty text, lists and maps. False and 0 are values like any other.
func isEmpty(value any) bool {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.String, reflect.Slice, reflect.Map:
		return v.Len() == 0
	}
	return false
}

func fallback(otherwise, value any) any {
	if isEmpty(value) {
		return otherwise
	}
	return value
}

func (m *meter) required(message string, value any) any {
	if isEmpty(value) {
		refuse("set it under vars or with --var", "a required value is missing: %.200q", message)
	}
	return value
}

func (m *meter) hasKey(from, key any) bool { return m.lookUp(from, []any{key}, true) != nil }

// lookUp follows keys through maps, lists and fields. What is missing is nil if optional, and else an error.
func (m *meter) lookUp(from any, keys []any, optional bool) any {
	m.work(stepsPerValue)
	for _, key := range keys {
		var next reflect.Value
		switch v := reflect.ValueOf(from); v.Kind() {
		case reflect.Map:
			if next = v.MapIndex(reflect.ValueOf(m.text(key))); !next.IsValid() && !optional {
				panic(missingIndex(m.text(key)))
			}
		case reflect.Slice:
			if i := m.integer(key); i >= 0 && i < v.Len() {
				next = v.Index(i)
			} else if !optional {
				refuse("lists count from 0, and .Index from 1", "the index is outside a list of %d", v.Len())
			}
		case reflect.Struct:
			next = m.field(v, m.text(key))
		default:
			refuse("", "the template looks for a key in %s", describe(from))
		}
		if !next.IsValid() {
			return nil
		}
		from = next.Interface()
	}
	return from
}

// missingIndex does not name the key, which may itself be a var's value.
func missingIndex(key string) *Error {
	fault := missingKey(key)
	fault.Message = "the map has no entry for the key that index was given"
	return fault
}

func (m *meter) field(from reflect.Value, name string) reflect.Value {
	m.work(stepsPerValue)
	if field := from.FieldByName(name); field.IsValid() {
		return field
	}
	if nic, ok := from.Interface().(NIC); ok && name == "Address" {
		return reflect.ValueOf(nic.Address())
	}
	panic(&Error{Message: "the template reads a field that does not exist here", Hint: "a var is written .Vars.NAME",
		Missing: name})
}

// list and dict copy their items, which charges for them: nesting a list in itself must not double it for free.
func (m *meter) list(items ...any) any { return m.plain(reflect.ValueOf(items), 0) }

func (m *meter) dict(pairs ...any) any {
	if len(pairs)%2 != 0 {
		refuse("", "dict needs a value for each key")
	}
	entries := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		entries[m.text(pairs[i])] = pairs[i+1]
	}
	return m.plain(reflect.ValueOf(entries), 0)
}

// plain copies a value into scalars, []any and map[string]any.
func (m *meter) plain(v reflect.Value, depth int) any {
	const valueSize = stepsPerValue * bytesPerStep
	if m.reserve(valueSize); depth > maxNesting {
		refuse("", "the template nests a value more than %d deep", maxNesting)
	}
	entries := map[string]any{}
	switch v.Kind() {
	case reflect.Invalid:
		return nil
	case reflect.Interface:
		return m.plain(v.Elem(), depth)
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = m.plain(v.Index(i), depth+1)
		}
		return items
	case reflect.Map:
		for key, value := range v.Seq2() {
			m.reserve(2*valueSize + key.Len())
			entries[key.String()] = m.plain(value, depth+1)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if m.first && field.Name == "Domain" {
				continue
			}
			m.reserve(2 * valueSize)
			entries[field.Name] = m.plain(value, depth+1)
		}
	default:
		m.reserve(len(m.text(v.Interface())))
		return v.Interface()
	}
	return entries
}

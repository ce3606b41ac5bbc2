package lint

import (
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// valueType is a set of the types that the guest's YAML 1.1 reader gives to values.
type valueType int

const (
	null valueType = 1 << iota
	str
	boolean
	integer
	float
	date
	list
	mapping

	number  = integer | float
	scalar  = str | boolean | number | date
	anyType = null | scalar | list | mapping
)

func (t valueType) String() string {
	var names []string
	for _, known := range []struct {
		is   valueType
		name string
	}{
		{str, "text"}, {boolean, "true or false"}, {number, "a number"},
		{date, "a date"}, {list, "a list"}, {mapping, "a map"},
	} {
		if t&known.is != 0 {
			names = append(names, known.name)
		}
	}
	return strings.Join(names, " or ")
}

var (
	integer11 = pattern(`^[-+]?(0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	float11   = pattern(`^(([-+]?[0-9][0-9_]*\.|\.[0-9])[0-9_]*([eE][-+][0-9]+)?|` +
		`[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	date11 = pattern(`^(\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?([Tt]| +)\d\d?:\d\d:\d\d(\.\d*)?( *(Z|[-+]\d\d?(:\d\d)?))?)$`)
)

// typeOf returns the type that node has in the guest. The Go parser's own tags follow YAML 1.2, and differ.
func typeOf(node *yaml.Node) valueType {
	switch {
	case node == nil:
		return null
	case node.Kind == yaml.SequenceNode:
		return list
	case node.Kind == yaml.MappingNode:
		return mapping
	case strings.Contains(node.Value, jinjaMark):
		return anyType
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str" && node.Tag != "!!binary", node.Style == 0:
		return typeOfPlain(node.Value)
	}
	return str
}

func typeOfPlain(text string) valueType {
	const longestNumber = 200
	switch text {
	case "", "~", "null", "Null", "NULL":
		return null
	case "yes", "Yes", "YES", "no", "No", "NO", "true", "True", "TRUE", "false", "False", "FALSE",
		"on", "On", "ON", "off", "Off", "OFF":
		return boolean
	}
	switch {
	case len(text) > longestNumber || !strings.ContainsAny(text[:1], "0123456789+-."):
		return str
	case integer11().MatchString(text):
		return integer
	case float11().MatchString(text):
		return float
	case date11().MatchString(text):
		return date
	}
	return str
}

// survivesAsText reports whether Python prints node's value the way that it was written.
func survivesAsText(node *yaml.Node) bool {
	text := node.Value
	switch typeOf(node) {
	case boolean:
		return text == "True" || text == "False"
	case integer:
		digits := strings.TrimPrefix(text, "-")
		return text == "0" || (digits[0] != '0' && strings.Trim(digits, "0123456789") == "")
	case float:
		value, _ := strconv.ParseFloat(text, 64)
		printed := strconv.FormatFloat(value, 'f', -1, 64)
		return text == printed || (text == printed+".0" && !strings.Contains(printed, "."))
	case date:
		return len(text) == len(time.DateOnly)
	}
	return true
}

// isImpossibleDate reports a scalar that has a date's shape but is none, on which Python's reader gives up.
func isImpossibleDate(node *yaml.Node) bool {
	if typeOf(node) != date {
		return false
	}
	day, _, _ := strings.Cut(strings.NewReplacer("T", " ", "t", " ").Replace(node.Value), " ")
	parsed, err := time.Parse("2006-1-2", day)
	return err != nil || parsed.Year() == 0
}

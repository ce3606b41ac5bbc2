package pvesim

import (
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// rule checks one value, and returns Proxmox's complaint or "".
type rule func(value string) string

type rules map[string]rule

// params are a call's parameters, from its path, query and body.
type params url.Values

func (p params) get(key string) string { return url.Values(p).Get(key) }
func (p params) has(key string) bool   { return url.Values(p).Has(key) }
func (p params) on(key string) bool    { return p.get(key) == "1" }

func (p params) number(key string, fallback int) int {
	if n, err := strconv.Atoi(p.get(key)); err == nil {
		return n
	}
	return fallback
}

// verify refuses unknown, missing and ill-formed parameters, all at once.
func (rt *route) verify(given params, version Version) error {
	faults := map[string]string{}
	for key, values := range given {
		check, known := rt.params[key]
		switch {
		case !known:
			faults[key] = "property is not defined in schema and the schema does not allow additional properties"
		case len(values) > 1 && key != rt.array:
			faults[key] = "type check ('string') failed - got ARRAY"
		default:
			if complaint := check(values[0]); complaint != "" {
				faults[key] = complaint
			}
		}
	}
	for _, key := range rt.required {
		if !given.has(key) {
			faults[key] = "property is missing and it is not optional"
		}
	}
	for key, other := range rt.requires {
		switch {
		case !given.has(key) || given.has(other):
		case version >= V9:
			faults[other] = fmt.Sprintf("missing property required by '%s'", key)
		default:
			faults[other] = fmt.Sprintf("missing property - '%s' requires this property", key)
		}
	}
	return badParams(faults)
}

// lazyRegexp compiles on first use, which keeps the start of the program cheap.
func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

func anyText(string) string { return "" }

func boolean(v string) string {
	if v != "0" && v != "1" {
		return fmt.Sprintf("type check ('boolean') failed - got '%s'", v)
	}
	return ""
}

func decimal(v string) string {
	if _, err := strconv.ParseFloat(v, 64); err != nil {
		return fmt.Sprintf("type check ('number') failed - got '%s'", v)
	}
	return ""
}

func between(low, high int) rule {
	return func(v string) string {
		switch n, err := strconv.Atoi(v); {
		case err != nil:
			return fmt.Sprintf("type check ('integer') failed - got '%s'", v)
		case n < low:
			return fmt.Sprintf("value must have a minimum value of %d", low)
		case n > high:
			return fmt.Sprintf("value must have a maximum value of %d", high)
		}
		return ""
	}
}

func atLeast(low int) rule { return between(low, math.MaxInt) }

func oneOf(values ...string) rule {
	return func(v string) string {
		if slices.Contains(values, v) {
			return ""
		}
		return fmt.Sprintf("value '%s' does not have a value in the enumeration '%s'", v, strings.Join(values, ", "))
	}
}

func maxLength(n int) rule {
	return func(v string) string {
		if len([]rune(v)) > n {
			return fmt.Sprintf("value may only be %d characters long", n)
		}
		return ""
	}
}

func matching(expr string) rule {
	re := lazyRegexp("^(?:" + expr + ")$")
	return func(v string) string {
		if !re().MatchString(v) {
			return "value does not match the regex pattern"
		}
		return ""
	}
}

func invalidFormat(format string, args ...any) string {
	return "invalid format - " + fmt.Sprintf(format, args...) + "\n"
}

// format is a rule whose complaint names the value where it has a %s.
func format(expr, complaint string) rule {
	check := matching(expr)
	return func(v string) string {
		if check(v) != "" {
			return invalidFormat("%s", strings.ReplaceAll(complaint, "%s", v))
		}
		return ""
	}
}

func listOf(item rule) rule {
	return func(v string) string {
		for _, entry := range splitList(v) {
			if complaint := item(entry); complaint != "" {
				return complaint
			}
		}
		return ""
	}
}

func splitList(v string) []string {
	return strings.FieldsFunc(v, func(r rune) bool { return strings.ContainsRune(",; \t\n\x00", r) })
}

func vmID(v string) string {
	n, err := strconv.Atoi(v)
	if err != nil {
		return atLeast(0)(v)
	}
	if n < 100 || n > 999999999 || v != strconv.Itoa(n) {
		return invalidFormat("value does not look like a valid VM ID")
	}
	return ""
}

const dnsLabel = `[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?`

var (
	nodeName  = format(dnsLabel, "value does not look like a valid node name")
	dnsName   = format(`(`+dnsLabel+`\.)*`+dnsLabel, "value does not look like a valid DNS name")
	storageID = format(`(?i)[a-z][a-z0-9_.-]*[a-z0-9]`, "storage ID '%s' contains illegal characters")
	configID  = format(`(?i)[a-z][a-z0-9_-]+`, "invalid configuration ID '%s'")
	poolID    = format(`[A-Za-z0-9._-]+(/[A-Za-z0-9._-]+){0,2}`, "pool name '%s' contains invalid characters")
	tagList   = listOf(format(`(?i)[a-z0-9_][a-z0-9_+.-]*`, "invalid characters in tag"))
)

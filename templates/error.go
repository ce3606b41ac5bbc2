package templates

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Error is a fault in a template. It never holds a var's value.
type Error struct {
	Line, Column int // from 1; zero means unknown
	Message      string
	Hint         string
	Missing      string // the key, field or function that does not exist, if that is the fault
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// refuse stops a template function. text/template turns the panic into the error of Execute.
func refuse(hint, format string, args ...any) {
	panic(&Error{Message: fmt.Sprintf(format, args...), Hint: hint})
}

func missingKey(key string) *Error {
	return &Error{
		Message: fmt.Sprintf("the template reads %.40q, which is not set", key),
		Hint:    `set it under vars or with --var, or give it a fallback: | default "value"`,
		Missing: key,
	}
}

// explain takes text/template's error apart, since it has its position only as text and may quote content.
func (t *Template) explain(err error) *Error {
	var own *Error
	isOwn := errors.As(err, &own)
	layout := regexp.MustCompile(`(?s)^template: ` + rootName +
		`:(\d+)(?::(\d+))?: (?:executing ".*?" at <.*>: )?(.*)$`)
	parts := layout.FindStringSubmatch(err.Error())
	var fault Error
	switch {
	case isOwn:
		fault = *own
	case parts == nil:
		fault.Message = "the template cannot be rendered"
	default:
		fault = reword(parts[3])
	}
	if parts != nil {
		line, _ := strconv.Atoi(parts[1])
		fault.Line = line + t.headerLines
		if column, err := strconv.Atoi(parts[2]); err == nil {
			fault.Column = column + 1
		}
	}
	return &fault
}

func reword(problem string) Error {
	match := func(pattern string) string {
		if found := regexp.MustCompile(pattern).FindStringSubmatch(problem); found != nil {
			return found[1]
		}
		return ""
	}
	if key := match(`^map has no entry for key "(.*)"$`); key != "" {
		return *missingKey(key)
	}
	if name := match(`^function "(.*)" not defined$`); name != "" {
		shown := "a word"
		// Any text after {{ lands here, so only the words of other template languages are shown.
		const foreign = "v1 ds env include tpl lookup toYAML toJSON b64enc b64dec endif endfor"
		if slices.Contains(strings.Fields(foreign), name) {
			shown = strconv.Quote(name)
		}
		return Error{
			Message: "the template calls " + shown + ", which is not a function",
			Hint:    `a var is written .Vars.NAME; to pass braces on to another program, write {{ "{{" }}`,
			Missing: name,
		}
	}
	if field := match(`^can't evaluate field (\S+) in type`); field != "" {
		shown := "a field"
		if match(`^can't evaluate field ([A-Za-z]{1,20}) `) != "" {
			shown = "the field " + strconv.Quote(field)
		}
		return Error{
			Message: "the template reads " + shown + ", which does not exist here",
			Hint: "the fields are .Name, .Index, .Count, .Stack, .FQDN, .Vars, .NICs and .Groups, " +
				`with $ in front inside range and with; to pass braces on to another program, write {{ "{{" }}`,
			Missing: field,
		}
	}
	if strings.Contains(problem, "U+002D") {
		return Error{Message: "a name in a template cannot hold a hyphen", Hint: `write index .Vars "my-key"`}
	}
	return Error{Message: "template: " + withoutText(problem), Hint: "see docs/seeds.md for the syntax"}
}

// withoutText keeps of text/template's message only what is known to be its own words: the rest may be a secret that
// happens to stand between braces.
func withoutText(problem string) string {
	if strings.HasSuffix(problem, " in template clause") || strings.HasSuffix(problem, " in block clause") ||
		strings.HasSuffix(problem, " in define clause") {
		return `this action needs a name in double quotes, as in {{ template "name" . }}`
	}
	for _, rule := range [][2]string{
		{`^(unexpected (EOF|right paren|\{\{(end|else)\}\}))`, "$1"},
		{`^unexpected \. after term`, "unexpected dot after a value"},
		{`^unexpected .* in ([a-z ]+)$`, "unexpected word or sign in $1"},
		{`^(unclosed (action|comment|left paren)|unterminated (character constant|(raw )?quoted string))`, "$1"},
		{`^(bad|unrecognized) character`, "a character that cannot stand between braces"},
		{`^(bad|illegal) number syntax|^integer overflow|overflows int$`, "bad number"},
		{`^undefined variable`, "a $$variable is used that was not declared"},
		{`^template .* not defined$`, "it calls a template that no define gives"},
		{`^(missing value for [a-z ]+|empty command|comment ends before closing delimiter)$`, "$1"},
		{`^(\{\{(break|continue)\}\} outside \{\{range\}\}|non executable command in pipeline stage \d+)$`, "$1"},
		{`(multiple definition of template|malformed character constant|too many declarations)`, "$1"},
		{`^(can't give argument to non-function|wrong number of args for \w+: want [a-z0-9 ]+$)`, "$1"},
		{`^([A-Z][A-Za-z]+ has arguments) but cannot`, "$1, but is not a function"},
		{`is not a method but has arguments$`, "a var has arguments, but is not a function"},
		{`^(expected (bool|string|integer)|wrong type for value|invalid value)`, "an argument has the wrong type"},
		{`^(nil pointer|nil data)`, "it reads a field of something that is not set"},
		{`^error calling (\w+):`, "$1 cannot take these arguments"},
	} {
		pattern := regexp.MustCompile("(?s)" + rule[0])
		if match := pattern.FindStringSubmatchIndex(problem); match != nil {
			return string(pattern.ExpandString(nil, rule[1], problem, match))
		}
	}
	return "what stands between these braces cannot be used"
}

package templates

import (
	"errors"
	"fmt"
	"regexp"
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
		return Error{
			Message: fmt.Sprintf("the template calls %.40q, which is not a function", name),
			Hint:    `a var is written .Vars.NAME; to pass braces on to another program, write {{ "{{" }}`,
			Missing: name,
		}
	}
	if field := match(`^can't evaluate field (\S+) in type`); field != "" {
		return Error{
			Message: fmt.Sprintf("the template reads the field %.40q, which does not exist here", field),
			Hint: "the fields are .Name, .Index, .Count, .Stack, .Vars, .NICs and .Groups, " +
				`with $ in front inside range and with; to pass braces on to another program, write {{ "{{" }}`,
			Missing: field,
		}
	}
	if strings.Contains(problem, "U+002D") {
		return Error{Message: "a name in a template cannot hold a hyphen", Hint: `write index .Vars "my-key"`}
	}
	// What remains may quote a literal or a value, after one of these.
	for _, marker := range []string{`"`, "`", "; found ", "non-function ", "can't use "} {
		if before, _, found := strings.Cut(problem, marker); found {
			problem = before + strings.Trim(marker, "\"`") + "..."
		}
	}
	return Error{Message: "template: " + problem, Hint: "see docs/templates.md for the syntax"}
}

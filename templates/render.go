// Package templates renders the files of a NoCloud seed, from the user's templates or from built-in ones.
//
// It is pure: a template can reach no file, environment, clock or randomness, and its work is bounded, so it may
// come from a stranger.
package templates

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"text/template"
)

// Header is the first line that makes a file a template whatever its name.
const Header = "## template: go"

// rootName begins the position in each of text/template's errors.
const rootName = "seed"

// IsTemplate reports whether a file asks to be rendered, by its name or by its first line. Rendering is opt-in
// because real user-data is full of other programs' braces.
func IsTemplate(name string, text []byte) bool {
	_, hasHeader := cutHeader(text)
	return hasHeader || strings.HasSuffix(strings.ToLower(name), ".tmpl")
}

func cutHeader(text []byte) (body []byte, found bool) {
	rest, found := bytes.CutPrefix(text, []byte(Header))
	rest = bytes.TrimLeft(rest, " \t")
	if !found || (len(rest) > 0 && rest[0] != '\r' && rest[0] != '\n') {
		return text, false
	}
	return bytes.TrimPrefix(bytes.TrimLeft(rest, "\r"), []byte("\n")), true
}

// Renderer parses templates that share one budget of steps and output, such as those of one stack.
// Neither it nor its templates are safe for concurrent use.
type Renderer struct {
	meter  *meter
	funcs  template.FuncMap
	parsed map[string]*Template // by text
}

// NewRenderer returns a Renderer with a full budget.
func NewRenderer() *Renderer {
	m := &meter{}
	return &Renderer{meter: m, funcs: m.funcs(), parsed: map[string]*Template{}}
}

// NewFirstRenderer returns a Renderer that writes what the first release wrote, faults included. It serves to
// recognise that release's seeds, and to make them again.
func NewFirstRenderer() *Renderer {
	r := NewRenderer()
	r.meter.first = true
	return r
}

// Spent reports whether the budget is used up, so that every further Render fails.
func (r *Renderer) Spent() bool { return r.meter.spent() }

// Template is a parsed file.
type Template struct {
	tree        *template.Template
	meter       *meter
	headerLines int
}

// Parse reads a text/template, dropping a first line that is Header. Its error is an *Error.
func (r *Renderer) Parse(text []byte) (*Template, error) {
	if len(text) > maxSource || bytes.Count(text, []byte("{{")) > maxActions {
		return nil, &Error{
			Message: fmt.Sprintf("the template is larger than %d MiB or has more than %d actions", maxSource>>20,
				maxActions),
			Hint: "move bulky data into a var, or into a file that is not a template",
		}
	}
	if t := r.parsed[string(text)]; t != nil {
		return t, nil
	}
	t := &Template{meter: r.meter}
	body, hasHeader := cutHeader(text)
	if hasHeader {
		t.headerLines = 1
	}
	if err := r.meter.spend(stepsPerTemplate + len(body)); err != nil {
		return nil, err
	}
	var err error
	if t.tree, err = template.New(rootName).Option("missingkey=error").Funcs(r.funcs).Parse(string(body)); err != nil {
		return nil, t.explain(err)
	}
	for _, defined := range t.tree.Templates() {
		if err := r.instrument(defined.Root); err != nil {
			return nil, err
		}
	}
	t.tree.Funcs(r.meter.hooks())
	r.parsed[string(text)] = t
	return t, nil
}

// Render returns the file for one VM, which is never nil. Its error is an *Error, or the context's.
func (t *Template) Render(ctx context.Context, data Data) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t.meter.file = fileMeter{done: ctx.Done(), output: t.meter.file.output[:0]}
	if err := t.tree.Execute(t.meter, data); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, t.explain(err)
	}
	return append([]byte{}, t.meter.file.output...), nil
}

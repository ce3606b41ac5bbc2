// Package diag describes what is wrong with a user's input, and where.
package diag

import (
	"fmt"
	"slices"
	"strings"
)

// Position is a place in an input file. Line and Column count from 1; zero means unknown.
type Position struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Severity says whether a finding stops the run.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one fault. Message names the cause and Hint the fix; neither quotes a secret.
type Finding struct {
	Position
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Hint     string   `json:"hint,omitempty"`
}

func (f Finding) String() string {
	text := fmt.Sprintf("%s: %s", f.Severity, f.Message)
	if where := f.Position.String(); where != "" {
		text = where + ": " + text
	}
	if f.Hint != "" {
		text += "\n  fix: " + f.Hint
	}
	return text
}

// List is every finding of one pass. As an error, it means that the input is wrong.
type List []Finding

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, f := range l {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}

// Err returns the list, warnings included, if it holds an error, and nil otherwise.
func (l List) Err() error {
	if slices.ContainsFunc(l, func(f Finding) bool { return f.Severity == Error }) {
		return l
	}
	return nil
}

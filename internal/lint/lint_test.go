package lint_test

import (
	"testing"

	"seedd/internal/diag"
	"seedd/internal/lint"
)

// check takes one file the way that a manifest's goes: repaired, then linted.
func check(tb testing.TB, kind lint.Kind, raw string) diag.List {
	tb.Helper()
	content, err := lint.Repair(kind, []byte(raw))
	if err != nil {
		tb.Fatal(err)
	}
	return lint.Stack([]lint.VM{{Name: "web", Files: []lint.File{{Kind: kind, Content: content, At: diag.Position{File: "f"}}}}})
}

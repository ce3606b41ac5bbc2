package manifest

import (
	"cmp"
	"fmt"
	"slices"

	"seedd/internal/report/diag"
)

// findings collects faults, each once however many VMs inherit it.
type findings struct {
	file    string // the manifest
	strict  bool
	list    diag.List
	seen    map[diag.Finding]bool
	errors  int // repeats and those left out included
	omitted diag.Severity
}

func newFindings(opts Options) *findings {
	return &findings{file: opts.File, strict: opts.Strict, seen: map[diag.Finding]bool{}}
}

// result returns the stack with the warnings, or else all findings as the error.
func (f *findings) result(stack *Stack) (*Stack, error) {
	all := f.sorted()
	if err := all.Err(); err != nil {
		return nil, err
	}
	stack.Warnings = all
	return stack, nil
}

func (f *findings) add(finding diag.Finding) {
	if f.strict {
		finding.Severity = diag.Error
	}
	if finding.Severity == diag.Error {
		f.errors++
	}
	switch {
	case f.seen[finding]:
	case len(f.list) < maxFindings, f.errors == 1 && finding.Severity == diag.Error:
		f.seen[finding] = true
		f.list = append(f.list, finding)
	case f.omitted != diag.Error:
		f.omitted = finding.Severity
	}
}

func (f *findings) fail(at diag.Position, message, hint string) {
	f.add(diag.Finding{Position: at, Severity: diag.Error, Message: message, Hint: hint})
}

func (f *findings) warn(at diag.Position, message, hint string) {
	f.add(diag.Finding{Position: at, Severity: diag.Warning, Message: message, Hint: hint})
}

// flooded reports that no further finding would be shown, so that looking for more is wasted.
func (f *findings) flooded() bool { return f.omitted == diag.Error }

// sorted returns the findings in reading order, the manifest's first.
func (f *findings) sorted() diag.List {
	file := func(finding diag.Finding) string {
		if finding.File == f.file {
			return ""
		}
		return finding.File
	}
	slices.SortStableFunc(f.list, func(a, b diag.Finding) int {
		return cmp.Or(cmp.Compare(file(a), file(b)), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	if f.omitted == "" {
		return f.list
	}
	message := fmt.Sprintf("only the first %d findings are shown", maxFindings)
	return append(f.list, diag.Finding{Severity: f.omitted, Message: message})
}

// didYouMean returns a hint that names the known word closest to a mistyped one, or else otherwise.
func (f *findings) didYouMean(word string, known []string, otherwise string) string {
	const maxComparisons = 20_000
	if len(known)*len(f.list) > maxComparisons {
		return otherwise
	}
	if closest := diag.Closest(word, known); closest != "" {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return otherwise
}

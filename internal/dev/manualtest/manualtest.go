// Package manualtest lets tests read the manual, and holds its generated tables to the code that they come from.
package manualtest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// writeVariable is set by make reference. Stale text is then replaced, in place of failing its test.
const writeVariable = "SEEDD_WRITE_REFERENCE"

// Page returns a file of the folder docs.
func Page(tb testing.TB, name string) string {
	tb.Helper()
	return read(tb, inRepository(tb, "docs", name))
}

// File demands that a file of the folder docs has this text.
func File(tb testing.TB, name, text string) {
	tb.Helper()
	switch {
	case Page(tb, name) == text:
	case os.Getenv(writeVariable) == "":
		tb.Errorf("docs/%s is stale: run make reference", name)
	default:
		must(tb, os.WriteFile(inRepository(tb, "docs", name), []byte(text), 0o644))
	}
}

// Table demands that these rows follow the line "<!-- generated: NAME -->" and the table's head on a page.
func Table(tb testing.TB, page, name string, rows [][]string) {
	tb.Helper()
	text := Page(tb, page)
	at := regexp.MustCompile(`<!-- generated: ` + name + ` -->\n.*\n.*\n((?:\|.*\n)*)`).FindStringSubmatchIndex(text)
	if at == nil || len(rows) == 0 {
		tb.Fatalf("docs/%s has no place for the %d rows of %s", page, len(rows), name)
	}
	var table strings.Builder
	for _, row := range rows {
		table.WriteString("|")
		for _, cell := range row {
			table.WriteString(strings.TrimRight(" "+strings.ReplaceAll(cell, "|", `\|`), " ") + " |")
		}
		table.WriteString("\n")
	}
	File(tb, page, text[:at[2]]+table.String()+text[at[3]:])
}

// Code sets names as code, with commas between.
func Code(names ...string) string {
	if len(names) == 0 {
		return ""
	}
	return "`" + strings.Join(names, "`, `") + "`"
}

// Sentence makes a cell of a help text or a comment.
func Sentence(text string) string {
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".")
}

// Commented returns a row for each line of some packages that ends in the pattern: the name that the pattern captures,
// and the comment behind it. A line without a comment fails the test.
func Commented(tb testing.TB, pattern string, packages ...string) (rows [][]string) {
	tb.Helper()
	line := regexp.MustCompile(`(?m)` + pattern + `(?: +// (.+))?$`)
	for _, match := range line.FindAllStringSubmatch(Source(tb, packages...), -1) {
		if match[2] == "" {
			tb.Fatalf("%s needs a comment on its line, for the manual", match[1])
		}
		rows = append(rows, []string{Code(match[1]), Sentence(match[2])})
	}
	return rows
}

// Source returns the code of some packages, without their tests.
func Source(tb testing.TB, packages ...string) string {
	tb.Helper()
	var source strings.Builder
	for _, dir := range packages {
		paths, err := filepath.Glob(inRepository(tb, dir, "*.go"))
		must(tb, err)
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				source.WriteString(read(tb, path))
			}
		}
	}
	return source.String()
}

func inRepository(tb testing.TB, elem ...string) string {
	tb.Helper()
	dir, err := os.Getwd()
	must(tb, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, filepath.Join(elem...))
		}
	}
	tb.Fatal("the test runs outside the repository")
	return ""
}

func read(tb testing.TB, path string) string {
	tb.Helper()
	text, err := os.ReadFile(path)
	must(tb, err)
	return string(text)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

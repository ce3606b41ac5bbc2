// Package console renders events and reports for people: live on a terminal, and as plain lines elsewhere.
package console

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
)

// Style says what an output can show.
type Style struct {
	Terminal bool
	Color    bool
	Quiet    bool // no progress is wanted
}

// color is an SGR parameter.
type color string

const (
	plain  color = ""
	bold   color = "1"
	faint  color = "2"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
)

func (s Style) paint(c color, words string) string {
	if !s.Color || c == plain || words == "" {
		return words
	}
	return "\x1b[" + string(c) + "m" + words + "\x1b[0m"
}

// colorOf suits any result, action, state or status.
func colorOf(word string) color {
	switch word {
	case "created", "create", "updated", "update", "removed", "ok":
		return green
	case "failed", "remove", "replace", "unreachable":
		return red
	case "drifted", "extra", "skipped", "kept", "incomplete", "unconfirmed", "wait", "warning":
		return yellow
	case "unchanged", "unknown":
		return faint
	}
	return plain
}

// text keeps what came from a user, a guest or a server from steering the terminal.
func text(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, s)
}

// gap returns the spaces that fill words up to a width.
func gap(words string, width int) string {
	return strings.Repeat(" ", max(0, width-runewidth.StringWidth(words)))
}

// Counted returns the number and its noun, in the plural if need be.
func Counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// tally counts words, and keeps the order in which they first came.
type tally struct {
	words  []string
	counts map[string]int
}

func (t *tally) add(word string) {
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	if t.counts[word]++; t.counts[word] == 1 {
		t.words = append(t.words, word)
	}
}

func (t *tally) String() string {
	parts := make([]string, len(t.words))
	for i, word := range t.words {
		parts[i] = fmt.Sprintf("%d %s", t.counts[word], word)
	}
	return strings.Join(parts, ", ")
}

// nameList joins names, and writes three or more that count up as "web-1 to web-9".
func nameList(names []string) string {
	var parts []string
	for len(names) > 0 {
		run := 1
		for run < len(names) && follows(names[run-1], names[run]) {
			run++
		}
		if run < 3 {
			parts = append(parts, names[:run]...)
		} else {
			parts = append(parts, names[0]+" to "+names[run-1])
		}
		names = names[run:]
	}
	return strings.Join(parts, ", ")
}

func follows(name, next string) bool {
	stem := strings.TrimRight(name, "0123456789")
	number, err := strconv.Atoi(name[len(stem):])
	return err == nil && next == stem+strconv.Itoa(number+1)
}

// List prints a title, and below it a line for each item.
func List(out io.Writer, title string, items []string) {
	fmt.Fprintln(out, title)
	for _, item := range items {
		fmt.Fprintln(out, " ", text(item))
	}
}

// Excerpt prints a guest's text under a heading, if there is any.
// It keeps lines and tabs, and nothing else that steers.
func Excerpt(out io.Writer, heading, content string) {
	if content != "" {
		fmt.Fprintf(out, "==> %s <==\n", heading)
	}
	for line := range strings.Lines(content) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		for i := range cells {
			cells[i] = text(cells[i])
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
}

// Package console renders events and reports for people: live on a terminal, and as plain lines elsewhere.
package console

import (
	"strings"
	"unicode"
)

// Style says what an output can show.
type Style struct {
	Terminal bool
	Color    bool
}

// text keeps what came from a user, a guest or a server from steering the terminal.
func text(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, s)
}

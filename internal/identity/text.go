package identity

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// WithText puts the manifest's description into the text below the mark, in place of the one that
// the mark remembers. If somebody edited that one, it stays as their note: nothing of theirs is lost.
func (m Mark) WithText(rest, text string) (Mark, string) {
	wanted := lines(text)
	if fingerprint(wanted) == m.Text {
		return m, rest
	}
	have := lines(rest)
	from, to := find(have, m.Text)
	m.Text = fingerprint(wanted)
	return m, strings.Join(slices.Replace(have, from, to, wanted...), "\n")
}

// lines drops the trailing white space that Proxmox does not keep.
func lines(text string) []string {
	var all []string
	for line := range strings.Lines(strings.TrimRight(text, " \t\r\n")) {
		all = append(all, strings.TrimRight(line, " \t\r\n"))
	}
	return all
}

// fingerprint is the number of lines and a digest of them.
func fingerprint(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return fmt.Sprintf("%d:%x", len(lines), sum[:4])
}

// find returns the run of lines that has the fingerprint, or an empty one at the top.
func find(lines []string, wanted string) (from, to int) {
	count, _, _ := strings.Cut(wanted, ":")
	n, _ := strconv.Atoi(count)
	for i := 0; n > 0 && n <= len(lines)-i; i++ {
		if fingerprint(lines[i:i+n]) == wanted {
			return i, i + n
		}
	}
	return 0, 0
}

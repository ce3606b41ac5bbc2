package lint

import (
	"bytes"
	"regexp"
)

// jinjaMark stands for a Jinja expression. A value that holds it can turn out to be anything.
const jinjaMark = "\ue001"

var (
	seeddField    = pattern(`^(?:[^}]*[\s($|-])?\.(Name|Index|Count|Stack|Vars|NICs|Groups)\b`)
	goAction      = pattern(`^-?\s*\.[A-Za-z]`)
	instanceData  = pattern(`^-?\s*(v1|ds)\.[a-z]`)
	jinjaHeadline = pattern(`(?i)^##\s*template:\s*jinja\s*$`)
)

// findAction returns the offset of the first {{ whose inside matches, or -1.
func findAction(text []byte, inside *regexp.Regexp) int {
	const enough, longest = 10_000, 200
	offset := 0
	for range enough {
		i := bytes.Index(text[offset:], []byte("{{"))
		if i < 0 {
			break
		}
		if offset += i + 2; inside.Match(head(text[offset:], longest)) {
			return offset - 2
		}
	}
	return -1
}

// templateFields warns of placeholders that nothing is going to fill in.
func (c *checker) templateFields(text []byte) {
	if i := findAction(text, seeddField()); i >= 0 && !c.template {
		c.warn(lineAt(text, i), "this mentions a field of seedd's templates, but the file is not a template, "+
			"so the guest gets the braces as they are",
			`if seedd should fill it in, end the file's name in .tmpl or make "## template: go" its first line`)
	}
	if form := cloudInitForm(text); form == cloudConfig || form == script {
		if i := findAction(text, instanceData()); i >= 0 && !bytes.Contains(text, []byte("## template:")) {
			c.warn(lineAt(text, i), "this looks like cloud-init's Jinja, but the file has no Jinja header, "+
				"so the guest gets the braces as they are",
				`make "## template: jinja" the first line`)
		}
	}
}

// jinja checks as much of a template as is certain before the guest renders it.
func (c *checker) jinja(text []byte) {
	first, body, _ := bytes.Cut(text, []byte("\n"))
	if !jinjaHeadline().Match(head(first, 200)) {
		c.fail(lineOne, "the Jinja header is not alone on the very first line, so the guest ignores all of it",
			`make "## template: jinja" the first line, with no blank line above it`)
		return
	}
	inner := c.frame.below(1)
	inner.indented = true
	c.within(inner, func() {
		if !c.spend(len(body)*yamlByteWork) || !c.jinjaSyntax(body) {
			return
		}
		hasStatements := bytes.Contains(body, []byte("{%")) || bytes.Contains(body, []byte("{#"))
		if i := findAction(body, goAction()); i >= 0 && !hasStatements {
			c.fail(lineAt(body, i),
				"Jinja cannot read this Go template expression, so the guest ignores the whole file",
				"put it between {% raw %} and {% endraw %}")
		}
		switch form := cloudInitForm(body); {
		case bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")):
		case form == unknown:
			c.unrecognised(body)
		case !hasStatements && (form == cloudConfig || form == script):
			if marked := markExpressions(body); !bytes.Contains(marked, []byte("{{")) {
				c.as(form, marked)
			}
		}
	})
}

// markExpressions replaces each {{ }} that stays on its line with jinjaMark.
func markExpressions(text []byte) []byte {
	marked := make([]byte, 0, len(text))
	for line := range bytes.Lines(text) {
		for {
			before, rest, opened := bytes.Cut(line, []byte("{{"))
			_, after, closed := bytes.Cut(rest, []byte("}}"))
			if !opened || !closed {
				break
			}
			marked, line = append(append(marked, before...), jinjaMark...), after
		}
		marked = append(marked, line...)
	}
	return marked
}

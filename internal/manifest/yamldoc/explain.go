package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

const (
	oddSpaceHint = "replace it with an ordinary space; text copied from a web page or a chat often has these"
	tooDeepHint  = "flatten the structure"
)

func tooDeep() string { return fmt.Sprintf("the YAML is nested more than %d levels deep", maxDepth) }

func oddSpaceMessage(space rune) string {
	name := "special space"
	if space == '\u00a0' || space == '\u202f' {
		name = "no-break space"
	}
	return fmt.Sprintf("a %s (%U) stands where YAML needs an ordinary space", name, space)
}

// explain turns the parser's error into its likeliest cause.
func explain(file string, text []byte, err error) diag.List {
	var failure *yaml.LoadError
	if !errors.As(err, &failure) {
		return fault(diag.Position{File: file}, "this is not valid YAML", "")
	}
	if failure.Stage == yaml.ReaderStage {
		return unreadable(file, text)
	}
	at := diag.Position{File: file, Line: failure.Mark.Line, Column: failure.Mark.Column}
	if cause := invisibleCause(at, text); cause != nil {
		return cause
	}
	message, hint := reword(failure.Message)
	if opened := failure.ContextMark; opened.Line > 0 && opened.Line < at.Line {
		if strings.Contains(failure.ContextMsg, "quoted") || strings.Contains(failure.ContextMsg, "simple key") {
			at.Line, at.Column = opened.Line, opened.Column
		} else {
			message += fmt.Sprintf(" (in what starts on line %d)", opened.Line)
		}
	}
	return fault(at, message, hint)
}

// reword says what a parser message means. Those that quote the input are replaced whole.
func reword(problem string) (message, hint string) {
	has := func(part string) bool { return strings.Contains(problem, part) }
	switch {
	case has("max depth"):
		return tooDeep(), tooDeepHint
	case has("unknown anchor"):
		return "this alias names no anchor", "define the &anchor above it, or quote a value that begins with *"
	case has("tag"):
		return "YAML reads this as a tag, and it is not a valid one", "quote a value that begins with !"
	case has("tab"):
		return "a tab is used for indentation, which YAML forbids", "indent with spaces"
	case has("mapping values are not allowed"):
		problem, hint = "a colon stands where no key can be",
			`quote a value that contains ": ", and check the indentation`
	case has("could not find expected ':'"):
		problem, hint = "this key has no colon", "write key: value, with a space after the colon"
	case has("expected key"), has("'-' indicator"), has("sequence entries are not allowed"):
		problem, hint = "this does not fit the map or list around it",
			"line it up with its neighbours, and check the quotes"
	case has("cannot start any token"):
		problem, hint = "no value can begin with this character", "quote the value"
	case has("unexpected end of stream"), has("unexpected document indicator"):
		problem, hint = "this quote is never closed", "add the closing quote"
	case has("escape"), has("hexadecimal"):
		problem, hint = "a backslash in double quotes begins no valid escape",
			"use single quotes, or double the backslash"
	case has("expected ','"):
		hint = "add the missing comma or closing bracket"
	}
	return "YAML syntax: " + problem, hint
}

// invisibleCause looks up to the failing line for what pasting brings along: fences, odd spaces and tabs.
func invisibleCause(failed diag.Position, text []byte) diag.List {
	at := diag.Position{File: failed.File}
	for line := range strings.Lines(string(text)) {
		if at.Line++; at.Line > failed.Line {
			break
		}
		rest := strings.TrimLeft(line, " ")
		at.Column = len(line) - len(rest) + 1
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			return fault(at, "a Markdown code fence is not YAML", "remove the fence lines at the top and the bottom")
		}
		if (strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*")) && failed.Line-at.Line <= 2 {
			return fault(at, "neither JSON nor YAML has comments of this kind",
				"begin the comment with #, or remove it")
		}
		if at.Line == failed.Line && strings.HasPrefix(rest, "\t") && !isJSONLike(text) {
			message, hint := reword("tab")
			return fault(at, message, hint)
		}
		if space, found := structuralSpace(rest); found && at.Line >= failed.Line-1 {
			return fault(at, oddSpaceMessage(space), oddSpaceHint)
		}
	}
	return nil
}

func isJSONLike(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) }

// unreadable finds the character that the parser's reader refused, since its error has no line.
func unreadable(file string, text []byte) diag.List {
	at := diag.Position{File: file, Line: 1, Column: 1}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			return fault(at, "this byte is not UTF-8", "save the file as UTF-8")
		case r == '\n':
			at.Line, at.Column = at.Line+1, 0
		case unicode.IsControl(r) && !unicode.IsSpace(r), r == '\v', r == '\f', r == 0xFFFE, r == 0xFFFF:
			return fault(at, fmt.Sprintf("YAML does not allow the control character %U", r), "remove it")
		}
		at.Column++
		text = text[size:]
	}
	return fault(diag.Position{File: file}, "this is not YAML text", "save the file as UTF-8")
}

// misplacedSpace finds an odd space that parsed, but turned indentation, a list item or a pair into plain text.
func misplacedSpace(node *yaml.Node) (rune, bool) {
	if node.Kind != yaml.ScalarNode || node.Style != 0 {
		return 0, false
	}
	return structuralSpace(node.Value)
}

// structuralSpace reports an odd space at the start of text, or after its leading dash or key.
func structuralSpace(text string) (rune, bool) {
	text = strings.TrimLeft(text, "- ")
	afterWord := strings.TrimLeftFunc(text, func(r rune) bool {
		return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(`_-"`, r))
	})
	if rest, isKey := strings.CutPrefix(afterWord, ":"); isKey {
		text = rest
	}
	r, _ := utf8.DecodeRuneInString(text)
	return r, (r != ' ' && unicode.Is(unicode.Zs, r)) || r == '\u200b'
}

// joinSurrogates rewrites JSON's two-part escapes, which YAML lacks, as the characters that they stand for.
func joinSurrogates(text []byte) []byte {
	if (!bytes.Contains(text, []byte(`\ud`)) && !bytes.Contains(text, []byte(`\uD`))) || !json.Valid(text) {
		return text
	}
	escapes := regexp.MustCompile(`(?i)\\\\|\\ud[89ab]..\\ud[c-f]..`)
	return escapes.ReplaceAllFunc(text, func(escape []byte) []byte {
		var character string
		if len(escape) == 2 || json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &character) != nil {
			return escape
		}
		return []byte(character)
	})
}

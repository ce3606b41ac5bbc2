package lint

import (
	"bytes"
	"slices"
	"strings"
)

var (
	jinjaOpening = pattern(`\{[{%#]`)
	jinjaTag     = pattern(`^[-+]?\s*(\w*)`)
	jinjaEndRaw  = pattern(`\{%[-+]?\s*endraw\s*[-+]?%\}`)
)

// jinjaBlock is a statement that waits for its end.
type jinjaBlock struct {
	tag    string
	offset int
}

// jinjaSyntax reports the first delimiter or block that does not pair up, and whether there was none.
func (c *checker) jinjaSyntax(text []byte) bool {
	offset, cause, hint := jinjaFault(text)
	if cause != "" {
		c.fail(lineAt(text, offset), cause+", so Jinja fails and the guest ignores the whole file", hint)
	}
	return cause == ""
}

func jinjaFault(text []byte) (offset int, cause, hint string) {
	const literal = "; put braces that are not meant for Jinja between {% raw %} and {% endraw %}"
	var open []jinjaBlock
	for next := 0; ; {
		found := jinjaOpening().FindIndex(text[next:])
		if found == nil {
			break
		}
		offset, next = next+found[0], next+found[1]
		opening := string(text[offset:next])
		closing := map[string]string{"{{": "}}", "{%": "%}", "{#": "#}"}[opening]
		size := jinjaTagSize(text[next:], closing)
		if size < 0 {
			return offset, "this " + opening + " is never closed", "end it with " + closing + literal
		}
		inside := text[next : next+size]
		if next += size + len(closing); opening != "{%" {
			continue
		}
		tag, innermost := string(jinjaTag().FindSubmatch(inside)[1]), ""
		if len(open) > 0 {
			innermost = open[len(open)-1].tag
		}
		is := func(tags string) bool { return slices.Contains(strings.Fields(tags), tag) }
		switch {
		case tag == "raw":
			end := jinjaEndRaw().FindIndex(text[next:])
			if end == nil && len(bytes.TrimSuffix(text[next:], []byte("\n"))) == 0 {
				continue
			} else if end == nil {
				return offset, "this raw block is never closed", "end it with {% endraw %}"
			}
			next += end[1]
		case is("if for macro call filter block with autoescape"), tag == "set" && !bytes.Contains(inside, []byte("=")):
			open = append(open, jinjaBlock{tag, offset})
		case innermost != "" && tag == "end"+innermost:
			open = open[:len(open)-1]
		case is("elif else") && innermost == "if", tag == "else" && innermost == "for":
		case is("set do include import from extends print"):
		case innermost != "" && (strings.HasPrefix(tag, "end") || is("elif else")):
			return offset, "this statement does not fit the open " + innermost + " block",
				"first close that with {% end" + innermost + " %}"
		default:
			return offset, "Jinja knows no such statement here", "check its spelling, and what it belongs to" + literal
		}
	}
	if len(open) > 0 {
		last := open[len(open)-1]
		return last.offset, "this " + last.tag + " block is never closed", "end it with {% end" + last.tag + " %}"
	}
	return 0, "", ""
}

// jinjaTagSize returns the offset of closing, or -1. Quotes and braces hide it, but not in a comment.
func jinjaTagSize(text []byte, closing string) int {
	if closing == "#}" {
		return bytes.Index(text, []byte(closing))
	}
	var quote byte
	depth := 0
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case quote != 0 && b == '\\':
			i++
		case quote != 0 && b == quote:
			quote = 0
		case quote != 0:
		case depth == 0 && bytes.HasPrefix(text[i:], []byte(closing)):
			return i
		case b == '"' || b == '\'':
			quote = b
		case b == '{':
			depth++
		case b == '}' && depth == 0:
			return -1
		case b == '}':
			depth--
		}
	}
	return -1
}

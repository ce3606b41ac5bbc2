package lint

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

const (
	// maxWork bounds the time that one stack can take. Looking at a byte costs 1.
	maxWork      = 256 << 20
	yamlByteWork = 5
	nodeWork     = 100
	partWork     = 5000
	// maxFindings is for each severity in one file.
	maxFindings = 50
)

// checker gathers the verdict on one file.
type checker struct {
	reading
	rules   *rules
	work    *int
	verdict *verdict

	frame            frame
	errors, warnings int
	empty            diag.Severity       // of a key or an item without a value; none if the document may have them
	windows          bool                // the current cloud-config seems to be for cloudbase-init
	judged           map[*yaml.Node]bool // scalars of the current document whose type a rule has looked at
	lists            map[string]bool     // top-level keys that earlier cloud-config parts gave a list
}

// frame says where the text being checked lies in the file: it may be a part of it, or decoded from one.
type frame struct {
	offset    int  // lines above the text
	decodedAt int  // the file's line where the encoded text starts, or 0
	indented  bool // the text's columns are not the file's
	depth     int
	merges    bool // the part's header says how to merge it
}

// below is the frame of a text that starts after so many lines of this one.
func (f frame) below(lines int) frame {
	f.offset += lines
	f.depth++
	return f
}

// decoded is the frame of what the text at line decodes to.
func (f frame) decoded(line int) frame {
	if f.decodedAt == 0 {
		f.decodedAt = f.offset + line
	}
	f.offset = 0
	f.depth++
	return f
}

func (c *checker) within(inner frame, check func()) {
	const maxNesting = 16
	if inner.depth > maxNesting {
		c.fail(lineOne, fmt.Sprintf("parts are nested more than %d levels deep", maxNesting),
			"put the parts side by side")
		return
	}
	outer := c.frame
	c.frame = inner
	check()
	c.frame = outer
}

// spend reports whether there is work left to do this much.
func (c *checker) spend(work int) bool {
	if *c.work < 0 {
		return false
	}
	if *c.work -= work; *c.work < 0 {
		c.verdict.findings = append(c.verdict.findings, diag.Finding{
			Severity: diag.Warning,
			Message:  "the stack has too much distinct seed text to check; from this file on, none was checked",
			Hint:     "let VMs share files, or split the stack",
		})
	}
	return *c.work >= 0
}

func (c *checker) fail(at diag.Position, message, hint string) { c.add(diag.Error, at, message, hint) }

func (c *checker) warn(at diag.Position, message, hint string) {
	c.add(diag.Warning, at, message, hint)
}

// warnAside puts a warning into a list that holds only for some VMs.
func (c *checker) warnAside(list *diag.List, at diag.Position, message, hint string) {
	before := len(c.verdict.findings)
	c.warn(at, message, hint)
	*list, c.verdict.findings = append(*list, c.verdict.findings[before:]...), c.verdict.findings[:before]
}

func (c *checker) add(severity diag.Severity, at diag.Position, message, hint string) {
	count := &c.warnings
	if severity == diag.Error {
		count = &c.errors
	}
	if *count++; *count > maxFindings+1 {
		return
	} else if *count > maxFindings {
		message = fmt.Sprintf("there are more than %d %ss; the rest are not shown", maxFindings, severity)
		hint = "fix these first"
	}
	at.Line = max(at.Line, 1) + c.frame.offset
	if c.frame.decodedAt > 0 {
		message += fmt.Sprintf(" (line %d after decoding)", at.Line)
		at = diag.Position{Line: c.frame.decodedAt}
	} else if c.frame.indented {
		at.Column = 0
	}
	c.verdict.findings = append(c.verdict.findings,
		diag.Finding{Position: at, Severity: severity, Message: message, Hint: hint})
}

var lineOne = diag.Position{Line: 1}

func at(node *yaml.Node) diag.Position {
	return diag.Position{Line: node.Line, Column: node.Column}
}

// lineAt returns the line of the byte at offset.
func lineAt(text []byte, offset int) diag.Position {
	return diag.Position{Line: 1 + bytes.Count(text[:offset], []byte("\n"))}
}

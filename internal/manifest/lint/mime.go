package lint

import (
	"bytes"
	"encoding/base64"
	"io"
	"mime/quotedprintable"
	"strings"

	"seedd/internal/report/diag"
)

// The standard library's MIME reader refuses much that Python's accepts, and knows no line numbers.

var boundaryParameter = pattern(`(?i)boundary\s*=\s*(?:"([^"]*)"|([^;\s]*))`)

// entity is a MIME message or one of its parts.
type entity struct {
	headers     map[string]string // by lower-case name
	headerLines int
	body        []byte
}

func readEntity(text []byte) entity {
	const maxHeaderBytes = 16 << 10
	e := entity{headers: map[string]string{}, body: text}
	var name string
	for line := range bytes.Lines(head(text, maxHeaderBytes)) {
		value := string(bytes.TrimSpace(line))
		blank := len(bytes.TrimRight(line, "\r\n")) == 0
		switch {
		case blank:
		case line[0] == ' ' || line[0] == '\t':
			e.headers[name] += " " + value
		case mailHeader().Match(line):
			name, value, _ = strings.Cut(value, ":")
			name = strings.ToLower(name)
			e.headers[name] = strings.TrimSpace(value)
		default:
			return e
		}
		e.headerLines, e.body = e.headerLines+1, e.body[len(line):]
		if blank {
			break
		}
	}
	return e
}

func (e entity) mediaType() string {
	mediaType, _, _ := strings.Cut(e.headers["content-type"], ";")
	if mediaType = strings.ToLower(strings.TrimSpace(mediaType)); mediaType == "" {
		return "text/plain"
	}
	return mediaType
}

// message checks a MIME message, or one part of it.
func (c *checker) message(text []byte) {
	if !c.spend(partWork) {
		return
	}
	e := readEntity(text)
	body := c.frame.below(e.headerLines)
	body.merges = e.headers["merge-type"]+e.headers["x-merge-type"] != ""
	c.within(body, func() {
		if strings.HasPrefix(e.mediaType(), "multipart/") {
			c.parts(e)
		} else {
			c.transferred(e)
		}
	})
}

func (c *checker) parts(e entity) {
	var delimiter string
	if match := boundaryParameter().FindStringSubmatch(e.headers["content-type"]); match != nil {
		delimiter = "--" + match[1] + match[2]
	}
	start, startLine, offset, number := -1, 0, 0, 0
	checkUpTo := func(end int) {
		if start >= 0 {
			c.within(c.frame.below(startLine), func() { c.message(trimLineEnd(e.body[start:end])) })
		}
	}
	for line := range bytes.Lines(e.body) {
		number++
		if rest, found := bytes.CutPrefix(line, []byte(delimiter)); found && delimiter != "" {
			switch string(bytes.TrimRight(rest, " \t\r\n")) {
			case "":
				checkUpTo(offset)
				start, startLine = offset+len(line), number
			case "--":
				checkUpTo(offset)
				return
			}
		}
		offset += len(line)
	}
	checkUpTo(offset)
	if start < 0 {
		c.fail(lineOne, "no line matches the boundary in Content-Type, so the guest finds no parts",
			"start each part with two hyphens and the boundary")
	}
}

// trimLineEnd takes off the line end that belongs to the next boundary.
func trimLineEnd(part []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(part, []byte("\n")), []byte("\r"))
}

// transferred undoes a part's transfer encoding, and checks what is inside.
func (c *checker) transferred(e entity) {
	var decoder io.Reader
	switch strings.ToLower(e.headers["content-transfer-encoding"]) {
	case "base64":
		decoder = base64Reader(e.body)
	case "quoted-printable":
		decoder = quotedprintable.NewReader(bytes.NewReader(e.body))
	default:
		if formOf(e.body) != windowsScript {
			c.rawMailText(e.body, "cloud-init reads this part as plain mail text", "encode the part as base64")
		}
		c.part(e, e.body)
		return
	}
	content, err := io.ReadAll(decoder)
	if err != nil {
		c.warn(lineOne, "this part is not in the encoding that its header names, so the guest gets garbage",
			"encode the part again")
		return
	}
	c.within(c.frame.decoded(1), func() { c.part(e, content) })
}

// base64Reader passes over white space and padding, as Python does.
func base64Reader(text []byte) io.Reader {
	return base64.NewDecoder(base64.RawStdEncoding, bytes.NewReader(bytes.Map(func(r rune) rune {
		if r <= ' ' || r == '=' {
			return -1
		}
		return r
	}, text)))
}

func (c *checker) part(e entity, content []byte) {
	mediaType := e.mediaType()
	byContent := func(text []byte) { c.as(formOf(text), text) }
	form, known := formByType(mediaType)
	switch {
	case strings.HasPrefix(mediaType, "application/") &&
		(strings.Contains(mediaType, "zip") || strings.Contains(mediaType, "compress")):
		c.gunzip(content, byContent)
	case mediaType == "text/plain", mediaType == "text/x-not-multipart":
		byContent(content)
	case form == script && (hasWindowsPart(content) || hasWindowsPart([]byte(e.headers["content-disposition"]))):
	case mediaType == "text/x-shellscript" && formOf(content) != unknown:
		byContent(content)
	case known:
		c.as(form, content)
	default:
		// A part handler may bring any type, so only a near miss is worth a word.
		usual := []string{"text/cloud-config", "text/x-shellscript", "text/cloud-boothook"}
		if meant := diag.Closest(mediaType, usual); meant != "" {
			c.warn(lineOne, "cloud-init does not know this part's Content-Type, and ignores the part",
				"did you mean "+meant+"?")
		}
	}
}

func formByType(mediaType string) (form, bool) {
	switch mediaType {
	case "text/cloud-config":
		return cloudConfig, true
	case "text/cloud-config-archive":
		return archive, true
	case "text/cloud-config-jsonp":
		return jsonPatch, true
	case "text/x-shellscript", "text/x-shellscript-per-boot",
		"text/x-shellscript-per-instance", "text/x-shellscript-per-once":
		return script, true
	case "text/cloud-boothook":
		return boothook, true
	case "text/x-include-url", "text/x-include-once-url":
		return include, true
	case "text/part-handler":
		return partHandler, true
	case "text/jinja2":
		return jinja, true
	}
	return unknown, false
}

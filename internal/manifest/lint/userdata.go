package lint

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

// userData checks a whole user-data or vendor-data.
func (c *checker) userData(text []byte) {
	if bytes.HasPrefix(text, []byte(gzipMagic)) {
		c.gunzip(text, c.unpacked)
	} else {
		c.unpacked(text)
	}
}

func (c *checker) unpacked(text []byte) {
	form := formOf(text)
	if form != multipart && readAsMail(text) {
		c.rawMailText(text, `"MIME-Version:" near the top makes cloud-init read this file as mail`,
			"move that text below the first 4,096 bytes, or keep the file to ASCII")
	}
	c.as(form, text)
}

// gunzip checks what packed holds, unless that takes the file beyond the limit, which Stack reports.
func (c *checker) gunzip(packed []byte, check func(text []byte)) {
	room := MaxSeedBytes - (c.verdict.size - len(packed))
	if c.verdict.size > MaxSeedBytes || *c.work < 0 {
		return
	}
	var text []byte
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(reader, int64(room)+1))
	}
	c.verdict.size += max(len(text)-len(packed), 0)
	// Python passes over zeros after the last member, as tar and dd leave them.
	padded := bytes.HasSuffix(packed, make([]byte, 5)) &&
		(errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF))
	switch {
	case !c.spend(2*len(text)) || c.verdict.size > MaxSeedBytes:
	case err != nil && (!padded || len(text) == 0):
		c.fail(lineOne, "this gzip data is damaged, so the guest ignores it",
			"compress the file again, and copy it as binary")
	default:
		c.within(c.frame.decoded(1), func() { check(text) })
	}
}

func (c *checker) as(form form, text []byte) {
	switch form {
	case unknown:
		c.unrecognised(text)
	case cloudConfig:
		c.cloudConfig(text)
	case archive:
		c.archive(text)
	case jsonPatch:
		c.jsonPatch(text)
	case script:
		c.script(text)
	case include:
		c.include(text)
	case partHandler:
		c.partHandler(text)
	case jinja:
		c.jinja(text)
	case multipart:
		c.message(text)
	case talos:
		c.verdict.goReader = true
		c.parse(text)
	case ignition:
		c.verdict.guest = guest{goReader: true, ignitionGuest: true}
		c.ignition(text)
	case empty, boothook, windowsScript:
	}
}

func (c *checker) script(text []byte) {
	if !bytes.HasPrefix(text, []byte("#!")) {
		c.fail(lineOne, "the script does not begin with #!, so the guest cannot run it",
			"make a line such as #!/bin/sh the very first, with nothing before it")
	}
	first, _, _ := bytes.Cut(text, []byte("\n"))
	if bytes.ContainsRune(first, '\u00a0') {
		c.fail(lineOne, "the #! line holds a no-break space, so the guest finds no such interpreter",
			"replace it with an ordinary space")
	}
	if !utf8.Valid(text) {
		c.fail(lineAt(text, bytes.IndexRune(text, utf8.RuneError)),
			"this byte is not UTF-8, so cloud-init cannot store the script and never runs it",
			"save the file as UTF-8, and encode binary data as base64")
	} else if i := bytes.Index(text, []byte("\r\n")); i > len(first) {
		c.warn(lineAt(text, i), "the script mixes line ends, and the shell takes this line's carriage return as text",
			"save the file with LF line ends, unless it is meant")
	}
}

func (c *checker) include(text []byte) {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if line = bytes.TrimSpace(line); !bytes.HasPrefix(line, []byte("#")) && bytes.ContainsAny(line, " \t") {
			c.warn(diag.Position{Line: number}, "this line is not a URL, and cloud-init stops when it cannot fetch one",
				"list one URL a line; use a MIME multipart file to add other content")
			return
		}
	}
}

func (c *checker) partHandler(text []byte) {
	if !bytes.Contains(text, []byte("list_types")) || !bytes.Contains(text, []byte("handle_part")) {
		c.warn(lineOne, "cloud-init cannot register a part handler without list_types and handle_part",
			"define both functions")
	}
}

func (c *checker) jsonPatch(text []byte) {
	start := bytes.IndexAny(text, "[{")
	if start < 0 || text[start] != '[' {
		c.fail(lineOne, "a JSON patch must be a list of operations, so cloud-init ignores this one",
			"put the operations in [ ]")
		return
	}
	c.json(text, start, new([]struct{}))
}

func (c *checker) ignition(text []byte) {
	var config struct{ Ignition struct{ Version string } }
	if c.json(text, 0, &config) && config.Ignition.Version == "" {
		c.fail(lineOne, "this Ignition config has no version, so Ignition cannot use it",
			`add "ignition": {"version": "3.4.0"}`)
	}
}

// json decodes text from start on. The decoder's own messages quote the input, so they are not passed on.
func (c *checker) json(text []byte, start int, into any) bool {
	err := json.Unmarshal(text[start:], into)
	if err == nil {
		return true
	}
	if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
		start += max(int(syntax.Offset)-1, 0)
	}
	c.fail(lineAt(text, start), "this is not the JSON that the guest expects, so it uses none of the file",
		"look for a missing or extra comma, quote or bracket, and for comments and no-break spaces")
	return false
}

func (c *checker) archive(text []byte) {
	root := c.load(text)
	if root == nil || !c.want(list, "a #cloud-config-archive", root, "cloud-init ignores all of it") {
		return
	}
	for _, entry := range root.Content {
		content, mediaType := entry, child(entry, "type")
		if entry.Kind == yaml.MappingNode {
			content = child(entry, "content")
		}
		if typeOf(content) != null && content.Tag != "!!binary" &&
			c.want(str, "an archive's content", content, moduleFails) {
			c.archived(content, mediaType)
		}
	}
}

func (c *checker) archived(content, mediaType *yaml.Node) {
	text := []byte(content.Value)
	form, known := cloudInitForm(text), true
	switch {
	case typeOf(mediaType) != null:
		form, known = formByType(mediaType.Value)
	case form == unknown && !bytes.Contains(text, []byte(":")):
		c.warn(at(content), "this entry has no type or header and is no cloud-config, so the guest passes over it",
			"give it a type")
		return
	case form == unknown:
		form = cloudConfig
	}
	inner := c.frame.decoded(content.Line)
	if content.Style&yaml.LiteralStyle != 0 {
		inner = c.frame.below(content.Line)
		inner.indented = true
	}
	if known && c.spend(partWork+len(text)) {
		c.within(inner, func() { c.as(form, text) })
	}
}

// rawMailText reports what Python's mail parser does to text that is not ASCII.
func (c *checker) rawMailText(text []byte, cause, hint string) {
	if i := bytes.IndexFunc(text, func(r rune) bool { return r > unicode.MaxASCII && r <= unicode.MaxLatin1 }); i >= 0 {
		c.fail(lineAt(text, i), cause+", where a character that is not ASCII makes it drop the text", hint)
	} else if i := bytes.IndexFunc(text, func(r rune) bool { return r > unicode.MaxASCII }); i >= 0 {
		c.warn(lineAt(text, i), cause+`, where a character that is not ASCII turns into a \u escape`, hint)
	}
}

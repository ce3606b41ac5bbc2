package manifest

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/lint"
	"seedd/internal/report/diag"
	"seedd/templates"
)

// seedFile is one of a seed's four files.
type seedFile int

const (
	userData seedFile = iota
	metaData
	networkConfig
	vendorData
)

var seedKeys = [...]string{
	userData: "user_data", metaData: "meta_data", networkConfig: "network_config", vendorData: "vendor_data",
}

const fileSuffix, base64Suffix = "_file", "_base64"

func (f seedFile) kind() lint.Kind {
	return [...]lint.Kind{lint.UserData, lint.MetaData, lint.NetworkConfig, lint.VendorData}[f]
}

func (f seedFile) in(files *templates.Files) *[]byte {
	return [...]*[]byte{&files.UserData, &files.MetaData, &files.NetworkConfig, &files.VendorData}[f]
}

// sourceID tells sources apart: by path if they are files, and else by where they stand in the manifest.
type sourceID struct {
	file seedFile
	path string
	node *yaml.Node
}

// source is the user's text for a seed file, or the name of the file that holds it.
type source struct {
	sourceID
	at    diag.Position // of the key's value
	key   string
	place lint.File // where the text stands; without content
	given []byte    // the text, unless it is in a file
	bad   bool      // its fault has been reported
}

func sourceKeys() (keys []key[entry]) {
	text := schema{Type: []string{"string"}}
	for i, name := range seedKeys {
		file := seedFile(i)
		form := func(suffix, doc string, read func(value, seedFile) *source) key[entry] {
			set := func(e *entry, v value) { setSource(e, v, file, read) }
			return key[entry]{name: name + suffix, doc: fmt.Sprintf(doc, file.kind()), schema: text, set: set}
		}
		keys = append(keys,
			form("", "The seed's %s, as text.", inlineSource),
			form(fileSuffix, "The file that holds the seed's %s, relative to the manifest.", fileSource),
			form(base64Suffix, "The seed's %s, in base64.", base64Source))
	}
	return keys
}

// setSource lets each of a file's three keys replace or unset an inherited other.
func setSource(e *entry, v value, file seedFile, read func(value, seedFile) *source) {
	isSecond := e.sourcesFrom[file] == v.parent
	switch {
	case v.isNull() && isSecond:
	case v.isNull():
		e.sources[file] = nil
	case isSecond:
		v.fail("keep one of "+seedKeys[file]+", its _file and its _base64, or set the others to null",
			"gives %s a second time", file.kind())
	default:
		e.sources[file], e.sourcesFrom[file] = read(v, file), v.parent
		if file == userData {
			e.partsBefore = e.inheritedParts
		}
	}
}

// source returns the one source with this id, calling read if it is new. read reports its own faults.
func (l *loader) source(id sourceID, v value, read func() (given []byte, ok bool)) *source {
	if l.sources[id] == nil {
		given, ok := read()
		l.sources[id] = &source{sourceID: id, at: v.at(), key: v.key, place: l.placeOf(id, v), given: given, bad: !ok}
		l.doc.sources = append(l.doc.sources, l.sources[id])
	}
	return l.sources[id]
}

func inlineSource(v value, file seedFile) *source {
	return v.l.source(sourceID{file: file, node: v.node}, v, func() ([]byte, bool) {
		if v.node.Kind != yaml.ScalarNode {
			v.fail(fmt.Sprintf("write %s: | and indent the file below it", v.key), "must be text, not a list or a map")
			return nil, false
		}
		text, ok := v.text()
		endings := []string{".yaml", ".yml", ".tmpl", ".json", ".sh", ".cfg"}
		if !strings.ContainsAny(text, "\n#:") && slices.Contains(endings, filepath.Ext(text)) {
			hint := "write a file's name by itself, without text"
			if slices.Contains(seedKeys[:], v.key) {
				hint = "did you mean " + v.key + fileSuffix + "?"
			}
			v.fail(hint, "takes a file's content, but this looks like a file's name")
			return nil, false
		}
		return []byte(text), ok
	})
}

func base64Source(v value, file seedFile) *source {
	return v.l.source(sourceID{file: file, node: v.node}, v, func() ([]byte, bool) {
		text, ok := v.text()
		text = strings.Join(strings.Fields(text), "")
		raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
		if err != nil {
			v.fail("encode the file with base64, or give plain text as "+seedKeys[file], "is not base64")
		}
		return raw, ok && err == nil
	})
}

func fileSource(v value, file seedFile) *source {
	name, ok := v.text()
	switch {
	case !ok:
	case name == "" || strings.Contains(name, "\n"):
		v.fail("to give the content itself, use "+seedKeys[file], "must be a file's name")
	default:
		id := sourceID{file: file, path: resolve(v.file, name)}
		return v.l.source(id, v, func() ([]byte, bool) { return nil, true })
	}
	return v.l.source(sourceID{file: file, node: v.node}, v, func() ([]byte, bool) { return nil, false })
}

// resolve returns the path of a file that a manifest names.
func resolve(manifest, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(manifest), name)
}

// placeOf says where a source's first character stands in the user's files.
func (l *loader) placeOf(id sourceID, v value) lint.File {
	place := lint.File{Kind: id.file.kind(), At: diag.Position{File: id.path}}
	switch {
	case id.path != "":
	case v.node.Style&yaml.LiteralStyle != 0 && !strings.HasSuffix(v.key, "base64"):
		place.At = diag.Position{File: v.file, Line: v.node.Line + 1}
		content := strings.TrimLeft(v.node.Value, "\n")
		first, _, _ := strings.Cut(content, "\n")
		if line, ok := l.texts[filepath.Clean(v.file)].line(v.node.Line + len(v.node.Value) - len(content)); ok {
			place.At.Column = max(len(line)-len(first), 0) + 1
		}
	default:
		place.At, place.Encoded = v.at(), true
	}
	return place
}

// lines splits a manifest once a block of text needs its column.
type lines struct {
	text  []byte
	split [][]byte
}

func (l *lines) line(index int) ([]byte, bool) {
	if l.split == nil {
		l.split = bytes.Split(l.text, []byte("\n"))
	}
	if index >= len(l.split) {
		return nil, false
	}
	return l.split[index], true
}

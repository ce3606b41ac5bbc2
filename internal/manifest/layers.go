package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v4"

	"seedd/internal/report/diag"
)

const maxLayers = 32

// Base is a manifest that another lies over.
type Base struct {
	Name string // as Options.File
	Text []byte
}

// layer is one manifest, of those that make a document.
type layer struct {
	root                           value
	vars                           vars
	stack, extends, defaults, list value
}

// readLayer adds a manifest to the document, after those that it extends. above is the files that led to it.
func (l *loader) readLayer(file string, src []byte, above []string) {
	at, before := diag.Position{File: file}, l.errors
	if l.layerCount++; l.layerCount > maxLayers {
		l.fail(at, fmt.Sprintf("more than %d manifests lie over each other", maxLayers), "join some of them")
		l.layerLost = true
		return
	}
	// A layer's text is counted again if it stood inside another.
	if l.layerSize += len(src); l.layerSize > 2*MaxSize && len(src) <= MaxSize {
		l.fail(at, "the manifests are larger than "+mebibytes(2*MaxSize)+" together", "split the stack")
		l.layerLost = true
		return
	}
	text, root := l.parse(file, src)
	l.texts[filepath.Clean(file)] = &lines{text: text}
	own := &layer{root: value{l: l, file: file, key: "the manifest", node: root}}
	switch {
	case bytes.HasPrefix(text, []byte("#cloud-config")):
		l.fail(
			at,
			"this is user-data, not a manifest",
			"name it with user_data_file in a manifest, or with --user-data",
		)
	case root == nil && l.errors == before:
		l.fail(at, "the manifest is empty", "give it a stack and a list of vms")
	case root != nil && own.root.isMap():
		decode(own.root, documentKeys(), own)
		if !own.extends.isNull() {
			for i, item := range own.extends.items(maxLayers) {
				l.readBase(item, i, append(slices.Clip(above), filepath.Clean(file)))
			}
		}
		l.doc.layers = append(l.doc.layers, own)
		return
	}
	l.layerLost = true
}

type inlineBase struct{ name, text string }

// readBase reads one item of extends.
func (l *loader) readBase(item value, index int, above []string) {
	var base Base
	before := l.errors
	switch {
	case item.node.Kind == yaml.MappingNode:
		var given inlineBase
		at := decode(item, []key[inlineBase]{
			identifying(field("name", "", anyText(), func(b *inlineBase) *string { return &b.name })),
			identifying(field("text", "", anyText(), func(b *inlineBase) *string { return &b.text })),
		}, &given)
		if _, ok := at["text"]; !ok && l.errors == before {
			item.fail(`give a file's name, or {text: "..."}`, "has an item without text")
		}
		base = Base{cmp.Or(given.name, fmt.Sprintf("%s (extends %d)", item.file, index+1)), []byte(given.text)}
	case l.ReadFile == nil:
		item.fail(`give the manifest itself as {text: "..."}, or let the seedd command inline it with --server`,
			"cannot name a file here")
	default:
		name, _ := item.text()
		base.Name = resolve(item.file, name)
		if slices.Contains(above, filepath.Clean(base.Name)) && l.errors == before {
			item.fail("remove it", "leads back to %.300q", base.Name)
		} else if l.errors == before {
			base.Text, _ = l.doc.files.read(&source{sourceID: sourceID{path: base.Name}, at: item.at()}, l.findings)
		}
	}
	switch {
	case l.errors > before:
		l.layerLost = true
	case item.node.Kind == yaml.MappingNode || l.texts[filepath.Clean(base.Name)] == nil: // a shared base counts once
		l.readLayer(base.Name, base.Text, above)
	}
}

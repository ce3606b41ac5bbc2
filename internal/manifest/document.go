package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/textfile"
	"seedd/internal/manifest/yamldoc"
	"seedd/internal/report/diag"
)

// document is a manifest as it was written, with defaults merged into its entries.
type document struct {
	opts          Options
	root          *yaml.Node
	stack         string
	vars          vars
	overrides     vars
	overrideNodes []*yaml.Node // the same, as keys and values
	entries       []*entry
	members       map[string]member // by name
	sources       []*source         // also those that no VM uses
	files         *files

	stackValue, defaults, list value
}

// entry is one item of vms: a VM, or a group of them.
type entry struct {
	VM
	imageSettings
	count       *int
	start       *bool
	instanceID  string
	vars        vars
	sources     [len(seedKeys)]*source
	sourcesFrom [len(seedKeys)]*yaml.Node // the map that set each
	defaults    *entry

	members []VM // its part of the stack, once expanded
}

// member is what a VM's seed is made from, besides its spec.
type member struct {
	*entry
	index int // in its group, from 1
}

// owns reports whether the entry sets key itself, rather than through defaults.
func (e *entry) owns(key string) bool {
	_, isSet := e.Positions[key]
	return isSet && e.Positions[key] != e.defaults.Positions[key]
}

// read decodes a manifest. After a fault it returns what it could read.
func (l *loader) read(src []byte) *document {
	doc := l.doc
	if !l.NamesOnly {
		doc.overrides, doc.overrideNodes = l.readOverrides()
	}
	l.text, doc.root = l.parse(l.File, src)
	root := value{l: l, file: l.File, key: "the manifest", node: doc.root}
	switch {
	case bytes.HasPrefix(l.text, []byte("#cloud-config")):
		l.fail(diag.Position{File: l.File}, "this is user-data, not a manifest",
			"name it with user_data_file in a manifest, or with --user-data")
	case doc.root == nil && l.errors == 0:
		l.fail(diag.Position{File: l.File}, "the manifest is empty", "give it a stack and a list of vms")
	case doc.root != nil && root.isMap():
		decode(root, documentKeys(), doc)
		l.chooseStack(doc, root)
		l.readEntries(doc, root)
	}
	return doc
}

// parse reads a manifest or a var file, however it was saved. The root is nil if it is empty or broken.
func (l *loader) parse(file string, raw []byte) ([]byte, *yaml.Node) {
	if len(raw) > MaxSize {
		l.fail(diag.Position{File: file}, "the file is larger than "+mebibytes(MaxSize),
			"split it, or move inline files out with _file keys")
		return nil, nil
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		l.fail(diag.Position{File: file}, err.Error(), "")
		return nil, nil
	}
	text = textfile.UnixLines(text)
	root, faults := yamldoc.Parse(file, text)
	for _, fault := range faults {
		l.add(fault)
	}
	for _, twice := range yamldoc.Duplicates(root) {
		l.fail(yamldoc.At(file, twice.Again),
			fmt.Sprintf("the key %.40q is already on line %d", twice.Again.Value, twice.First.Line), "keep one of them")
	}
	return text, root
}

func (l *loader) chooseStack(doc *document, root value) {
	before := l.errors
	if !doc.stackValue.isNull() {
		doc.stack = label(stackFormat, ValidStack).read(doc.stackValue)
	}
	own := doc.stack
	doc.stack = cmp.Or(own, l.Stack, l.DefaultStack)
	switch {
	case l.errors > before:
	case own != "" && l.Stack != "" && own != l.Stack:
		doc.stackValue.fail("make them agree, or take stack out of the manifest",
			"is %q, but %.70q was asked for", own, l.Stack)
	case doc.stack == "":
		l.fail(root.at(), "the manifest names no stack", "add a line such as stack: shop, or pass --stack")
	case !ValidStack(doc.stack):
		l.fail(diag.Position{File: l.File}, fmt.Sprintf("%.70q cannot be a stack's name", doc.stack), stackFormat.hint)
	}
}

func (l *loader) readEntries(doc *document, root value) {
	defaults := &entry{VM: VM{Positions: map[string]diag.Position{}}}
	if !doc.defaults.isNull() && doc.defaults.isMap() {
		maps.Copy(defaults.Positions, decode(doc.defaults, l.vmKeys, defaults))
		if at, named := defaults.Positions["name"]; named {
			l.fail(at, "defaults cannot have a name", "name each entry of vms")
		}
	}
	switch {
	case doc.list.isNull():
		l.fail(root.at(), "the manifest has no vms", "add a list such as vms: [{name: web}], or vms: [] for none")
		return
	case doc.list.node.Kind != yaml.SequenceNode:
		doc.list.fail("begin each VM with a dash: - name: web", "must be a list")
		return
	case len(doc.list.node.Content) > maxVMs:
		doc.list.fail("split the stack", "has more than %d entries", maxVMs)
		return
	}
	for _, node := range doc.list.node.Content {
		item := doc.list.child("each entry of vms", node)
		if l.flooded() || !item.isMap() {
			l.dataInDoubt = true
			continue
		}
		e := *defaults
		e.Name, e.defaults, e.Positions = "", defaults, maps.Clone(defaults.Positions)
		own := decode(item, l.vmKeys, &e)
		maps.Copy(e.Positions, own)
		e.Positions[""] = item.at()
		if _, named := own["name"]; !named {
			l.fail(item.at(), "this VM has no name", "add one, such as name: web")
		}
		l.dataInDoubt = l.dataInDoubt || e.Name == ""
		doc.entries = append(doc.entries, &e)
	}
}

// decode sets target from a map's keys, and returns where those that are not null stand.
func decode[T any](from value, keys []key[T], target *T) map[string]diag.Position {
	positions := map[string]diag.Position{}
	for name, v := range from.pairs() {
		known := find(keys, name.node.Value)
		switch {
		case known != nil && from.l.NamesOnly && !known.identifies && (!known.orders || !from.l.withOrder):
		case known != nil:
			before := from.l.errors
			known.set(target, v)
			from.l.dataInDoubt = from.l.dataInDoubt || (known.templated && from.l.errors > before)
			if !v.isNull() {
				positions[known.name] = v.at()
			}
		case from.parent == nil && isFreeKey(name.node.Value):
		case !from.l.flooded():
			from.l.fail(name.at(), fmt.Sprintf("unknown key %.40q", name.node.Value),
				from.l.unknownKeyHint(name.node.Value, names(keys)))
		}
	}
	return positions
}

// isFreeKey is true of top-level keys that hold anchors or speak to an editor.
func isFreeKey(name string) bool { return strings.HasPrefix(name, "x-") || name == "$schema" }

package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/textfile"
	"seedd/internal/manifest/yamldoc"
	"seedd/internal/report/diag"
)

// document is the manifests as they were written, laid over each other, with defaults merged into the entries.
type document struct {
	opts          Options
	layers        []*layer // the lowest first
	stack         string
	vars          vars
	overrides     vars
	overrideNodes []*yaml.Node // the same, as keys and values
	entries       []*entry
	members       map[string]member // by name
	sources       []*source         // also those that no VM uses
	files         *files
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
	nicsNode    *yaml.Node

	parts          []*source
	inheritedParts int // how many of them the map being read did not give
	partsBefore    int // how many of them come before user_data

	memberKeys map[int][]value // by index, from each manifest
	variants   map[int]*entry  // of the members that differ
	group      *entry          // of such a member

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
	for _, base := range l.Bases {
		if l.texts[filepath.Clean(base.Name)] == nil {
			l.readLayer(base.Name, base.Text, nil)
		}
	}
	l.readLayer(l.File, src, nil)
	if !l.layerLost {
		for _, each := range doc.layers {
			doc.vars = append(doc.vars, each.vars...)
		}
		l.chooseStack(doc)
		l.readEntries(doc)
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

func (l *loader) chooseStack(doc *document) {
	before, root := l.errors, doc.layers[len(doc.layers)-1].root
	var given value
	for _, each := range doc.layers {
		if !each.stack.isNull() {
			given, doc.stack = each.stack, label(stackFormat, ValidStack).read(each.stack)
		}
	}
	own := doc.stack
	doc.stack = cmp.Or(own, l.Stack, l.DefaultStack)
	switch {
	case l.errors > before:
	case own != "" && l.Stack != "" && own != l.Stack:
		given.fail("make them agree, or take stack out of the manifest",
			"is %q, but %.70q was asked for", own, l.Stack)
	case doc.stack == "":
		l.fail(root.at(), "the manifest names no stack", "add a line such as stack: shop, or pass --stack")
	case !ValidStack(doc.stack):
		l.fail(diag.Position{File: l.File}, fmt.Sprintf("%.70q cannot be a stack's name", doc.stack), stackFormat.hint)
	}
}

func (l *loader) readEntries(doc *document) {
	defaults := &entry{VM: VM{Positions: map[string]diag.Position{}}}
	for _, each := range doc.layers {
		if !each.defaults.isNull() && each.defaults.isMap() {
			l.layOver(defaults, each.defaults)
		}
	}
	if at, named := defaults.Positions["name"]; named {
		l.fail(at, "defaults cannot have a name", "name each entry of vms")
	}
	if at, given := defaults.Positions["members"]; given {
		l.fail(at, "defaults cannot have members", "give them to a group")
		defaults.memberKeys = nil
	}
	if !slices.ContainsFunc(doc.layers, func(each *layer) bool { return !each.list.isNull() }) {
		l.fail(doc.layers[len(doc.layers)-1].root.at(), "the manifest has no vms",
			"add a list such as vms: [{name: web}], or vms: [] for none")
	}
	for _, each := range doc.layers {
		switch list := each.list; {
		case list.isNull():
		case list.node.Kind != yaml.SequenceNode:
			list.fail("begin each VM with a dash: - name: web", "must be a list")
		case len(list.node.Content) > maxVMs || len(doc.entries) > maxVMs:
			list.fail("split the stack", "has more than %d entries", maxVMs)
		default:
			l.readList(doc, defaults, list)
		}
	}
	for _, e := range doc.entries {
		l.readMembers(e)
	}
}

// readList lays each item over the entry of its name from an earlier manifest, or else over the defaults.
func (l *loader) readList(doc *document, defaults *entry, list value) {
	earlier := map[string]*entry{}
	for _, e := range doc.entries {
		earlier[e.Name] = e
	}
	for _, node := range list.node.Content {
		item := list.child("each entry of vms", node)
		if l.flooded() || !item.isMap() {
			l.dataInDoubt = true
			continue
		}
		name := yamldoc.Child(node, "name")
		if !yamldoc.IsNull(name) && name.Value != "" && earlier[name.Value] != nil {
			l.layOver(earlier[name.Value], item)
			delete(earlier, name.Value) // a second one in this list is a fault
			continue
		}
		e := *defaults
		e.Name, e.defaults, e.Positions = "", defaults, maps.Clone(defaults.Positions)
		l.layOver(&e, item)
		if e.Positions[""] = item.at(); yamldoc.IsNull(name) {
			l.fail(item.at(), "this VM has no name", "add one, such as name: web")
		}
		l.dataInDoubt = l.dataInDoubt || e.Name == ""
		doc.entries = append(doc.entries, &e)
	}
}

// layOver sets a map's keys in the entry, and returns where those that are not null stand.
func (l *loader) layOver(e *entry, keys value) map[string]diag.Position {
	e.inheritedParts = len(e.parts)
	own := decode(keys, l.vmKeys, e)
	maps.Copy(e.Positions, own)
	return own
}

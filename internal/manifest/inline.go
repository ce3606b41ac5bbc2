package manifest

import (
	"encoding/base64"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/yamldoc"
	"seedd/internal/report/diag"
	"seedd/templates"
)

// Inline returns a manifest that needs no options, bases, files or outside vars, and gives the same seeds. Its keys
// stand on the lines where src has them, so findings in it still lead to the right place. Inline does not render: call
// Load to learn of every fault. With Options.NamesOnly, it keeps only what Names and Order read.
func Inline(src []byte, opts Options) ([]byte, error) {
	l := newLoader(opts)
	doc := l.read(src)
	texts := map[*source]text{}
	for _, s := range doc.sources {
		texts[s], _ = doc.files.open(s, l.findings)
	}
	if l.errors > 0 {
		return nil, l.sorted()
	}
	in := inliner{loader: l, texts: texts, overridden: map[string]bool{}, encoded: map[*source]*yaml.Node{}}
	inlined := write(in.document(doc))
	if len(inlined) > MaxSize {
		l.fail(diag.Position{File: l.File},
			"with its files and vars inlined, the manifest is larger than "+mebibytes(MaxSize),
			"split the stack, or gzip large user-data")
		return nil, l.sorted()
	}
	return inlined, nil
}

type inliner struct {
	*loader
	texts      map[*source]text
	overridden map[string]bool
	encoded    map[*source]*yaml.Node
}

func (in inliner) document(doc *document) *yaml.Node {
	// The vars from outside go to the top level, and each layer that they beat loses those keys.
	var outside []*yaml.Node
	for i := len(doc.overrideNodes) - 2; i >= 0; i -= 2 {
		if name := doc.overrideNodes[i].Value; !in.overridden[name] {
			in.overridden[name] = true
			outside = append(outside, textNode(name), doc.overrideNodes[i+1])
		}
	}
	var bases []*yaml.Node
	for _, base := range doc.layers[:len(doc.layers)-1] {
		text := write(in.layer(base, nil))
		bases = append(
			bases,
			mapping(textNode("name"), textNode(base.root.file), textNode("text"), textNode(string(text))),
		)
	}
	root := in.layer(doc.layers[len(doc.layers)-1], outside)
	root.Content = append([]*yaml.Node{textNode("stack"), textNode(doc.stack)}, root.Content...)
	if len(bases) > 0 {
		root.Content = append(root.Content, textNode("extends"), &yaml.Node{Kind: yaml.SequenceNode, Content: bases})
	}
	return root
}

func (in inliner) layer(from *layer, outside []*yaml.Node) *yaml.Node {
	root, topVars, file := mapping(), mapping(), from.root.file
	for pair := range slices.Chunk(from.root.node.Content, 2) {
		switch name, node := pair[0], pair[1]; {
		case yamldoc.IsNull(node):
		case name.Value == "vars" && !in.NamesOnly:
			topVars = in.vars(node)
		case name.Value == "defaults":
			root.Content = append(root.Content, name, in.entry(file, node))
		case name.Value == "vms":
			list := changed(node, func(item *yaml.Node) *yaml.Node { return in.entry(file, item) })
			root.Content = append(root.Content, name, list)
		}
	}
	// They come last, where the lines that they have in other files disturb nothing.
	root.Content = append(root.Content, textNode("vars"), mapping(append(topVars.Content, outside...)...))
	return root
}

func (in inliner) entry(file string, node *yaml.Node) *yaml.Node {
	out := mapping()
	out.Line = node.Line
	var replaced []string
	for pair := range slices.Chunk(node.Content, 2) {
		name, content := pair[0], pair[1]
		base, isFile := strings.CutSuffix(name.Value, fileSuffix)
		switch known := find(in.vmKeys, name.Value); {
		case in.NamesOnly && !known.identifies && !known.orders:
			continue
		case yamldoc.IsNull(content):
		case name.Value == "vars":
			content = in.vars(content)
		case name.Value == "members":
			content = changed(content, func(keys *yaml.Node) *yaml.Node {
				if keys.Kind != yaml.MappingNode { // an index, or null
					return keys
				}
				return in.entry(file, keys)
			})
		case name.Value == partsKeyName:
			content = in.parts(file, content)
		case isFile:
			kind := seedFile(slices.Index(seedKeys[:], base))
			content = in.file(in.sources[sourceID{file: kind, path: resolve(file, content.Value)}])
			name = &yaml.Node{Kind: yaml.ScalarNode, Value: base + base64Suffix, Line: name.Line}
			replaced = append(replaced, name.Value)
		}
		out.Content = append(out.Content, name, content)
	}
	// A null beside the key that took its name would now be a repeat.
	return without(out, func(name string, content *yaml.Node) bool {
		return yamldoc.IsNull(content) && slices.Contains(replaced, name)
	})
}

func (in inliner) parts(file string, node *yaml.Node) *yaml.Node {
	switch node.Kind {
	case yaml.SequenceNode:
		return changed(node, func(item *yaml.Node) *yaml.Node { return in.parts(file, item) })
	case yaml.ScalarNode:
		part := mapping(
			textNode("base64"),
			in.file(in.sources[sourceID{file: userData, path: resolve(file, node.Value)}]),
		)
		part.Line = node.Line
		return part
	default:
		return node
	}
}

// changed returns a copy of a list or a map, with each node below it changed.
func changed(node *yaml.Node, change func(*yaml.Node) *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: node.Kind, Line: node.Line}
	for _, below := range node.Content {
		out.Content = append(out.Content, change(below))
	}
	return out
}

func (in inliner) vars(node *yaml.Node) *yaml.Node {
	return without(node, func(name string, _ *yaml.Node) bool { return in.overridden[name] })
}

// file returns a file's content as base64. One that is a template only by its name gains the header.
func (in inliner) file(s *source) *yaml.Node {
	if in.encoded[s] == nil {
		content := in.texts[s].raw
		if in.texts[s].isTemplate && !templates.IsTemplate("", content) {
			content = append([]byte(templates.Header+"\n"), content...)
		}
		in.encoded[s] = textNode(base64.StdEncoding.EncodeToString(content))
	}
	return in.encoded[s]
}

func mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: content}
}

func without(node *yaml.Node, drop func(name string, content *yaml.Node) bool) *yaml.Node {
	out := mapping()
	out.Line = node.Line
	for pair := range slices.Chunk(node.Content, 2) {
		if !drop(pair[0].Value, pair[1]) {
			out.Content = append(out.Content, pair...)
		}
	}
	return out
}

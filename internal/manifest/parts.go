package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/lint"
	"seedd/internal/report/diag"
	"seedd/templates"
)

const partsKeyName = "user_data_parts"

func partsKey() key[entry] {
	return key[entry]{
		name:   partsKeyName,
		doc:    "Parts of the user-data, after the inherited ones: paths, or maps with `text` or `base64`.",
		schema: oneOrMany(pathOrContent("text", "base64")),
		set:    setParts,
	}
}

// pathOrContent describes a file's name, or a map with these keys in its place.
func pathOrContent(keys ...string) schema {
	text, properties := schema{Type: []string{"string"}}, map[string]schema{}
	for _, key := range keys {
		properties[key] = text
	}
	return schema{
		AnyOf: []schema{text, {Type: []string{"object"}, Properties: properties, AdditionalProperties: false}},
	}
}

// setParts adds to the inherited parts. Null drops them.
func setParts(e *entry, v value) {
	if v.isNull() {
		e.parts, e.partsBefore, e.inheritedParts = nil, 0, 0
		return
	}
	parts := slices.Clip(e.parts)
	for _, item := range v.items(maxItems) {
		if part := readPart(item); part != nil {
			parts = append(parts, part)
		}
	}
	if len(parts) > maxItems {
		v.fail("join some of them", "has more than %d items, with the inherited ones", maxItems)
		return
	}
	e.parts = parts
}

func readPart(item value) *source {
	const forms = `give a file's name, or {text: "..."} or {base64: ...}`
	if node := item.node; node.Kind == yaml.ScalarNode && !item.isNull() && !strings.Contains(node.Value, "\n") {
		return fileSource(item, userData)
	} else if node.Kind == yaml.MappingNode && len(node.Content) == 2 {
		switch content := item.child("a part's "+node.Content[0].Value, node.Content[1]); node.Content[0].Value {
		case "text":
			return inlineSource(content, userData)
		case "base64":
			return base64Source(content, userData)
		}
	}
	item.fail(forms, "has an item that is no part")
	return nil
}

// userDataSources returns user_data and the parts, in order. user_data comes before the parts that stand beside it.
func (e *entry) userDataSources() []*source {
	if e.sources[userData] == nil {
		return e.parts
	}
	return slices.Insert(slices.Clone(e.parts), e.partsBefore, e.sources[userData])
}

// composes reports whether the VM's user-data is more than the one file that it gives, or the generated one.
func (e *entry) composes() bool {
	// Generated meta-data carries the keys and the domain.
	needsPart := e.User != "" || (e.sources[metaData] != nil && (e.Domain != "" || len(e.SSHKeys) > 0))
	return len(e.parts) > 0 || (e.sources[userData] != nil && needsPart)
}

// generatedPart is what user, ssh_keys and domain stand for. It goes into seeds, so it is a stored format.
func generatedPart(data templates.Data) []byte {
	var text []byte
	if data.Domain != "" {
		text = fmt.Appendf(text, "fqdn: %q\nmanage_etc_hosts: true\n", data.FQDN())
	}
	if data.User != "" {
		text = fmt.Appendf(text, "user:\n  name: %q\n", data.User)
	}
	if len(data.SSHKeys) > 0 {
		text = append(text, "ssh_authorized_keys:\n"...)
	}
	for _, key := range data.SSHKeys {
		text = fmt.Appendf(text, "  - %s\n", strconv.QuoteToASCII(key))
	}
	if text == nil {
		return nil
	}
	return append([]byte("#cloud-config\n"), text...)
}

// userDataFor returns one VM's own user-data, or nil after a fault, and the files that lint is to see of it.
func (r *rendering) userDataFor(e *entry, data templates.Data, contentOf func(*source) []byte) ([]byte, []lint.File) {
	var files []lint.File
	size := 0
	for _, s := range e.userDataSources() {
		file := r.fileOf(s, contentOf(s))
		if size += len(file.Content); file.Content == nil {
			return nil, nil
		} else if size > MaxSeedSize && len(files) > 0 {
			r.fail(e.At(partsKeyName), "the parts are larger than "+mebibytes(MaxSeedSize)+" together", tooLargeHint)
			return nil, nil
		}
		// A template may have nothing to say for one VM, but an empty file is mostly a failed copy.
		if !file.Template || len(e.parts) == 0 || isBlank(r.prepared[s].raw) {
			r.checkEmpty(file)
		}
		files = append(files, file)
	}
	content := files[0].Content
	if len(files) == 1 && (!e.composes() || !lint.Combines(content)) {
		r.checkAlone(e, files[0])
		return content, files
	}
	generated := lint.File{Kind: lint.UserData, Content: generatedPart(data), At: e.At("user"), Generated: true}
	content, checked, err := r.composer.Compose(slices.Insert(files, 0, generated))
	if faults, failed := errors.AsType[diag.List](err); failed {
		r.add(faults[0])
	}
	return content, checked
}

func (r *rendering) checkEmpty(file lint.File) {
	finding := diag.Finding{Severity: diag.Warning}
	switch {
	case r.doc.opts.NoLint || r.errors > 0:
		return
	case file.Kind == lint.UserData && isBlank(file.Content):
		finding.Message = "this user-data is empty, so it sets nothing up in the guest"
		finding.Hint = "check the file; if that is meant, make it the one line #cloud-config"
	case file.Kind == lint.MetaData && onlyComments(file.Content):
		finding.Message = "this meta-data is empty, so it gives the guest neither its name nor an instance-id"
		finding.Hint = "check the file, or give no meta-data and let seedd write it"
	case file.Kind == lint.NetworkConfig && !file.Template && onlyComments(file.Content):
		finding.Message = "this network-config is empty, so the guest is told no address and uses its image's default"
		finding.Hint = "check the file, or give no network-config"
	default:
		return
	}
	r.add(file.Locate(finding))
}

func onlyComments(text []byte) bool {
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
			return false
		}
	}
	return true
}

// checkAlone warns of keys that miss a guest whose user-data nothing can be added to.
func (r *rendering) checkAlone(e *entry, file lint.File) {
	if lint.Combines(file.Content) {
		return
	}
	lacks := func(text string) bool { return !bytes.Contains(file.Content, []byte(text)) }
	// Windows takes the keys from generated meta-data, and neither Talos nor Ignition does.
	keysLost := slices.ContainsFunc(e.SSHKeys, lacks) && (e.sources[metaData] != nil || !lint.ForWindows(file.Content))
	for key, lost := range map[string]bool{"user": lacks(e.User), "ssh_keys": keysLost} {
		// An entry that replaces inherited user-data with its own is taken to know.
		if lost && (e.owns(key) || e.sources[userData] == e.defaults.sources[userData]) {
			r.warn(e.At(key), key+" does not reach the guest, because its user-data is not for cloud-init",
				"put it in that file, or make the file a template that reads it")
		}
	}
}

package lint

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/yamldoc"
	"seedd/internal/report/diag"
)

const (
	// maxComposed bounds the distinct text that one Composer unpacks and writes.
	maxComposed = 128 << 20
	// maxTreeWork bounds the parsed parts that are held at once, which take many times the memory of their text.
	maxTreeWork = 400_000 * nodeWork
)

// Composer puts user-data together from parts. It does the work once for all VMs whose parts are alike.
type Composer struct {
	work, size int
	kept       int // the work of the parts that it keeps
	parts      map[[sha256.Size]byte]*part
	results    map[string]composed
}

// NewComposer returns a Composer with the budget of one stack.
func NewComposer() *Composer {
	return &Composer{work: 4 * maxWork, parts: map[[sha256.Size]byte]*part{}, results: map[string]composed{}}
}

// part is what the Composer knows of one content.
type part struct {
	sum       [sha256.Size]byte
	text      []byte // after gunzip
	form      form
	work      int // of parsing it
	unpacked  bool
	mergeable bool
	root      *yaml.Node // nil if a mergeable part has no settings
}

type composed struct{ userData, config []byte }

// Combines reports whether a guest that reads this user-data would also read cloud-config beside it.
func Combines(userData []byte) bool {
	return bytes.HasPrefix(userData, []byte(gzipMagic)) || saysNothing(userData) ||
		!slices.Contains([]form{unknown, talos, ignition, windowsScript}, formOf(userData))
}

// Compose returns the user-data, and the files to give to Stack in its place. Cloud-configs merge into one, and
// other forms make it a MIME message. A repeated part counts once, and a lone one stays as it is. The error is a
// diag.List.
func (c *Composer) Compose(files []File) (userData []byte, checked []File, err error) {
	var configs, others []*part
	var kept []File
	merged, key, held := File{Kind: UserData}, "", 0
	for _, file := range files {
		p := c.read(file)
		if c.work < 0 || c.size > maxComposed {
			return nil, nil, fault(file, "the stack has too much distinct user-data to put together",
				"let VMs share more parts, or split the stack")
		}
		if held += p.work; held > maxTreeWork {
			return nil, nil, fault(file, "with this part, the cloud-configs have too many values to merge",
				"encode bulky data as base64, or let the guest download it")
		}
		same := func(other *part) bool { return other.sum == p.sum }
		if p.form == empty || slices.ContainsFunc(configs, same) || slices.ContainsFunc(others, same) {
			continue
		}
		kept, key = append(kept, file), key+string(p.sum[:])
		file.Content, file.Encoded = p.text, file.Encoded || p.unpacked
		if p.mergeable {
			configs, merged.parts = append(configs, p), append(merged.parts, file)
		} else {
			others, checked = append(others, p), append(checked, file)
		}
	}
	switch len(kept) {
	case 0:
		return []byte{}, nil, nil
	case 1:
		return kept[0].Content, kept, nil
	}
	if i := slices.IndexFunc(others, func(p *part) bool { return p.form == talos || p.form == ignition }); i >= 0 {
		return nil, nil, fault(checked[i], "Talos and Ignition read one file, so this cannot go with other parts",
			"give it as user_data, with user_data_parts, user and ssh_keys set to null")
	}
	result, known := c.results[key]
	if !known {
		result = compose(configs, others, key)
		c.results[key], c.size = result, c.size+len(result.userData)
		if len(others) > 0 {
			c.size += len(result.config)
		}
	}
	if len(configs) > 0 {
		merged.Content, merged.At = result.config, merged.parts[len(configs)-1].At
		checked = append(checked, merged)
	}
	return result.userData, checked, nil
}

func fault(file File, message, hint string) diag.List {
	return diag.List{file.Locate(diag.Finding{Severity: diag.Error, Message: message, Hint: hint})}
}

func (c *Composer) read(file File) *part {
	sum := sha256.Sum256(file.Content)
	if known := c.parts[sum]; known != nil {
		return known
	}
	p := &part{sum: sum, text: file.Content}
	if packed, err := gzip.NewReader(bytes.NewReader(p.text)); err == nil {
		text, err := io.ReadAll(io.LimitReader(packed, MaxSeedBytes+1))
		if c.size += len(text); err == nil && len(text) <= MaxSeedBytes {
			p.text, p.unpacked = text, true
		}
	}
	if p.form = formOf(p.text); p.form == unknown && saysNothing(p.text) {
		p.form = empty
	}
	// What the guest could not read, or seedd not read exactly, is passed on as it is.
	if p.form == cloudConfig && !yamldoc.TooLarge(p.text) && !mentionsHyphenMark(p.text) &&
		bytes.Count(p.text, []byte("\n")) < linesPerPart-1 {
		reader := checker{work: &c.work, verdict: &verdict{}}
		before := c.work
		p.root = reader.load(p.text)
		p.work = max(before-c.work-len(p.text)*yamlByteWork, 0)
		p.mergeable = reader.verdict.findings.Err() == nil && (p.root == nil || p.root.Kind == yaml.MappingNode)
	}
	if !file.Template && c.kept+p.work <= maxTreeWork {
		c.parts[sum], c.kept = p, c.kept+p.work
	}
	return p
}

func compose(configs, others []*part, key string) (result composed) {
	root := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	for _, p := range configs {
		if p.root != nil {
			root = merge(root, withoutMergeRules(p.root), func(*yaml.Node) {})
		}
	}
	if result.config = emit(root); len(others) == 0 && !readAsMail(result.config) {
		return composed{result.config, result.config}
	}

	// cloud-init can join lists only by letting earlier scalars win. So what may hold settings goes in reverse,
	// each putting its lists first. Scripts run in the order of their names.
	var ordered, reversed []mimePart
	for i, p := range others {
		if each := (mimePart{p.text, p.form, fmt.Sprintf("%03d", i+1)}); p.form == jinja || p.form == cloudConfig {
			reversed = slices.Insert(reversed, 0, each)
		} else {
			ordered = append(ordered, each)
		}
	}
	if len(configs) > 0 {
		reversed = append(reversed, mimePart{result.config, cloudConfig, "merged"})
	}
	boundary := fmt.Sprintf("seedd-%.12x", sha256.Sum256([]byte(key)))
	out := fmt.Appendf(nil, "Content-Type: multipart/mixed; boundary=%q\nMIME-Version: 1.0\n", boundary)
	for _, each := range slices.Concat(ordered, reversed) {
		out = each.appendTo(fmt.Appendf(out, "\n--%s\n", boundary))
	}
	result.userData = fmt.Appendf(out, "\n--%s--\n", boundary)
	return result
}

type mimePart struct {
	text []byte
	form form
	name string
}

func (p mimePart) appendTo(out []byte) []byte {
	const joinLists = "\nMerge-Type: list(prepend)+dict(no_replace,recurse_list)+str()"
	mediaType, name := "text/plain", "part-"+p.name // which cloud-init types by its first line
	switch p.form {
	case multipart:
		return append(out, p.text...)
	case cloudConfig:
		mediaType = "text/cloud-config" + joinLists
	case jinja:
		mediaType = "text/jinja2" + joinLists
	case script:
		mediaType = "text/x-shellscript"
	case windowsScript:
		if mediaType = "text/x-shellscript"; bytes.HasPrefix(p.text, []byte("#ps1")) {
			name += ".ps1"
		} else if bytes.HasPrefix(p.text, []byte("rem")) {
			name += ".cmd"
		}
	default:
	}
	out = fmt.Appendf(out, "Content-Type: %s\nContent-Disposition: attachment; filename=%q\n", mediaType, name)
	// Python's mail parser changes anything but plain ASCII, which is left readable.
	if !bytes.ContainsFunc(p.text, func(r rune) bool { return r > '~' || (r < ' ' && r != '\n' && r != '\t') }) {
		return append(append(out, "Content-Transfer-Encoding: 7bit\n\n"...), p.text...)
	}
	const bytesPerLine = 57
	out = append(out, "Content-Transfer-Encoding: base64\n\n"...)
	for line := range slices.Chunk(p.text, bytesPerLine) {
		out = append(base64.StdEncoding.AppendEncode(out, line), '\n')
	}
	return out
}

// ForWindows reports whether the user-data is a script for cloudbase-init.
func ForWindows(userData []byte) bool { return formOf(userData) == windowsScript }

package lint

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"seedd/internal/report/diag"
)

// MaxSeedBytes is the most that one VM's seed files may hold together, also after gunzip.
const MaxSeedBytes = 16 << 20

// Kind is one of a seed's files, by the name that the guest sees.
type Kind string

// The kinds of seed file.
const (
	UserData      Kind = "user-data"
	MetaData      Kind = "meta-data"
	NetworkConfig Kind = "network-config"
	VendorData    Kind = "vendor-data"
)

// File is a seed file as the guest will get it: repaired and rendered.
type File struct {
	Kind    Kind
	Content []byte
	// At is where Content's first character stands. For a file of its own, At.File is enough. For a block of
	// inline text, Line is the block's first line and Column the column that its text is indented to.
	At diag.Position

	Template  bool // Content is a template's output
	Generated bool // seedd wrote Content from the manifest keys at At
	Encoded   bool // Content's lines are not the source's, as with base64 or a quoted string

	parts []File // that Content was merged from
}

// VM is one machine's seed.
type VM struct {
	Name  string
	Files []File
	MACs  []string // of the NICs that the manifest lists
	// Networks names the bridge and VLAN of each entry in MACs, in any form. It may be left out. An address that
	// repeats on networks with different names is only a warning.
	Networks   []string
	SSHKeys    []string // that the manifest gives
	KeepsDisks bool
}

// Stack checks the seeds of all VMs, each by itself and against the others. A file that several VMs share is
// checked once and reported once.
func Stack(vms []VM) diag.List {
	s := stack{
		work:      maxWork,
		byMemory:  map[memoryKey]*verdict{},
		byContent: map[contentKey]*verdict{},
		reported:  map[diag.Finding]bool{},
	}
	var wiring wiring
	for _, vm := range vms {
		guest, size := s.guestOf(vm), 0
		for _, file := range vm.Files {
			v := s.judge(file, guest)
			for _, finding := range v.findingsFor(vm, file) {
				s.report(file.Locate(finding))
			}
			if size <= MaxSeedBytes && size+v.size > MaxSeedBytes {
				s.report(tooLarge(file))
			}
			size += v.size
			wiring.add(vm, file, v.devices)
		}
	}
	for _, finding := range wiring.findings() {
		s.report(finding)
	}
	return s.findings
}

// stack is the state of one call to Stack.
type stack struct {
	work      int // what is left of maxWork
	byMemory  map[memoryKey]*verdict
	byContent map[contentKey]*verdict
	reported  map[diag.Finding]bool
	findings  diag.List
}

// reading is all that a verdict depends on besides the content.
type reading struct {
	kind                Kind
	template, generated bool
	guest
}

// guest is what the user-data shows of the system that reads the seed.
type guest struct {
	goReader      bool // it is Talos or uses Ignition, which do not read YAML 1.1
	ignitionGuest bool
}

type memoryKey struct {
	reading
	first *byte
	size  int
}

type contentKey struct {
	reading
	sum [sha256.Size]byte
}

// verdict is what one content gives, wherever it stands. Positions count from the content's start.
type verdict struct {
	findings diag.List
	size     int // after gunzip
	guest
	devices []device
	ofKeys  diag.List // findings that hold where only meta-data has the SSH keys
	ofKept  diag.List // those that hold where a disk outlives the VM
}

func (v *verdict) findingsFor(vm VM, file File) diag.List {
	findings := v.findings
	elsewhere := func(key string) bool { return !bytes.Contains(file.Content, []byte(key)) }
	if len(v.ofKeys) > 0 && file.Kind == UserData && slices.ContainsFunc(vm.SSHKeys, elsewhere) {
		findings = slices.Concat(findings, v.ofKeys)
	}
	if len(v.ofKept) > 0 && vm.KeepsDisks {
		findings = slices.Concat(findings, v.ofKept)
	}
	return findings
}

func (s *stack) guestOf(vm VM) guest {
	for _, file := range vm.Files {
		if file.Kind != UserData && file.Kind != VendorData {
			continue
		}
		if v := s.judge(file, guest{}); v.goReader {
			return v.guest
		}
	}
	return guest{}
}

func (s *stack) judge(file File, system guest) *verdict {
	// Generated network-config is read all the same, for its addresses.
	if size := len(file.Content); size == 0 || size > MaxSeedBytes || (file.Generated && file.Kind != NetworkConfig) {
		return &verdict{size: size}
	}
	how := reading{kind: file.Kind, template: file.Template || file.Generated, generated: file.Generated}
	if file.Kind == MetaData || file.Kind == NetworkConfig {
		how.guest = system
	}
	// Thousands of VMs may share one large slice, which is not worth hashing for each.
	memory := memoryKey{how, &file.Content[0], len(file.Content)}
	if s.byMemory[memory] == nil {
		content := contentKey{how, file.sum()}
		if s.byContent[content] == nil {
			s.byContent[content] = s.check(how, file)
		}
		s.byMemory[memory] = s.byContent[content]
	}
	return s.byMemory[memory]
}

// sum is alike for files whose findings are.
func (f File) sum() [sha256.Size]byte {
	if f.parts == nil {
		return sha256.Sum256(f.Content)
	}
	var all []byte
	for _, part := range f.parts {
		all = fmt.Append(all, part.Template, part.Generated, part.sum())
	}
	return sha256.Sum256(all)
}

func (s *stack) check(how reading, file File) *verdict {
	content := file.Content
	c := checker{reading: how, rules: allRules(), work: &s.work, verdict: &verdict{size: len(content)}}
	if file.parts != nil {
		c.mergedConfig(file.parts)
	} else if c.spend(len(content)) {
		switch how.kind {
		case UserData, VendorData:
			c.userData(content)
		case MetaData:
			c.metaData(content)
		case NetworkConfig:
			c.networkConfig(content)
		}
		c.templateFields(content)
	}
	slices.SortStableFunc(c.verdict.findings, func(a, b diag.Finding) int { return cmp.Compare(a.Line, b.Line) })
	return c.verdict
}

func (s *stack) report(finding diag.Finding) {
	if !s.reported[finding] {
		s.reported[finding] = true
		s.findings = append(s.findings, finding)
	}
}

// Locate moves a finding from its place in f's content to its place in f's source.
func (f File) Locate(finding diag.Finding) diag.Finding {
	if f.parts != nil {
		return f.locateInParts(finding)
	}
	inner := finding.Position
	finding.Position = f.At
	finding.File = cmp.Or(f.At.File, string(f.Kind))
	switch {
	case f.Generated || inner.Line == 0:
	case f.Encoded:
		finding.Message += fmt.Sprintf(" (line %d of the %s)", inner.Line, f.Kind)
	case f.Template:
		finding.Line, finding.Column = inner.Line+max(f.At.Line-1, 0), 0
		finding.Message += " (lines counted as rendered)"
	default:
		finding.Line, finding.Column = inner.Line+max(f.At.Line-1, 0), inner.Column
		if inner.Column > 0 {
			finding.Column += max(f.At.Column-1, 0)
		}
	}
	return finding
}

func tooLarge(file File) diag.Finding {
	return file.Locate(diag.Finding{
		Severity: diag.Error,
		Message: fmt.Sprintf("with this %s, the VM's seed files hold more than %d MiB (gzip counts unpacked)",
			file.Kind, MaxSeedBytes>>20),
		Hint: "put large files into the template, or have the guest download them",
	})
}

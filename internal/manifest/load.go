package manifest

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/lint"
	"seedd/internal/report/diag"
	"seedd/templates"
)

// The limits on one stack; docs/manifest.md lists them.
const (
	// MaxSize is the most bytes that a manifest or a var file may have.
	MaxSize = 4 << 20
	// MaxSeedSize is the most bytes that one VM's seed files may have together.
	MaxSeedSize = lint.MaxSeedBytes

	maxVMs        = 5000
	maxAddresses  = 50_000
	maxRead       = 64 << 20 // of the files that a manifest names
	maxStackSeeds = 1 << 30  // of all VMs' seed files, counting a shared file once for each
	maxItems      = 256      // in a list, and in config
	maxVars       = 1000
	maxVarsSize   = 8 << 20
	maxFindings   = 100
)

// Options says where a manifest came from and how to read it.
type Options struct {
	File         string // names the manifest in findings; its _file keys are relative to File's directory
	Stack        string // must agree with the manifest's own stack, if it has one
	DefaultStack string // counts only if neither names one

	// Later var files win over earlier ones, Vars over them, and all of them over the manifest.
	VarFiles []VarFile
	Vars     map[string]string

	// ReadFile reads a file that the manifest names, once. It gets an absolute path as written, and any other
	// joined to File's directory. It may stop after MaxSeedSize+1 bytes. If it is nil, _file keys are refused.
	ReadFile func(path string) ([]byte, error)

	Offline      bool // no template is needed
	NoLint       bool // the content of seed files is not checked
	Strict       bool // warnings are errors
	ForbidConfig bool // the config key is refused
}

// VarFile is a YAML or JSON map of vars.
type VarFile struct {
	Name string
	Text []byte
}

// Load checks a manifest and returns its VMs with their seed files. The error is a diag.List of every fault,
// or the context's.
func Load(ctx context.Context, src []byte, opts Options) (*Stack, error) {
	l := newLoader(opts)
	doc := l.read(src)
	stack := l.expand(doc)
	l.checkRules(doc)
	if err := l.makeFiles(ctx, doc); err != nil {
		return nil, err
	}
	return l.result(stack)
}

// Names reads only what removing a manifest's VMs takes: the stack, and each VM's Name, Group, Protect and ids.
// It needs no vars and no files.
func Names(src []byte, opts Options) (*Stack, error) {
	l := newLoader(Options{File: opts.File, Stack: opts.Stack, DefaultStack: opts.DefaultStack})
	l.namesOnly = true
	l.vmKeys = slices.Clone(l.vmKeys)
	for i, key := range l.vmKeys {
		if !slices.Contains([]string{"name", "count", "protect", "vmid", "vmid_range"}, key.name) {
			l.vmKeys[i].set = func(*entry, value) {}
		}
	}
	return l.result(l.expand(l.read(src)))
}

// loader is the state of one pass over a manifest.
type loader struct {
	Options
	findings
	namesOnly bool
	// dataInDoubt is set by a fault in what templates see. Rendering would then report faults that are not there.
	dataInDoubt bool

	text      []byte   // the manifest, decoded
	lines     [][]byte // the same, once a block of text needs its column
	vmKeys    []key[entry]
	nicKeys   []key[NIC]
	patterns  map[string]*regexp.Regexp
	renderer  *templates.Renderer
	sources   map[sourceID]*source
	files     map[string][]byte
	bytesRead int
	varsOf    map[*yaml.Node]vars
}

func newLoader(opts Options) *loader {
	opts.File = cmp.Or(opts.File, "manifest")
	return &loader{
		Options:  opts,
		findings: findings{strict: opts.Strict, seen: map[diag.Finding]bool{}},
		vmKeys:   vmKeys(),
		nicKeys:  nicKeys(),
		patterns: map[string]*regexp.Regexp{},
		renderer: templates.NewRenderer(),
		sources:  map[sourceID]*source{},
		files:    map[string][]byte{},
		varsOf:   map[*yaml.Node]vars{},
	}
}

func (l *loader) result(stack *Stack) (*Stack, error) {
	all := l.sorted(l.File)
	if err := all.Err(); err != nil {
		return nil, err
	}
	stack.Warnings = all
	return stack, nil
}

func mebibytes(bytes int) string { return fmt.Sprintf("%d MiB", bytes>>20) }

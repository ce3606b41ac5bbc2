package manifest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/lint"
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

	// Bases are manifests that this one lies over, the lowest first.
	Bases []Base

	// Later var files win over earlier ones, Vars over them, and all of them over the manifest.
	VarFiles []VarFile
	Vars     map[string]string

	// ReadFile reads a file that the manifest names, once. It gets an absolute path as written, and any other
	// joined to File's directory. It may stop after MaxSeedSize+1 bytes. If it is nil, _file keys are refused.
	ReadFile func(path string) ([]byte, error)

	// OpenImage opens a disk image that the manifest names, by the same rule. If it is nil, such paths are refused.
	OpenImage func(path string) (io.ReadCloser, error)

	Offline      bool // no template is needed
	NoLint       bool // the content of seed files is not checked
	Strict       bool // warnings are errors
	ForbidConfig bool // the config key is refused

	// NamesOnly makes Read pass over all but the keys that say which VMs are meant, and the vars. What can no longer
	// be brought up can then still be taken down.
	NamesOnly bool
	withOrder bool
}

// VarFile is a YAML or JSON map of vars.
type VarFile struct {
	Name string
	Text []byte
}

// Read is the first stage: it checks a manifest and returns its VMs without their seed files, of which it reads
// none. The error is a diag.List of every fault.
func Read(src []byte, opts Options) (*Stack, error) {
	l := newLoader(opts)
	return l.result(l.specs(src))
}

// Load is Read and Render of all VMs, with the faults of both stages reported together. The error is a diag.List,
// or the context's.
func Load(ctx context.Context, src []byte, opts Options) (*Stack, error) {
	l := newLoader(opts)
	stack := l.specs(src)
	r := newRendering(stack, l.findings)
	r.dataInDoubt = l.dataInDoubt
	if err := r.run(ctx, stack.doc.sources, stack.doc.allEntries(), stack.VMs); err != nil {
		return nil, err
	}
	return l.result(stack)
}

// Names is Read with Options.NamesOnly.
func Names(src []byte, opts Options) (*Stack, error) {
	opts.NamesOnly = true
	return Read(src, opts)
}

// Order is Names, with the keys that say in which order VMs are started, and when they are up.
func Order(src []byte, opts Options) (*Stack, error) {
	opts.withOrder = true
	return Names(src, opts)
}

// loader is the state of the first stage.
type loader struct {
	Options
	*findings
	// dataInDoubt is set by a fault in what templates see. Rendering would then report faults that are not there.
	dataInDoubt bool
	layerLost   bool // a manifest could not be read, so that the others would seem to lack things

	layerCount, layerSize, variantCount int

	doc      *document
	texts    map[string]*lines // the manifests, decoded, by file
	vmKeys   []key[entry]
	nicKeys  []key[NIC]
	patterns map[string]*regexp.Regexp
	sources  map[sourceID]*source
	varsOf   map[*yaml.Node]vars

	imageSums map[imageFile]imageSums
}

func newLoader(opts Options) *loader {
	opts.File = cmp.Or(opts.File, "manifest")
	return &loader{
		Options:  opts,
		findings: newFindings(opts),
		doc:      &document{opts: opts, members: map[string]member{}, files: newFiles(opts)},
		texts:    map[string]*lines{},
		vmKeys:   vmKeys(),
		nicKeys:  nicKeys(),
		patterns: map[string]*regexp.Regexp{},
		sources:  map[sourceID]*source{},
		varsOf:   map[*yaml.Node]vars{},

		imageSums: map[imageFile]imageSums{},
	}
}

func (l *loader) specs(src []byte) *Stack {
	doc := l.read(src)
	if !l.NamesOnly || l.withOrder {
		l.checkOrder(doc)
	}
	stack := l.expand(doc)
	if !l.NamesOnly {
		l.checkRules(doc)
	}
	return stack
}

func mebibytes(bytes int) string { return fmt.Sprintf("%d MiB", bytes>>20) }

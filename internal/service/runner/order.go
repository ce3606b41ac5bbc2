// Package runner writes a request down, for the way to a server and for the queue, and does it when its turn comes.
package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"slices"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/internal/service/jobs"
)

// nobody limits a list of VMs to none, since no VM can have this name and an empty list would be no limit.
const nobody = "-"

// Order is an engine.Request in writing, less the command and the stack, which the route or the job gives. It keeps
// the manifest as it was written, because that is what later releases promise to read.
//
// Its JSON is a job's payload, and a stored format whose bytes also recognise a repeated request. So a new field
// goes last and is omitted when empty. An older replica then refuses only the jobs that use it.
type Order struct {
	Manifest []byte            `json:"manifest,omitempty"` // none for a whole stack
	File     string            `json:"file,omitempty"`     // the manifest's name in findings
	Files    map[string][]byte `json:"files,omitempty"`    // all that its _file keys can read
	NoLint   bool              `json:"no_lint,omitempty"`

	Prune   bool `json:"prune,omitempty"`   // extra VMs are to go, and may
	Replace bool `json:"replace,omitempty"` // VMs with on_change: replace may go
	// Confirmed, if present, limits the consent to destroy to these VMs.
	Confirmed []string `json:"confirmed,omitempty"`
	Start     bool     `json:"start,omitempty"`

	VM      string   `json:"vm,omitempty"` // the only one whose seed is pushed
	Nodes   []string `json:"nodes,omitempty"`
	Storage string   `json:"storage,omitempty"`

	VarFiles []manifest.VarFile `json:"var_files,omitempty"`
	Skip     []string           `json:"skip,omitempty"` // VMs that an up leaves alone, though the manifest names them

	Only       []string `json:"only,omitempty"`
	Rebuild    []string `json:"rebuild,omitempty"`
	VMID       int      `json:"vmid,omitempty"`
	DeleteData bool     `json:"delete_data,omitempty"`
}

// NewOrder writes a request down. Order.Request reads it again.
func NewOrder(req engine.Request) (Order, error) {
	if err := req.Validate(); err != nil {
		return Order{}, err
	}
	if _, named := req.Scope.Manifest(); named != (len(req.Source.Text) > 0) {
		return Order{}, report.Errorf(report.Internal, "the request's scope and its manifest do not agree")
	}
	o := Order{
		Manifest: req.Source.Text, File: req.Source.Name, NoLint: req.Source.NoLint,
		Prune: req.Prune, Start: req.Start, Nodes: req.Nodes, Storage: req.Storage,
		Only: req.Only, Rebuild: req.Rebuild, VMID: req.VMID, DeleteData: req.DeleteData,
	}
	if req.DryRun {
		return o, nil
	}
	o.Replace = req.Consent.Replace && req.Command == engine.Up
	switch {
	case o.removes(req.Command) && !req.Consent.Remove:
		o.Confirmed = []string{nobody}
	case req.Consent.Limited:
		o.Confirmed = append([]string{nobody}, req.Consent.Only...)
	}
	return o, nil
}

// removes reports whether the order asks to remove VMs, which is also its consent to that.
func (o Order) removes(command engine.Command) bool { return o.Prune || command == engine.Down }

// Request reads the order, for the stack of opts. The error is a diag.List, a *report.Error or the context's.
func (o Order) Request(ctx context.Context, command engine.Command, opts manifest.Options) (engine.Request, error) {
	req := engine.Request{
		Command: command, Scope: engine.WholeStack(opts.Stack),
		Consent: engine.Consent{
			Remove: o.removes(command), Replace: o.Replace, Limited: o.Confirmed != nil, Only: o.Confirmed,
		},
		Prune: o.Prune, Start: o.Start, Nodes: o.Nodes, Storage: o.Storage, Only: o.Only, Rebuild: o.Rebuild,
		VMID: o.VMID, DeleteData: o.DeleteData,
	}
	if len(o.Manifest) > 0 || command == engine.Up || command == engine.Push {
		stack, err := o.load(ctx, command, opts)
		if err != nil {
			return engine.Request{}, err
		}
		if req.Scope = engine.Named(stack); len(o.Skip) > 0 {
			req.Only = o.notSkipped(stack)
		}
	}
	return req, req.Validate()
}

// notSkipped narrows an up as --vm does. The other VMs stay in the stack, since seeds may list their addresses.
func (o Order) notSkipped(stack *manifest.Stack) (names []string) {
	for _, vm := range stack.VMs {
		if !slices.Contains(o.Skip, vm.Name) {
			names = append(names, vm.Name)
		}
	}
	if len(names) == 0 {
		return []string{nobody} // which is refused, where an empty list would mean all
	}
	return names
}

func (o Order) load(ctx context.Context, command engine.Command, opts manifest.Options) (*manifest.Stack, error) {
	opts.File, opts.NoLint, opts.Offline = o.File, o.NoLint, command == engine.Push
	opts.VarFiles = o.VarFiles
	if opts.ReadFile == nil && o.Files != nil {
		opts.ReadFile = o.readFile
	}
	switch command {
	case engine.Down:
		return manifest.Names(o.Manifest, opts)
	case engine.Start, engine.Stop, engine.Restart:
		return manifest.Order(o.Manifest, opts)
	default:
	}
	stack, err := manifest.Load(ctx, o.Manifest, opts)
	if err != nil {
		return nil, err
	}
	if o.VM == "" {
		return stack, nil
	}
	stack.VMs = slices.DeleteFunc(stack.VMs, func(vm manifest.VM) bool { return vm.Name != o.VM })
	if len(stack.VMs) == 0 {
		return nil, diag.List{
			Fault("query.vm", "the manifest has no such VM", "a group's VMs are called NAME-1, NAME-2 and so on"),
		}
	}
	return stack, nil
}

func (o Order) readFile(path string) ([]byte, error) {
	if content, ok := o.Files[path]; ok {
		return content, nil
	}
	return nil, fs.ErrNotExist
}

// Submit queues the order as the payload of request.
func (o Order) Submit(ctx context.Context, queue *jobs.Queue, request jobs.Request) (jobs.Job, error) {
	var err error
	if request.Payload, err = json.Marshal(o); err != nil {
		return jobs.Job{}, err
	}
	return queue.Submit(ctx, request)
}

// Open returns the request of a job that Submit queued.
func Open(ctx context.Context, work jobs.Work) (engine.Request, error) {
	var order *Order
	// A field that is not understood might have been a limit on what may be destroyed.
	decoder := json.NewDecoder(bytes.NewReader(work.Payload))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&order) != nil || order == nil || !engine.Command(work.Kind).Known() {
		return engine.Request{}, report.Errorf(report.Internal, "this seedd cannot read the job").
			Fix("run the same release on every replica")
	}
	return order.Request(ctx, engine.Command(work.Kind), manifest.Options{Stack: work.Stack})
}

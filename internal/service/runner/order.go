// Package runner says what a job is to do, in the form that is stored with it, and does it on the engine.
package runner

import (
	"context"
	"encoding/json"
	"io/fs"
	"slices"

	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/internal/service/jobs"
)

// Order is a job's payload, and a stored format. It keeps the manifest as it was written, because that is what
// later releases promise to read.
type Order struct {
	Manifest []byte            `json:"manifest,omitempty"` // for down, none means every VM
	File     string            `json:"file,omitempty"`     // the manifest's name in findings
	Files    map[string][]byte `json:"files,omitempty"`    // all that its _file keys can read
	NoLint   bool              `json:"no_lint,omitempty"`

	Prune   bool `json:"prune,omitempty"`   // extra VMs are to go, and may
	Replace bool `json:"replace,omitempty"` // VMs with on_change: replace may go
	// Confirmed limits the consent to destroy to these VMs. If empty, there is no limit.
	Confirmed []string `json:"confirmed,omitempty"`
	Start     bool     `json:"start,omitempty"`

	VM      string   `json:"vm,omitempty"` // the only one whose seed is pushed
	Nodes   []string `json:"nodes,omitempty"`
	Storage string   `json:"storage,omitempty"`
}

// Submit queues the order as the payload of request.
func (o Order) Submit(ctx context.Context, queue *jobs.Queue, request jobs.Request) (jobs.Job, error) {
	var err error
	if request.Payload, err = json.Marshal(o); err != nil {
		return jobs.Job{}, err
	}
	return queue.Submit(ctx, request)
}

// Load returns the VMs that a job of this kind would work on. The error is a diag.List, or the context's.
func (o Order) Load(ctx context.Context, kind jobs.Kind, opts manifest.Options) (*manifest.Stack, error) {
	opts.File, opts.NoLint, opts.Offline = o.File, o.NoLint, kind == jobs.Push
	if o.Files != nil {
		opts.ReadFile = o.readFile
	}
	if kind == jobs.Down {
		return manifest.Names(o.Manifest, opts)
	}
	stack, err := manifest.Load(ctx, o.Manifest, opts)
	if err != nil || o.VM == "" {
		return stack, err
	}
	stack.VMs = slices.DeleteFunc(stack.VMs, func(vm manifest.VM) bool { return vm.Name != o.VM })
	if len(stack.VMs) == 0 {
		return nil, diag.List{{
			Position: diag.Position{File: "query.vm"}, Severity: diag.Error,
			Message: "the manifest has no such VM", Hint: "a group's VMs are called NAME-1, NAME-2 and so on",
		}}
	}
	return stack, nil
}

func (o Order) readFile(path string) ([]byte, error) {
	if content, ok := o.Files[path]; ok {
		return content, nil
	}
	return nil, fs.ErrNotExist
}

// allows reports whether the order consents to all that a plan would destroy.
func (o Order) allows(kind jobs.Kind, plan report.Report) bool {
	return !slices.ContainsFunc(plan.VMs, func(vm report.VM) bool {
		asked := o.Replace
		if vm.Action == report.Remove {
			asked = o.Prune || kind != jobs.Up
		}
		return vm.Action.Destroys() && (!asked || len(o.Confirmed) > 0 && !slices.Contains(o.Confirmed, vm.Name))
	})
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"seedd/internal/engine/access"
	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/identity/seed"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
	"seedd/upload"
)

// PushOptions says where pushed files go. They win over the manifest.
type PushOptions struct {
	Options
	Nodes   []string // every online node, if neither these nor the manifest name any
	Storage string
}

// parcel is one file and where it must be.
type parcel struct {
	name    string
	file    pve.File
	nodes   []string
	storage string
	targets []upload.Target
}

// Push places the stack's seeds for another tool to attach. It touches no VM.
func (e *Engine) Push(ctx context.Context, stack *manifest.Stack, opts PushOptions) report.Report {
	parcels := make([]*parcel, len(stack.VMs))
	for i, spec := range stack.VMs {
		file, err := plan.SeedFile(func() (seed.Image, error) { return seed.BuildPushed(stack.Name, spec.Name, spec.Files) })
		if err != nil {
			return refuse(stack.Name, err)
		}
		parcels[i] = &parcel{name: spec.Name, file: file, nodes: spec.Nodes, storage: spec.SeedStorage}
	}
	return e.push(ctx, stack.Name, parcels, opts)
}

// PushFile places any image, which is reported under name. The file's own name must hold its hash.
func (e *Engine) PushFile(ctx context.Context, name string, file pve.File, opts PushOptions) report.Report {
	return e.push(ctx, "", []*parcel{{name: name, file: file}}, opts)
}

func (e *Engine) push(ctx context.Context, stack string, parcels []*parcel, opts PushOptions) report.Report {
	ctx, cancel := opts.untilStop(ctx)
	defer cancel()
	cluster, err := observe.Survey(ctx, e.client)
	if err != nil {
		return refuse(stack, err)
	}
	var needs []access.Need
	for _, p := range parcels {
		if err := p.address(cluster, opts); err != nil {
			return refuse(stack, err)
		}
		needs = append(needs, access.ForUpload(p.storage)...)
	}
	if err := e.require(ctx, needs); err != nil {
		return refuse(stack, err)
	}

	result := report.Report{Stack: stack, VMs: []report.VM{}, Files: make([]report.File, len(parcels)), Warnings: offlineNodes(cluster)}
	var all sync.WaitGroup
	for i, p := range parcels {
		opts.Events.Emit(event.Event{Kind: event.Queued, VM: p.name})
		all.Go(func() { result.Files[i] = e.deliver(ctx, p, opts.Events) })
	}
	all.Wait()
	return result
}

// address picks the parcel's targets. They share one storage name, so that one volume id is right on all of them.
func (p *parcel) address(cluster *observe.Cluster, opts PushOptions) error {
	if len(opts.Nodes) > 0 {
		p.nodes = opts.Nodes
	}
	p.storage = cmp.Or(opts.Storage, p.storage)
	nodes, err := plan.Nodes(cluster, p.nodes)
	if err != nil {
		return err
	}
	for _, name := range p.nodes {
		if !cluster.Node(name).Online {
			return report.Errorf(report.NodeUnreachable, "node %s does not answer", name).Fix("bring it back, or name other nodes")
		}
	}
	var refusal error
	for _, node := range nodes {
		storage, err := plan.SeedStorage(node, p.storage)
		if err == nil {
			p.storage = storage.Name
			p.targets = append(p.targets, upload.Target{Node: node.Name, Storage: storage.Name, Shared: storage.Shared})
		} else if refusal = err; slices.Contains(p.nodes, node.Name) {
			return refusal
		}
	}
	if len(p.targets) == 0 {
		return refusal
	}
	return nil
}

func (e *Engine) deliver(ctx context.Context, p *parcel, events event.Sink) report.File {
	row := report.File{
		Name: p.name, Result: report.Unchanged,
		Seed: report.Seed{VolID: pve.ISOVolume(p.storage, p.file.Name), SHA256: p.file.SHA256},
	}
	var failures []error
	for _, target := range p.targets {
		events.Emit(event.Event{Kind: event.Entered, VM: p.name, Node: target.Node, Stage: event.Seed})
		target.InUse = true // by another tool, for all that is known
		target.Retrying = func(err error) { events.Emit(event.Event{Kind: event.Retrying, VM: p.name, Detail: err.Error()}) }
		target.Progress = func(percent int) {
			events.Emit(event.Event{Kind: event.Progress, VM: p.name, Node: target.Node, Stage: event.Seed, Percent: percent})
		}
		placed, err := e.placer.Place(ctx, p.file, target)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		row.Nodes = append(row.Nodes, target.Node)
		if placed.Uploaded {
			row.Result = report.Created
		}
		// The row gives the weakest proof that any node gave.
		if row.Verified != string(upload.BySize) {
			row.Verified = string(placed.Verified)
		}
	}
	done := event.Event{Kind: event.Done, VM: p.name}
	if row.Error = explain.Error(errors.Join(failures...)); row.Error != nil {
		row.Result, done.Detail = report.Failed, row.Error.Message
	}
	done.Result = row.Result
	events.Emit(done)
	return row
}

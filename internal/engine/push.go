package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"seedd/internal/engine/access"
	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/identity/seed"
	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
	"seedd/upload"
)

// pushed is one file and where it must be.
type pushed struct {
	name    string
	file    pve.File
	nodes   []string
	storage string
	targets []upload.Target
}

// push places a file, or a manifest's seeds, for another tool to attach. It touches no VM.
func (c *command) push(ctx context.Context) (report.Report, error) {
	files, err := c.filesToPush()
	if err == nil {
		err = c.survey(ctx)
	}
	if err == nil {
		err = c.cluster.ReadStorages(ctx, c.client, c.Storage)
	}
	if err != nil {
		return report.Report{}, err
	}
	var needs []access.Need
	for _, p := range files {
		if err := p.pickTargets(c.cluster); err != nil {
			return report.Report{}, err
		}
		needs = append(needs, access.ForUpload(p.storage)...)
	}
	if err := c.require(ctx, needs); err != nil {
		return report.Report{}, err
	}

	rows := make([]report.File, len(files))
	for i, p := range files {
		rows[i] = report.File{
			Name: p.name, Result: report.Unchanged,
			Seed: report.Seed{VolID: pve.ISOVolume(p.storage, p.file.Name), SHA256: p.file.SHA256},
		}
		c.Events.Emit(event.Event{Kind: event.Queued, VM: p.name})
	}
	parallel.Errors(files, func(i int, p *pushed) error {
		row := &rows[i]
		err := parallel.Safely(func() error {
			return c.applier.WithinLimit(ctx, func() error { return c.place(ctx, p, row) })
		})
		done := event.Event{Kind: event.Done, VM: p.name}
		if row.Error = explain.Error(err); err != nil {
			row.Result, done.Detail = report.Failed, row.Error.Message
		}
		done.Result = row.Result
		c.Events.Emit(done)
		return nil
	})
	return report.Report{Stack: c.Scope.Stack(), VMs: []report.VM{}, Files: rows}, nil
}

// filesToPush lets the request's nodes and storage win over the manifest's.
func (c *command) filesToPush() ([]*pushed, error) {
	stack, named := c.Scope.Manifest()
	if !named {
		return []*pushed{{name: c.File.Label, file: c.File.File, nodes: c.Nodes, storage: c.Storage}}, nil
	}
	if err := stack.CheckAddressesKnown(); err != nil {
		return nil, err
	}
	files := make([]*pushed, len(stack.VMs))
	for i, spec := range stack.VMs {
		file, err := plan.SeedFile(func() (seed.Image, error) {
			return seed.BuildPushed(stack.Name, spec.Name, spec.Files)
		})
		if err != nil {
			return nil, err
		}
		files[i] = &pushed{name: spec.Name, file: file, nodes: spec.Nodes, storage: cmp.Or(c.Storage, spec.SeedStorage)}
		if len(c.Nodes) > 0 {
			files[i].nodes = c.Nodes
		}
	}
	return files, nil
}

// pickTargets gives all of them one storage name, so that one volume id is right on each.
func (p *pushed) pickTargets(cluster *observe.Cluster) error {
	nodes, err := plan.EveryNode(cluster, p.nodes)
	if err != nil {
		return err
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

func (c *command) place(ctx context.Context, p *pushed, row *report.File) error {
	var failures []error
	for _, target := range p.targets {
		emit := func(e event.Event) {
			e.VM, e.Node, e.Stage = p.name, target.Node, event.Seed
			c.Events.Emit(e)
		}
		emit(event.Event{Kind: event.Entered})
		target.InUse = true // by another tool, for all that is known
		target.Stop = ctx.Done()
		target.Retrying = func(err error) { emit(event.Event{Kind: event.Retrying, Detail: err.Error()}) }
		target.Progress = func(percent int) { emit(event.Event{Kind: event.Progress, Percent: percent}) }
		placed, err := c.placer.Place(c.beyondStop, p.file, target)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		row.Nodes, row.Reason = append(row.Nodes, target.Node), cmp.Or(row.Reason, placed.Warning)
		if placed.Uploaded {
			row.Result = report.Created
		}
		// The row gives the weakest proof that any node gave.
		if row.Verified != string(upload.BySize) {
			row.Verified = string(placed.Verified)
		}
	}
	return errors.Join(failures...)
}

// Package image makes templates from disk images, lists them, and removes them.
//
// A template is built as a VM is: look, do the next thing that is missing, look again. Its id follows from the image,
// so racing runs meet, and only its mark says that it may be cloned. Deleting an image's file is always safe: a run
// that misses its file stores it again.
package image

import (
	"context"
	"errors"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/manifest"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// Run is one command's work on images.
type Run struct {
	Client  *pve.Client
	Web     Web
	Gates   *gate.Set // the process's, so that its runs do not fetch one image twice
	Cluster *observe.Cluster
	Events  event.Sink
	// BeyondStop outlasts a request to stop, so that a task that has begun is seen to its end.
	BeyondStop context.Context
}

// Check looks at the images that are files. It asks no publisher.
func (r *Run) Check(ctx context.Context, builds []*plan.Build) error {
	for _, g := range r.group(builds) {
		if g.source.Path == "" {
			continue
		}
		err := g.examine(ctx)
		if g.source.close(); err != nil {
			return err
		}
	}
	return nil
}

// Build makes the templates, once every image has been looked at. It returns an error only if it changed nothing.
func (r *Run) Build(ctx context.Context, builds []*plan.Build) (report.Report, error) {
	groups := r.group(builds)
	for _, g := range groups {
		defer g.source.close()
	}
	examine := func(ctx context.Context, _ int, g *group) error { return g.examine(ctx) }
	if err := parallel.Each(ctx, parallel.Unlimited, groups, examine); err != nil {
		return report.Report{}, err
	}
	var jobs []*job
	for _, g := range groups {
		jobs = append(jobs, g.jobs...)
	}
	for _, j := range jobs {
		j.emit(event.Event{Kind: event.Queued})
	}
	panics := parallel.Errors(groups, func(_ int, g *group) error {
		g.build(ctx)
		return nil
	})
	return conclude(jobs), errors.Join(panics...)
}

// conclude gives the whole report the first failure, since no VM is touched after one.
func conclude(jobs []*job) report.Report {
	result := report.Report{VMs: []report.VM{}}
	for _, j := range jobs {
		row := j.finish()
		result.Images, result.Warnings = append(result.Images, row), append(result.Warnings, j.warnings...)
		if result.Error == nil && row.Error != nil {
			result.Error = new(*row.Error)
		}
	}
	if result.Refused() && slices.ContainsFunc(jobs, func(j *job) bool { return j.wrote && j.made != nil }) {
		result.Error.Code = report.ProxmoxFailed
	}
	return result
}

// group is the templates of one image, which is fetched at most once for all of them.
type group struct {
	source *source
	jobs   []*job
}

func (r *Run) group(builds []*plan.Build) []*group {
	var groups []*group
	byImage := map[manifest.Image]*group{}
	for _, build := range builds {
		g := byImage[*build.Image]
		if g == nil {
			g = &group{source: newSource(build.Image, r.Web)}
			groups, byImage[*build.Image] = append(groups, g), g
		}
		g.jobs = append(g.jobs, &job{Run: r, plan: build, source: g.source})
	}
	return groups
}

// examine finds what would make a build fail, as far as the checksum and the image's first bytes tell.
func (g *group) examine(ctx context.Context) error {
	if err := g.source.resolve(ctx); err != nil {
		return err
	}
	for _, j := range g.jobs {
		if begun := j.begun(); begun != nil {
			if _, imported := begun.Disk(); imported {
				continue
			}
		}
		if err := g.source.peek(ctx); err != nil {
			return err
		}
		if err := j.checkFit(ctx, g.source.start, g.source.length); err != nil {
			return err
		}
	}
	return nil
}

// build tries once more if the publisher has replaced the image since its checksum was read.
func (g *group) build(ctx context.Context) {
	runAll := func() {
		for i, err := range parallel.Errors(g.jobs, func(_ int, j *job) error { return j.run(ctx) }) {
			g.jobs[i].err = err
		}
	}
	runAll()
	mismatched := func(j *job) bool {
		failure, _ := errors.AsType[*report.Error](j.err)
		return failure != nil && failure.Code == report.ImageUnverified
	}
	if !slices.ContainsFunc(g.jobs, mismatched) {
		return
	}
	before := g.source.checksum
	if g.source.resolve(ctx) == nil && g.source.checksum != before {
		g.source.close()
		runAll()
	}
}

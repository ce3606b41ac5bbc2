package engine_test

import (
	"context"
	"time"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/report"
)

// An option changes a request, which without any gives consent to everything.
type option = func(*engine.Request)

func unasked(r *engine.Request)  { r.Consent = engine.Consent{} }
func dryRun(r *engine.Request)   { r.DryRun = true }
func pruning(r *engine.Request)  { r.Prune = true }
func starting(r *engine.Request) { r.Start = true }

func request(command engine.Command, scope engine.Scope, options []option) engine.Request {
	req := engine.Request{Command: command, Scope: scope, Consent: engine.Yes()}
	for _, change := range options {
		change(&req)
	}
	return req
}

func stackOrAll(name string) engine.Scope {
	if name == "" {
		return engine.EveryStack()
	}
	return engine.WholeStack(name)
}

func up(stack *manifest.Stack, options ...option) engine.Request {
	return request(engine.Up, engine.Named(stack), options)
}

func down(stack *manifest.Stack, options ...option) engine.Request {
	return request(engine.Down, engine.Named(stack), options)
}

func downAll(options ...option) engine.Request {
	return request(engine.Down, engine.WholeStack("shop"), options)
}

func gc(stack string, options ...option) engine.Request {
	return request(engine.GC, stackOrAll(stack), options)
}

func push(stack *manifest.Stack, storage string) engine.Request {
	return engine.Request{Command: engine.Push, Scope: engine.Named(stack), Storage: storage}
}

func (w *world) do(ctx context.Context, req engine.Request) report.Report {
	return w.engine().Do(ctx, req, engine.Controls{})
}

func (w *world) list(stack string) report.Report {
	return w.do(w.Context(), engine.Request{Command: engine.List, Scope: stackOrAll(stack)})
}

// gc must succeed. It spares seeds that are younger than a day.
func (w *world) gc(stack string, options ...option) report.Report {
	w.Helper()
	req := gc(stack, options...)
	req.Grace = 24 * time.Hour
	return w.succeed(w.do(w.Context(), req))
}

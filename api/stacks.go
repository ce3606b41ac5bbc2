package api

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"seedd/internal/engine"
	"seedd/internal/report"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
	"seedd/internal/service/runner"
)

func (s *server) stackRoutes(api huma.API) {
	route(s, api, huma.Operation{
		OperationID: "up", Method: http.MethodPut, Path: "/v1/stacks/{stack}", Summary: "Make a stack match a manifest",
		RequestBody: manifestBody(true), DefaultStatus: http.StatusAccepted, Responses: jobAnswers(api),
	}, s.up)
	route(s, api, huma.Operation{
		OperationID: "down", Method: http.MethodDelete, Path: "/v1/stacks/{stack}",
		Summary:     "Remove a stack's VMs: all of them, or those that a manifest names",
		RequestBody: manifestBody(false), DefaultStatus: http.StatusAccepted, Responses: jobAnswers(api),
	}, s.down)
	route(s, api, huma.Operation{
		OperationID: "plan", Method: http.MethodPost, Path: "/v1/stacks/{stack}/plan", Summary: "Show what up would do",
		RequestBody: manifestBody(true),
	}, s.plan)
	route(s, api, huma.Operation{OperationID: "get-stack", Method: http.MethodGet, Path: "/v1/stacks/{stack}", Summary: "List a stack's VMs"}, s.stack)
	route(s, api, huma.Operation{OperationID: "list-stacks", Method: http.MethodGet, Path: "/v1/stacks", Summary: "List stacks with their VMs"}, s.stacks)
}

type upIn struct {
	Stack    string   `path:"stack"`
	Prune    bool     `query:"prune" doc:"Destroy the stack's VMs that the manifest does not name"`
	Replace  bool     `query:"replace" doc:"Allow on_change: replace to destroy VMs"`
	Confirm  []string `query:"confirm" doc:"Change nothing if a VM outside this list would be destroyed"`
	Start    bool     `query:"start" doc:"Start finished VMs that are stopped"`
	File     string   `query:"file" maxLength:"1024" doc:"What findings call the manifest; it is never opened"`
	NoLint   bool     `query:"no_lint" doc:"Do not check the content of seed files"`
	Wait     waitTime `query:"wait" doc:"Hold the answer until the job ends, for this long at most"`
	Key      string   `header:"Idempotency-Key" maxLength:"255" doc:"Makes a retry return the same job"`
	Manifest manifestIn
}

func (s *server) up(ctx context.Context, in *upIn) (*jobOut, error) {
	text, err := in.Manifest.read()
	if err != nil {
		return nil, err
	}
	o := runner.Order{Manifest: text, File: in.File, NoLint: in.NoLint, Prune: in.Prune, Replace: in.Replace, Confirmed: in.Confirm, Start: in.Start}
	if _, err := s.load(ctx, jobs.Up, in.Stack, o); err != nil {
		return nil, err
	}
	return s.submit(ctx, jobs.Up, in.Stack, o, in.Key, in.Wait)
}

type downIn struct {
	Stack    string   `path:"stack"`
	Confirm  []string `query:"confirm" doc:"Change nothing if a VM outside this list would be destroyed"`
	Wait     waitTime `query:"wait" doc:"Hold the answer until the job ends, for this long at most"`
	Key      string   `header:"Idempotency-Key" maxLength:"255" doc:"Makes a retry return the same job"`
	Manifest manifestIn
}

func (s *server) down(ctx context.Context, in *downIn) (*jobOut, error) {
	text, err := in.Manifest.read()
	if err != nil {
		return nil, err
	}
	o := runner.Order{Manifest: text, Confirmed: in.Confirm}
	if len(text) > 0 {
		if _, err := s.load(ctx, jobs.Down, in.Stack, o); err != nil {
			return nil, err
		}
	}
	return s.submit(ctx, jobs.Down, in.Stack, o, in.Key, in.Wait)
}

type planIn struct {
	Stack    string `path:"stack"`
	Prune    bool   `query:"prune" doc:"Plan as for up with prune"`
	Start    bool   `query:"start" doc:"Plan as for up with start"`
	File     string `query:"file" maxLength:"1024" doc:"What findings call the manifest; it is never opened"`
	NoLint   bool   `query:"no_lint" doc:"Do not check the content of seed files"`
	Manifest manifestIn
}

func (s *server) plan(ctx context.Context, in *planIn) (*body[report.Report], error) {
	text, err := in.Manifest.read()
	if err != nil {
		return nil, err
	}
	stack, err := s.load(ctx, jobs.Up, in.Stack, runner.Order{Manifest: text, File: in.File, NoLint: in.NoLint})
	if err != nil {
		return nil, err
	}
	plan := runner.WithWarnings(s.Engine.Plan(ctx, stack, engine.Options{Prune: in.Prune, Start: in.Start}), stack)
	return &body[report.Report]{plan}, failed(plan)
}

type stackIn struct {
	Stack string `path:"stack"`
}

func (s *server) stack(ctx context.Context, in *stackIn) (*body[report.Report], error) {
	listing := s.Engine.List(ctx, in.Stack)
	if listing.Error == nil && len(listing.VMs) == 0 && len(listing.Warnings) == 0 {
		return nil, wire.NewProblem(http.StatusNotFound, report.Errorf(wire.NoSuchStack, "stack %s has no VMs", in.Stack))
	}
	return &body[report.Report]{listing}, failed(listing)
}

type stacksIn struct {
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Cursor string `query:"cursor" doc:"The next of the page before"`
}

func (s *server) stacks(ctx context.Context, in *stacksIn) (*body[wire.StackPage], error) {
	listing, grant := s.Engine.List(ctx, ""), callOf(ctx).grant
	if listing.Error != nil {
		return nil, failed(report.Failure("", listing.Error))
	}
	rows := map[string][]report.VM{}
	for _, vm := range listing.VMs {
		if (in.Cursor == "" || vm.Stack > in.Cursor) && grant.Allows(vm.Stack) {
			rows[vm.Stack] = append(rows[vm.Stack], vm)
		}
	}
	page, names := wire.StackPage{Stacks: []report.Report{}, Warnings: listing.Warnings}, slices.Sorted(maps.Keys(rows))
	if len(names) > in.Limit {
		names, page.Next = names[:in.Limit], names[in.Limit-1]
	}
	for _, name := range names {
		page.Stacks = append(page.Stacks, report.Report{Stack: name, VMs: rows[name]})
	}
	return &body[wire.StackPage]{page}, nil
}

package api

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"seedd/internal/engine"
	"seedd/internal/engine/explain"
	"seedd/internal/report"
	"seedd/internal/report/wire"
	"seedd/internal/service/limits"
	"seedd/internal/service/runner"
)

func (s *server) stackRoutes(api huma.API) {
	for _, r := range runner.Routes() {
		switch op := operation(r); {
		case r.DryRun && s.Engine != nil:
			route(s, api, op, func(ctx context.Context, in *planIn) (*body[report.Report], error) {
				return s.plan(ctx, r, in)
			})
		case !r.DryRun && s.Queue != nil:
			op.DefaultStatus, op.Responses = http.StatusAccepted, jobAnswers(api)
			route(s, api, op, func(ctx context.Context, in *changeIn) (*jobOut, error) { return s.change(ctx, r, in) })
		}
	}
	if s.Engine == nil {
		return
	}
	route(s, api, huma.Operation{
		OperationID: "get-stack", Method: http.MethodGet, Path: "/v1/stacks/{stack}", Summary: "List a stack's VMs",
	}, s.stack)
	route(s, api, huma.Operation{
		OperationID: "list-stacks", Method: http.MethodGet, Path: "/v1/stacks", Summary: "List stacks with their VMs",
	}, s.stacks)
	s.inventoryRoute(api)
}

type changeIn struct {
	Stack string `path:"stack"`
	Wait  string `query:"wait" doc:"Hold the answer until the job ends, for this long at most"`
	Key   string `header:"Idempotency-Key" maxLength:"255" doc:"Makes a retry return the same job"`
	Order orderIn
}

func (s *server) change(ctx context.Context, r runner.Route, in *changeIn) (*jobOut, error) {
	wait, faults := parseWait(in.Wait)
	order, req, err := s.read(ctx, r, in.Stack, in.Order, faults, false)
	if err != nil {
		return nil, err
	}
	return s.submit(ctx, order, req, in.Key, wait)
}

type planIn struct {
	Stack string `path:"stack"`
	Order orderIn
}

func (s *server) plan(ctx context.Context, r runner.Route, in *planIn) (*body[report.Report], error) {
	_, req, err := s.read(ctx, r, in.Stack, in.Order, nil, true)
	if err != nil {
		return nil, err
	}
	grant := callOf(ctx).grant
	if err := limits.CheckRequest(grant, req); err != nil {
		return nil, err
	}
	req.Confined = grant.Scoped()
	plan := runner.WithWarnings(s.Engine.Do(ctx, req, engine.Controls{}), req.Scope)
	if plan.Error == nil {
		plan.Error = explain.Error(limits.CheckPlan(ctx, s.Engine, grant, plan))
	}
	return &body[report.Report]{plan}, failed(plan)
}

func (s *server) list(ctx context.Context, scope engine.Scope) report.Report {
	return s.Engine.Do(ctx, engine.Request{Command: engine.List, Scope: scope, Addresses: true}, engine.Controls{})
}

type stackIn struct {
	Stack string `path:"stack"`
}

func (s *server) stack(ctx context.Context, in *stackIn) (*body[report.Report], error) {
	listing := s.list(ctx, engine.WholeStack(in.Stack))
	if listing.Error == nil && len(listing.VMs)+len(listing.Files) == 0 && len(listing.Warnings) == 0 {
		return nil, wire.NewProblem(http.StatusNotFound,
			report.Errorf(wire.NoSuchStack, "stack %s has no VMs", in.Stack))
	}
	return &body[report.Report]{listing}, failed(listing)
}

type stacksIn struct {
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Cursor string `query:"cursor" doc:"The next of the page before"`
}

func (s *server) stacks(ctx context.Context, in *stacksIn) (*body[wire.StackPage], error) {
	grant, last := callOf(ctx).grant, ""
	listing := s.list(ctx, engine.PageOfStacks(func(tagged []string) func(string) bool {
		outside := func(stack string) bool { return (in.Cursor != "" && stack <= in.Cursor) || !grant.Allows(stack) }
		if tagged = slices.DeleteFunc(tagged, outside); len(tagged) > in.Limit {
			last = tagged[in.Limit-1]
		}
		return func(stack string) bool { return !outside(stack) && (last == "" || stack <= last) }
	}))
	if listing.Error != nil {
		return nil, failed(report.Failure("", listing.Error))
	}
	rows := map[string][]report.VM{}
	for _, vm := range listing.VMs {
		rows[vm.Stack] = append(rows[vm.Stack], vm)
	}
	disks := map[string][]report.File{}
	for _, disk := range listing.Files {
		disks[disk.Stack] = append(disks[disk.Stack], disk)
		rows[disk.Stack] = append([]report.VM{}, rows[disk.Stack]...)
	}
	page := wire.StackPage{Stacks: []report.Report{}, Warnings: listing.Warnings, Next: last}
	names := slices.Sorted(maps.Keys(rows))
	if len(names) > in.Limit {
		names, page.Next = names[:in.Limit], names[in.Limit-1]
	}
	for _, name := range names {
		page.Stacks = append(page.Stacks, report.Report{Stack: name, VMs: rows[name], Files: disks[name]})
	}
	return &body[wire.StackPage]{page}, nil
}

package remote

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/wire"
	"seedd/internal/service/runner"
)

// Do is the engine's Do, on the server. Controls.Ask is shown the server's plan, and the job may then destroy only
// the very VMs that were shown.
func (c *Client) Do(ctx context.Context, req engine.Request, controls engine.Controls) report.Report {
	stack := req.Scope.Stack()
	r, err := newRequest(req)
	r.stop, r.events = controls.Stop, controls.Events
	switch {
	case err != nil:
		return c.failure(ctx, stack, err)
	case req.Command == engine.List:
		return c.list(ctx, stack, r)
	case req.DryRun:
		return c.plan(ctx, stack, r)
	case controls.Ask != nil && needsConsent(req):
		return c.askFirst(ctx, req, controls)
	}
	return c.run(ctx, stack, r)
}

func newRequest(req engine.Request) (request, error) {
	order, err := runner.NewOrder(req)
	if err != nil || req.Command == engine.List {
		return request{method: http.MethodGet, path: "/v1/stacks/" + req.Scope.Stack()}, err
	}
	for _, route := range runner.Routes() {
		if route.Command == req.Command && route.DryRun == req.DryRun {
			message, err := route.Encode(order)
			return request{
				method: route.Method, path: strings.Replace(route.Path, "{stack}", req.Scope.Stack(), 1),
				query: message.Query, header: http.Header{runner.ScopeHeader: {message.Scope}}, body: message.Body,
			}, err
		}
	}
	return request{}, report.Errorf(report.InvalidInput, "%s cannot be done through a server", req.Command)
}

func (c *Client) plan(ctx context.Context, stack string, r request) report.Report {
	var plan report.Report
	err := c.call(ctx, r, &plan)
	if hasCode(err, wire.NotFound) {
		err = report.Errorf(report.InvalidInput, "%s is older than this seedd, and cannot plan this", c.server).
			Fix("upgrade the server; until then, --yes destroys without a plan")
	} else if err == nil && plan.VMs == nil {
		err = foreign("no plan")
	}
	if err != nil {
		return c.failure(ctx, stack, err)
	}
	return plan
}

// needsConsent only saves most runs a plan. A job that wants more consent than it has is refused by the server.
func needsConsent(req engine.Request) bool {
	if req.Consent.Remove && req.Consent.Replace {
		return false
	}
	stack, named := req.Scope.Manifest()
	replaces := func(vm manifest.VM) bool { return vm.OnChange == manifest.Replace }
	return req.Command == engine.Down || req.Prune || len(req.Rebuild) > 0 ||
		(req.Command == engine.Up && named && slices.ContainsFunc(stack.VMs, replaces))
}

func (c *Client) askFirst(ctx context.Context, req engine.Request, controls engine.Controls) report.Report {
	dryRun := req
	dryRun.DryRun = true
	doomed := c.Do(ctx, dryRun, controls)
	if doomed.Error != nil {
		return doomed
	}
	doomed.VMs = slices.DeleteFunc(doomed.VMs, func(vm report.VM) bool { return !vm.Action.Destroys() })
	doomed.Files = slices.DeleteFunc(doomed.Files, func(f report.File) bool { return !f.Action.Destroys() })
	req.Consent = engine.Consent{Remove: true, Replace: true, Limited: true, Only: engine.DoomedNames(doomed)}
	var names []string
	for _, vm := range doomed.VMs {
		names = append(names, vm.Name)
	}
	for _, file := range doomed.Files {
		names = append(names, file.VolID)
	}
	if len(names) > 0 && !controls.Ask(doomed) {
		return report.Failure(doomed.Stack, report.Errorf(report.NotConfirmed,
			"nothing was changed: this would destroy %s, which needs consent", strings.Join(names, ", ")))
	}
	return c.Do(ctx, req, controls)
}

// list returns the VMs of a stack, or with "" of all that the token may see.
func (c *Client) list(ctx context.Context, stack string, r request) report.Report {
	listing := report.Report{Stack: stack}
	var err error
	if stack == "" {
		err = c.listAll(ctx, r, &listing)
	} else if err = c.call(ctx, r, &listing); hasCode(err, wire.NoSuchStack) {
		listing.VMs, err = []report.VM{}, nil
	}
	if err == nil && listing.VMs == nil {
		err = foreign("no list")
	}
	if err != nil {
		return c.failure(ctx, stack, err)
	}
	return listing
}

func (c *Client) listAll(ctx context.Context, r request, listing *report.Report) error {
	r.path, r.query, listing.VMs = "/v1/stacks", url.Values{"limit": {"1000"}}, []report.VM{}
	for {
		var page wire.StackPage
		if err := c.call(ctx, r, &page); err != nil {
			return err
		} else if page.Stacks == nil {
			return foreign("no list")
		}
		for _, stack := range page.Stacks {
			listing.VMs, listing.Files = append(listing.VMs, stack.VMs...), append(listing.Files, stack.Files...)
		}
		if listing.Warnings = page.Warnings; page.Next == "" {
			return nil
		}
		r.query.Set("cursor", page.Next)
	}
}

func hasCode(err error, code report.Code) bool {
	problem, ok := errors.AsType[*wire.Problem](err)
	return ok && problem.Code == code
}

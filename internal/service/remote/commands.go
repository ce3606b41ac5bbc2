package remote

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/wire"
)

// nobody is a confirm list that consents to nothing, since no VM can have this name.
const nobody = "-"

// Command has the engine's methods, for one command line.
type Command struct {
	*Client
	Manifest []byte // for Up and Plan: checked, and with its files and vars inlined
	File     string // what findings call it
	// Yes is consent to whatever the job finds when its turn comes. Without it, Options.Confirm is asked
	// beforehand, and the job may destroy only what was shown.
	Yes bool
}

func stackPath(stack string) string { return "/v1/stacks/" + stack }

func (c Command) withManifest(method, path string, opts engine.Options) request {
	return request{method: method, path: path, body: c.Manifest, stop: opts.Stop, query: url.Values{
		"prune": {strconv.FormatBool(opts.Prune)}, "start": {strconv.FormatBool(opts.Start)}, "file": {c.File}, "no_lint": {"true"},
	}}
}

// Plan returns what Up would do.
func (c Command) Plan(ctx context.Context, stack *manifest.Stack, opts engine.Options) report.Report {
	var plan report.Report
	if err := c.call(ctx, c.withManifest(http.MethodPost, stackPath(stack.Name)+"/plan", opts), &plan); err != nil {
		return c.failure(ctx, stack.Name, err)
	}
	return plan
}

// Up makes the cluster match the manifest.
func (c Command) Up(ctx context.Context, stack *manifest.Stack, opts engine.Options) report.Report {
	r := c.withManifest(http.MethodPut, stackPath(stack.Name), opts)
	r.query.Set("replace", "true")
	replaces := slices.ContainsFunc(stack.VMs, func(vm manifest.VM) bool { return vm.OnChange == manifest.Replace })
	if !c.Yes && (opts.Prune || replaces) {
		if refused, ok := confirm(r.query, c.Plan(ctx, stack, opts), opts); !ok {
			return refused
		}
	}
	return c.run(ctx, stack.Name, r, opts.Events)
}

// Down removes the named VMs, or with nil all of the stack's.
func (c Command) Down(ctx context.Context, stack string, vms []manifest.VM, opts engine.Options) report.Report {
	r := request{method: http.MethodDelete, path: stackPath(stack), query: url.Values{}, body: naming(vms), stop: opts.Stop}
	if !c.Yes {
		plan := c.List(ctx, stack)
		for i, vm := range plan.VMs {
			if vms == nil || slices.ContainsFunc(vms, func(named manifest.VM) bool { return named.Name == vm.Name }) {
				plan.VMs[i] = report.VM{Name: vm.Name, VMID: vm.VMID, Node: vm.Node, Action: report.Remove}
			}
		}
		if refused, ok := confirm(r.query, plan, opts); !ok {
			return refused
		}
	}
	return c.run(ctx, stack, r, opts.Events)
}

// naming returns a manifest with no more than down needs, or for nil none.
func naming(vms []manifest.VM) []byte {
	if vms == nil {
		return nil
	}
	type entry struct {
		Name    string `json:"name"`
		Protect *bool  `json:"protect,omitempty"`
	}
	entries := make([]entry, len(vms))
	for i, vm := range vms {
		entries[i] = entry{vm.Name, vm.Protect}
	}
	text, _ := json.Marshal(map[string][]entry{"vms": entries}) // strings and booleans always encode
	return text
}

// confirm asks about what a plan destroys, and limits the job to that. Otherwise it returns the run's report.
func confirm(query url.Values, plan report.Report, opts engine.Options) (refused report.Report, ok bool) {
	if plan.Error != nil {
		return plan, false
	}
	plan.VMs = slices.DeleteFunc(plan.VMs, func(vm report.VM) bool { return !vm.Action.Destroys() })
	names := []string{nobody}
	for _, vm := range plan.VMs {
		names = append(names, vm.Name)
	}
	if len(plan.VMs) > 0 && (opts.Confirm == nil || !opts.Confirm(plan)) {
		return report.Failure(plan.Stack, report.Errorf(report.NotConfirmed,
			"nothing was changed: this would destroy %s, which needs consent", strings.Join(names[1:], ", ")).Fix("give --yes")), false
	}
	query.Set("confirm", strings.Join(names, ","))
	return report.Report{}, true
}

// List returns the VMs of a stack, or with "" of all that the token may see.
func (c Command) List(ctx context.Context, stack string) report.Report {
	listing := report.Report{Stack: stack, VMs: []report.VM{}}
	var err error
	if stack == "" {
		err = c.listAll(ctx, &listing)
	} else {
		err = c.call(ctx, request{method: http.MethodGet, path: stackPath(stack)}, &listing)
	}
	if problem, ok := errors.AsType[*wire.Problem](err); err != nil && (!ok || problem.Code != wire.NoSuchStack) {
		return c.failure(ctx, stack, err)
	}
	return listing
}

func (c Command) listAll(ctx context.Context, listing *report.Report) error {
	for query := (url.Values{"limit": {"1000"}}); ; {
		var page wire.StackPage
		if err := c.call(ctx, request{method: http.MethodGet, path: "/v1/stacks", query: query}, &page); err != nil {
			return err
		}
		for _, stack := range page.Stacks {
			listing.VMs = append(listing.VMs, stack.VMs...)
		}
		if listing.Warnings = page.Warnings; page.Next == "" {
			return nil
		}
		query.Set("cursor", page.Next)
	}
}

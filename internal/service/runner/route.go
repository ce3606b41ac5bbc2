package runner

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/engine"
	"seedd/internal/report"
	"seedd/internal/report/diag"
)

// Route is how an order travels over HTTP. The server and its client both go by it.
type Route struct {
	Name, Method, Path string
	Command            engine.Command
	DryRun             bool // it is answered with a report, and not with a job
	Summary            string
}

// Routes returns those of a stack. A dry run has a path of its own, so that no server can take it for the real thing.
func Routes() []Route {
	const stack = "/v1/stacks/{stack}"
	return []Route{
		{"up", http.MethodPut, stack, engine.Up, false, "Make a stack match a manifest"},
		{"plan", http.MethodPost, stack + "/plan", engine.Up, true, "Show what up would do"},
		{"down", http.MethodDelete, stack, engine.Down, false, "Remove the VMs that a manifest names, or all"},
		{"plan-down", http.MethodPost, stack + "/plan-down", engine.Down, true, "Show what down would do"},
		{"adopt", http.MethodPost, stack + "/adopt", engine.Adopt, false, "Take over a VM that seedd did not make"},
		{"plan-adopt", http.MethodPost, stack + "/plan-adopt", engine.Adopt, true, "Show what adopt would lead to"},
		{"start", http.MethodPost, stack + "/start", engine.Start, false, "Start a manifest's VMs, or all"},
		{"stop", http.MethodPost, stack + "/stop", engine.Stop, false, "Shut down a manifest's VMs, or all"},
		{"restart", http.MethodPost, stack + "/restart", engine.Restart, false, "Restart a manifest's VMs, or all"},
	}
}

// SeedsRoute returns the route that builds and pushes seeds.
func SeedsRoute() Route {
	return Route{"seeds", http.MethodPost, "/v1/seeds", engine.Push, false, "Build a seed, or build and place seeds"}
}

// Parameter is a field of an order in a query.
type Parameter struct {
	Name   string
	Value  any    // a *bool, an *int, a *string or a *[]string
	routes string // the names of those that take it
	Doc    string
}

func (o *Order) parameters() []Parameter {
	return []Parameter{
		{"prune", &o.Prune, "up plan", "Destroy the stack's VMs that the manifest does not name"},
		{"replace", &o.Replace, "up", "Allow rebuild and on_change: replace to destroy VMs"},
		{"delete_data", &o.DeleteData, "down plan-down", "Also free the disks that have keep"},
		{"rebuild", &o.Rebuild, "up plan", "Replace these VMs and groups although nothing changed"},
		{"vm", &o.Only, "up plan down plan-down start stop restart adopt plan-adopt", "Only these VMs and groups"},
		{"vmid", &o.VMID, "adopt plan-adopt", "The VM to take over"},
		{
			"confirm", &o.Confirmed, "up down adopt",
			"Destroy only these VMs, each NAME or NAME@INSTANCE, or change nothing",
		},
		{"start", &o.Start, "up plan", "Start finished VMs that are stopped"},
		{"file", &o.File, "up plan adopt plan-adopt", "What findings call the manifest; it is never opened"},
		{"no_lint", &o.NoLint, "up plan adopt plan-adopt seeds", "Do not check the content of seed files"},
		{"vm", &o.VM, "seeds", "Only this VM's seed; needed to build from a manifest of several"},
		{"nodes", &o.Nodes, "seeds", "With push, the nodes that need the seeds"},
		{"storage", &o.Storage, "seeds", "With push, the storage"},
	}
}

func (r Route) takes(p Parameter) bool { return slices.Contains(strings.Fields(p.routes), r.Name) }

// Parameters returns those that the route takes.
func (r Route) Parameters() []Parameter {
	return slices.DeleteFunc(new(Order).parameters(), func(p Parameter) bool { return !r.takes(p) })
}

// ScopeHeader says whether a body was sent, since a down whose manifest got lost would remove the whole stack.
// It is no parameter, which the first release would refuse.
const (
	ScopeHeader   = "Seedd-Scope"
	ManifestScope = "manifest"
	StackScope    = "stack"
)

// maxText bounds a parameter that is a name.
const maxText = 1024

// Message is an order on its way.
type Message struct {
	Query url.Values
	Scope string // the value of ScopeHeader, which may be absent
	Body  []byte
}

// Encode returns the message for an order. It drops no field: one that the route does not take is an error.
func (r Route) Encode(o Order) (Message, error) {
	m := Message{Query: url.Values{}, Scope: scopeOf(o.Manifest), Body: o.Manifest}
	for _, p := range o.parameters() {
		if text := p.text(); text != "" && !r.takes(p) {
			return Message{}, report.Errorf(report.Internal, "a server's %s does not take %s", r.Name, p.Name)
		} else if text != "" {
			m.Query.Set(p.Name, text)
		}
	}
	return m, nil
}

// Decode returns the order in a message, or its faults. The caller answers for parameters that are not the route's.
func (r Route) Decode(m Message) (Order, diag.List) {
	var faults diag.List
	o := Order{Manifest: m.Body}
	for _, p := range o.parameters() {
		if !r.takes(p) || !m.Query.Has(p.Name) {
			continue
		}
		if fault := p.set(m.Query.Get(p.Name)); fault != "" {
			faults = append(faults, Fault("query."+p.Name, fault, ""))
		}
	}
	if cmp.Or(m.Scope, scopeOf(m.Body)) != scopeOf(m.Body) {
		faults = append(faults, Fault("header."+ScopeHeader, "it must be manifest with a body, and stack without",
			"see that the manifest is not empty, and that no proxy drops the body"))
	}
	return o, faults
}

func scopeOf(manifest []byte) string {
	if len(manifest) == 0 {
		return StackScope
	}
	return ManifestScope
}

// text is empty for a parameter that is not set.
func (p Parameter) text() string {
	switch value := p.Value.(type) {
	case *bool:
		if *value {
			return "true"
		}
	case *int:
		if *value != 0 {
			return strconv.Itoa(*value)
		}
	case *string:
		return *value
	case *[]string:
		return strings.Join(*value, ",")
	}
	return ""
}

func (p Parameter) set(text string) (fault string) {
	switch value := p.Value.(type) {
	case *bool:
		var err error
		if *value, err = strconv.ParseBool(text); err != nil {
			return "it must be true or false"
		}
	case *int:
		var err error
		if *value, err = strconv.Atoi(text); err != nil {
			return "it must be a number"
		}
	case *string:
		if *value = text; len([]rune(text)) > maxText {
			return "it is longer than " + strconv.Itoa(maxText) + " characters"
		}
	case *[]string:
		*value = strings.Split(text, ",")
	}
	return ""
}

// Fault is a finding in a request itself, at a place such as query.vm.
func Fault(place, message, hint string) diag.Finding {
	return diag.Finding{Position: diag.Position{File: place}, Severity: diag.Error, Message: message, Hint: hint}
}

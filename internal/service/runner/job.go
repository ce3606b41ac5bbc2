package runner

import (
	"maps"
	"slices"

	"seedd/internal/engine"
	"seedd/internal/service/jobs"
)

// Job returns the job for the order, whose request is req. A down supersedes each up whose VMs it would all remove.
func (o Order) Job(req engine.Request) jobs.Request {
	job := jobs.Request{Kind: jobs.Kind(req.Command), Stack: req.Scope.Stack(), Weight: o.Weight(req)}
	names := map[string]bool{}
	stack, named := req.Scope.Manifest()
	if named {
		for _, vm := range stack.VMs {
			if len(o.Only) == 0 || slices.Contains(o.Only, vm.Name) || slices.Contains(o.Only, vm.Group) {
				names[vm.Name] = true
			}
		}
	} else {
		for _, name := range o.Only {
			names[name] = true
		}
	}
	switch req.Command {
	case engine.Up:
		job.VMs = slices.Collect(maps.Keys(names))
	case engine.Down:
		spared := func(name string) bool { return !names[name] }
		job.Supersedes = func(up jobs.OpenUp) bool {
			return (!named && len(o.Only) == 0) || (len(up.VMs) > 0 && !slices.ContainsFunc(up.VMs, spared))
		}
	}
	return job
}

// Weight returns about how many bytes it takes to do the order, or 0 if too few to matter.
func (o Order) Weight(req engine.Request) int64 {
	const (
		negligible = 512 << 10
		perVM      = 4 << 10 // its spec, plan and events
		perByte    = 4       // of a manifest, as it is stored, read and parsed
	)
	weight := perByte * len(o.Manifest)
	if stack, named := req.Scope.Manifest(); named {
		for _, vm := range stack.VMs {
			f := vm.Files
			weight += perVM + len(f.UserData) + len(f.MetaData) + len(f.NetworkConfig) + len(f.VendorData)
		}
	}
	if weight < negligible {
		return 0
	}
	return int64(weight)
}

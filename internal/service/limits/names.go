// Package limits holds a scoped token to the limits of its entry: first its request, then its plan.
package limits

import (
	"fmt"
	"slices"
	"strings"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/service/tokens"
)

// CheckRequest refuses what the request itself shows to be beyond the token. The error is a *report.Error.
func CheckRequest(grant tokens.Grant, req engine.Request) error {
	if req.Command == engine.Adopt && grant.Scoped() {
		return report.Errorf(report.OverLimit, "a scoped token may not adopt, since any VM could be meant").
			Fix("ask the service's operator")
	}
	stack, named := req.Scope.Manifest()
	if !named || (req.Command != engine.Up && req.Command != engine.Push) {
		return nil
	}
	f := faults{Grant: grant}
	f.checkName(tokens.Storages, "the request", req.Storage)
	for _, vm := range stack.VMs {
		f.checkName(tokens.Storages, vm.Group, vm.SeedStorage)
		f.checkName(tokens.Storages, vm.Group, vm.Storage)
		if req.Command == engine.Up {
			f.checkVM(vm)
		}
	}
	return f.err("change the manifest, or ask the service's operator for wider limits")
}

func (f *faults) checkVM(vm manifest.VM) {
	if vm.Image == nil {
		f.checkName(tokens.Templates, vm.Group, vm.Template)
	} else {
		f.checkImage(vm)
	}
	for _, nic := range vm.NICs {
		f.checkName(tokens.Bridges, vm.Group, nic.Bridge)
	}
	for _, disk := range vm.Disks {
		f.checkName(tokens.Storages, vm.Group, disk.Storage)
	}
	if _, bounded := f.Limits.Sums[tokens.MaxDisk]; (bounded || f.Limits.MaxTTL > 0) && len(vm.Keeps()) > 0 {
		f.add("%s or %s is set, and %s keeps a disk, which would outlast both", tokens.MaxTTL, tokens.MaxDisk, vm.Group)
	}
	f.checkName(tokens.Pools, vm.Group, vm.Pool)
	if pools, limited := f.Limits.Names[tokens.Pools]; limited && vm.Pool == "" {
		f.add("%s is %s, and %s names no pool", tokens.Pools, list(pools), vm.Group)
	}
	switch most := f.Limits.MaxTTL; {
	case most == 0:
	case vm.TTL == 0:
		f.add("%s is %s, and %s has no ttl", tokens.MaxTTL, most, vm.Group)
	case vm.TTL > most:
		f.add("%s is %s, and %s asks for %s", tokens.MaxTTL, most, vm.Group, vm.TTL)
	}
	if f.Limits.MaxTTL > 0 && vm.Protect != nil && *vm.Protect {
		f.add("%s is %s, and %s is protected, so it would never expire", tokens.MaxTTL, f.Limits.MaxTTL, vm.Group)
	}
}

func (f *faults) checkImage(vm manifest.VM) {
	f.checkName(tokens.Storages, vm.Group, vm.ImageStorage)
	switch patterns := f.Limits.Names[tokens.Images]; {
	case !f.Scoped() || vm.Image.AllowedBy(patterns):
	case patterns == nil:
		f.add("without %s it has only the catalogue, and %s asks for %s", tokens.Images, vm.Group, vm.Image.Source)
	default:
		f.add("%s is %s, and %s asks for %s", tokens.Images, list(patterns), vm.Group, vm.Image.Source)
	}
	// The plan cannot know how large such an image's disk is, but the run holds it to disk.
	if _, limited := f.Limits.Sums[tokens.MaxDisk]; limited && vm.Image.URL != "" && vm.DiskByDefault {
		f.add("it has a %s, and %s has an image from a URL but no disk", tokens.MaxDisk, vm.Group)
	}
}

// checkInherited finds the storages and bridges that VMs would take from their templates.
func checkInherited(grant tokens.Grant, plan report.Report) error {
	f := faults{Grant: grant}
	for _, image := range plan.Images {
		f.checkName(tokens.Storages, image.Name, image.ImageStorage)
	}
	if err := f.err("name another in image_storage"); err != nil {
		return err
	}
	for _, vm := range plan.VMs {
		if vm.Uses == nil {
			continue
		}
		for _, storage := range vm.Uses.Storages {
			f.checkName(tokens.Storages, vm.Name, storage)
		}
		for _, bridge := range vm.Uses.Bridges {
			f.checkName(tokens.Bridges, vm.Name, bridge)
		}
	}
	return f.err("it comes from the template: name another in storage or nics")
}

// faults are the limits of a token that something exceeds.
type faults struct {
	tokens.Grant
	found []string
}

func (f *faults) checkName(key, user, name string) {
	if patterns, limited := f.Limits.Names[key]; limited && name != "" && !tokens.Matches(patterns, name) {
		f.add("%s is %s, and %s asks for %s", key, list(patterns), user, name)
	}
}

func (f *faults) add(format string, args ...any) {
	const most = 10
	if text := fmt.Sprintf(format, args...); len(f.found) < most && !slices.Contains(f.found, text) {
		f.found = append(f.found, text)
	}
}

func (f *faults) err(hint string) error {
	if len(f.found) == 0 {
		return nil
	}
	return report.Errorf(report.OverLimit, "this is beyond token %s: %s", f.Name, strings.Join(f.found, "; ")).
		Fix("%s", hint)
}

func list(patterns []string) string { return "[" + strings.Join(patterns, ", ") + "]" }

package shape

import (
	"slices"
	"strings"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/identity/seed"
	"seedd/internal/manifest"
	"seedd/pve"
)

// Adopt is the one write that takes a VM over. The VM keeps its name and whatever seed it has, from which its guest
// takes its instance id, and counts as made from today's manifest.
func Adopt(stack string, spec *manifest.VM, vm *observe.VM) pve.Change {
	m := identity.NewMark(stack, spec.Name, vm.VMID, spec.Template)
	if restored := vm.Mark; vm.Restores(stack, spec.Name) {
		restored.VMID, restored.Instance, restored.Reseeded = m.VMID, m.Instance, 0
		// Its time may have run out in the backup. The next up gives it the manifest's anew.
		m = restored.WithTTL(0, time.Time{})
	} else {
		m.State, m.Adopted = identity.Ready, true
		m = Goal{Spec: spec, Files: seed.Digest(spec.Files)}.recordSeed(m)
	}
	if m.Group = spec.Group; len(spec.Disks) > 0 {
		m.Keeps = spec.Keeps()
	}
	tags := vm.Config.Current.Tags()
	for _, tag := range append([]string{identity.Tag, identity.StackTag(stack)}, claimTags(spec)...) {
		if !slices.Contains(sortedSet(tags), tag) {
			tags = append(tags, tag)
		}
	}
	return pve.Change{Set: pve.Options{"description": m.Above(vm.Notes), "tags": strings.Join(tags, ";")}}
}

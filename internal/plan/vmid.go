package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"seedd/internal/manifest"
	"seedd/internal/observe"
	"seedd/internal/report"
	"seedd/internal/shape"
)

// stubWindow is how far past its first free id a VM's clone may have gone, when the ids between were held then.
const stubWindow = 16

// NextID returns the id after this one in the VM's range, and false once the range has been walked.
func NextID(stack string, spec *manifest.VM, id int) (int, bool) {
	ids := observe.IDRange(spec)
	if id++; id > ids.Last || id < ids.First {
		id = ids.First
	}
	return id, id != observe.HomeID(stack, spec)
}

// assignIDs gives ids in name order, so that racing runs pick the same ones and Proxmox lets one clone win each.
func (p *planner) assignIDs() {
	steps := slices.DeleteFunc(slices.Clone(p.Steps), func(s *Step) bool {
		return s.Action != report.Replace && (s.Action != report.Create || s.Have != nil)
	})
	// Fixed ids go first, so that no derived one takes them.
	slices.SortFunc(steps, func(a, b *Step) int { return cmp.Or(b.Spec.VMID-a.Spec.VMID, cmp.Compare(a.Name, b.Name)) })
	given := map[int]bool{}
	for _, step := range steps {
		id, err := p.pickID(step, given)
		step.VMID, given[id] = id, true
		p.record(step, err)
	}
	for _, step := range steps {
		id, more := step.VMID, step.VMID != 0
		for i := 0; more && i < stubWindow; i++ {
			id, more = NextID(p.Stack, step.Spec, id)
			p.NearStub = p.NearStub || !given[id] && isStub(p.cluster.Guests[id])
		}
	}
}

func (p *planner) pickID(step *Step, given map[int]bool) (int, error) {
	spec := step.Spec
	for id, more := observe.HomeID(p.Stack, spec), true; more; id, more = NextID(p.Stack, spec, id) {
		holder, held := p.cluster.Guests[id]
		switch {
		case given[id]:
		case !held, isStub(holder), step.Have != nil && step.Have.VMID == id:
			// A stub may become this very VM, so it is never stepped past.
			return id, nil
		case !holder.Live && !holder.Container && holder.Name == "":
			return 0, awayError(holder)
		}
	}
	if spec.VMID != 0 {
		return 0, &shape.Conflict{Key: "vmid", Message: fmt.Sprintf("vmid %d belongs to another guest (%s)", spec.VMID, p.cluster.Guests[spec.VMID].Name),
			Hint: "pick a free id, or leave vmid out to have one derived"}
	}
	ids := observe.IDRange(spec)
	return 0, &shape.Conflict{Key: "vmid_range", Message: fmt.Sprintf("no id is left in %d-%d", ids.First, ids.Last), Hint: "widen vmid_range"}
}

// isStub reports whether a listed guest is nameless, for which lists show "VM 100", and under a clone's or a destroy's lock.
func isStub(guest observe.Guest) bool {
	return guest.Live && (guest.Lock == "clone" || guest.Lock == "destroyed") && (guest.Name == "" || strings.HasPrefix(guest.Name, "VM "))
}

package plan

import (
	"cmp"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/manifest"
	"seedd/internal/report"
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
			p.NearStub = p.NearStub || !given[id] && p.cluster.Guests[id].Stub()
		}
	}
}

func (p *planner) pickID(step *Step, given map[int]bool) (int, error) {
	spec := step.Spec
	for id, more := observe.HomeID(p.Stack, spec), true; more; id, more = NextID(p.Stack, spec, id) {
		holder, held := p.cluster.Guests[id]
		switch {
		case given[id]:
		case !held, holder.Stub(), step.Have != nil && step.Have.VMID == id:
			// A stub may become this very VM, so it is never stepped past.
			return id, nil
		case !holder.Live && !holder.Container && holder.Name == "":
			return 0, awayError(holder)
		}
	}
	if spec.VMID != 0 {
		return 0, p.idTaken(p.cluster.Guests[spec.VMID])
	}
	ids := observe.IDRange(spec)
	return 0, shape.Conflictf("vmid_range", "widen vmid_range", "no id is left in %d-%d", ids.First, ids.Last)
}

func (p *planner) idTaken(holder observe.Guest) error {
	if holder.Stack() == p.Stack {
		return shape.Conflictf("vmid", "to rename a VM, first remove it with seedd down and its old manifest; otherwise pick a free id",
			"vmid %d belongs to %s of this stack", holder.VMID, holder.Name)
	}
	return shape.Conflictf("vmid", "pick a free id, or leave vmid out to have one derived", "vmid %d belongs to another guest", holder.VMID)
}

package plan

import (
	"cmp"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/report"
)

// assignIDs gives ids in name order, so that racing runs pick the same ones and Proxmox lets one clone win each.
func (p *planner) assignIDs() {
	steps := slices.DeleteFunc(slices.Clone(p.Steps), func(s *Step) bool { return s.Creation() == nil })
	// Fixed ids go first, so that no derived one takes them.
	slices.SortFunc(steps, func(a, b *Step) int { return cmp.Or(b.Spec.VMID-a.Spec.VMID, cmp.Compare(a.Name, b.Name)) })
	given := map[int]bool{}
	for _, step := range steps {
		if id, err := p.pickID(step, given); err != nil {
			p.refuse(step, err)
		} else {
			step.Creation().At.VMID, given[id] = id, true
		}
	}
}

func (p *planner) pickID(step *Step, given map[int]bool) (int, error) {
	member, old := step.Spec.Member(p.Stack), step.Existing()
	for id, more := member.Home(), true; more; id, more = member.Next(id) {
		holder, held := p.cluster.Guests[id]
		switch {
		case given[id]:
		case !held, holder.Stub(), old != nil && old.VMID == id:
			// A stub may become this very VM, so it is never stepped past.
			return id, nil
		case !holder.Live && !holder.Container && holder.Name == "":
			return 0, awayError(holder)
		}
	}
	if step.Spec.VMID != 0 {
		return 0, p.idTaken(p.cluster.Guests[step.Spec.VMID])
	}
	return 0, report.Conflict("vmid_range", "no id is left in %d-%d", member.IDs.First, member.IDs.Last).
		Fix("widen vmid_range")
}

func (p *planner) idTaken(holder observe.Guest) error {
	if holder.Stack() == p.Stack {
		return report.Conflict("vmid", "vmid %d belongs to %s of this stack", holder.VMID, holder.Name).
			Fix("to rename a VM, first remove it with seedd down and its old manifest; otherwise pick a free id")
	}
	return report.Conflict("vmid", "vmid %d belongs to another guest", holder.VMID).
		Fix("pick a free id, or leave vmid out to have one derived")
}

package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// Down plans the removal of the VMs that the manifest names.
func Down(stack *manifest.Stack, cluster *observe.Cluster, opts Options) *Plan {
	m := findMembers(stack.Search(), cluster)
	p := &Plan{Stack: stack.Name, Order: AllAtOnce, Warnings: append(m.warnings(), m.unknownWarnings()...)}
	for i := range stack.VMs {
		spec := &stack.VMs[i]
		found := m.byName[spec.Name]
		delete(m.byName, spec.Name)
		add := func(work Work, reason string) {
			p.Steps = append(p.Steps, &Step{Stack: p.Stack, Name: spec.Name, Spec: spec, Work: work, Reason: reason})
		}
		switch inUse, _ := splitStaging(found); {
		case len(inUse) > 1:
			add(&Refuse{Err: duplicate(found)}, "")
		case len(found) > 0:
			for _, vm := range found {
				add(removal(vm, spec, Asked, cluster, opts), "")
			}
		case m.unreachable(spec.Name) != nil:
			add(&Refuse{Err: m.unreachable(spec.Name)}, "")
		default:
			add(absent(spec.Member(p.Stack), cluster), whereElse(p.Stack, spec.Name, cluster, opts))
		}
	}
	if len(m.byName) > 0 {
		p.warn(fmt.Sprintf("VMs that were not named stay, such as %s: down --stack %s removes them all",
			slices.MinFunc(slices.Collect(maps.Keys(m.byName)), CompareNames), p.Stack))
	}
	return p
}

func absent(member identity.Member, cluster *observe.Cluster) Work {
	switch home, listed := cluster.Guests[member.Home()]; {
	case home.Stub():
		return &Probe{At: home.VMRef}
	case !listed && cluster.HiddenRisk:
		return &Probe{At: pve.VMRef{Node: cluster.Online()[0].Name, VMID: member.Home()}}
	}
	return &Gone{}
}

// whereElse words the absence of a VM, for somebody who may have meant another stack.
func whereElse(stack, name string, cluster *observe.Cluster, opts Options) string {
	for _, guest := range cluster.Guests {
		if other := guest.Stack(); guest.Name == name && other != "" && other != stack && !opts.Confined {
			return fmt.Sprintf("it is not in stack %s, but stack %s has a VM of that name", stack, other)
		}
	}
	return "it is already gone"
}

// DownAll plans the removal of every VM of the stack.
func DownAll(stack string, cluster *observe.Cluster, opts Options) *Plan {
	m := findMembers(identity.NewSearch(stack), cluster)
	p := &Plan{Stack: stack, Warnings: m.warnings()}
	for _, name := range slices.SortedFunc(maps.Keys(m.byName), CompareNames) {
		for _, vm := range m.byName[name] {
			p.Steps = append(p.Steps, &Step{
				Stack: stack, Name: name, Group: vm.Mark.Group, Work: removal(vm, nil, Asked, cluster, opts),
			})
		}
	}
	for _, holder := range cluster.Holders {
		name, _ := holder.Mark.HoldsFor()
		if _, exists := m.byName[name]; holder.Mark.Stack == stack && !exists && m.unreachable(name) == nil {
			p.Steps = append(p.Steps, &Step{
				Stack: stack, Name: name, Group: holder.Mark.Group, Work: &Gone{},
				Reason: "only its kept disks are left",
			})
		}
	}
	for _, guest := range m.unread() {
		p.Steps = append(p.Steps, &Step{
			Stack: stack, Name: cmp.Or(guest.Name, strconv.Itoa(guest.VMID)), Group: groupOf(guest.Name),
			Work: &Refuse{At: guest.VMRef, Err: awayError(guest)},
		})
	}
	for _, guest := range cluster.SortedGuests() {
		if guest.Stub() && guest.Lock != "create" {
			p.warn(fmt.Sprintf("VM %d is a nameless stub, so its stack is not known. If no task is at work on it, %s",
				guest.VMID, UnlockHint(guest.Node, guest.VMID, true)))
		}
	}
	return p
}

// Expire plans the removal of the stack's VMs, or with "" of any stack's, whose time to live has passed.
func Expire(stack string, cluster *observe.Cluster, now time.Time) *Plan {
	p := &Plan{Stack: stack}
	for _, vm := range cluster.VMs {
		if !vm.Marked || !vm.Mark.Expired(now) || (stack != "" && vm.Mark.Stack != stack) {
			continue
		}
		step := &Step{
			Stack: vm.Mark.Stack, Name: vm.Mark.Name, Work: &Remove{VM: vm, Why: Expired},
			Reason: "it expired at " + vm.Mark.Expires.Format(time.RFC3339),
		}
		if err := cmp.Or(indestructible(vm, nil, cluster), ownsKept(vm, nil)); err != nil {
			step.Work, step.Reason = &Keep{vm}, step.Reason+", but "+err.Message
		}
		p.Steps = append(p.Steps, step)
	}
	slices.SortFunc(p.Steps, func(a, b *Step) int {
		return cmp.Or(cmp.Compare(a.Stack, b.Stack), CompareNames(a.Name, b.Name))
	})
	return p
}

func removal(vm *observe.VM, spec *manifest.VM, why Cause, cluster *observe.Cluster, opts Options) Work {
	err := indestructible(vm, spec, cluster)
	if err == nil && !opts.DeleteData {
		// Only an up takes back a keep that the mark has.
		err = cmp.Or(ownsKept(vm, nil), ownsKept(vm, spec))
	}
	if err != nil {
		return &Refuse{VM: vm, Err: err}
	}
	return &Remove{VM: vm, Why: why}
}

// indestructible returns the reason, if there is one, not to destroy the VM.
func indestructible(vm *observe.VM, spec *manifest.VM, cluster *observe.Cluster) *report.Error {
	if vm.Newer {
		return Newer(vm)
	}
	node := cluster.Node(vm.Node)
	for _, disk := range vm.Disks() {
		// Proxmox would destroy the VM all the same, and leave the disk with nothing that names it.
		if storage, _ := node.Storage(pve.StorageOf(disk.Volume)); storage.Offline {
			return offline(node, storage.Name).
				Fix("it holds the VM's disk: bring it back, or disable it to give the disk up")
		}
	}
	return Protected(vm, spec)
}

// ownsKept returns the refusal to destroy a VM with a disk that should outlive it, and would not.
func ownsKept(vm *observe.VM, spec *manifest.VM) *report.Error {
	names := vm.Mark.Keeps
	if spec != nil && len(spec.Disks) > 0 {
		names = spec.Keeps()
	}
	for _, name := range names {
		if drive, has := vm.DataDisk(name); has && pve.OwnerOf(drive.Volume) == vm.VMID {
			return report.Errorf(report.Protected, "its disk %s is to be kept, but %s is its own and would go with it",
				name, drive.Volume).Fix("copy the data to a kept disk of another name; or give it up, " +
				"by an up without keep or with down --delete-data")
		}
	}
	return nil
}

package plan

import (
	"cmp"
	"fmt"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/pve"
)

const reseedWarning = "at its next boot, if the instance id changed, cloud-init runs as on a first boot: " +
	"it makes new SSH host keys, and applies users, packages, files, commands and the network again"

// change plans for a finished VM.
func (p *planner) change(step *Step, vm *observe.VM) (Work, error) {
	spec := step.Spec
	sameTemplate := vm.Mark.Template == spec.Template
	_, sameFiles := asSeeded(spec, vm)
	switch {
	case !sameTemplate:
		step.Reason = fmt.Sprintf("made from template %s, not %s", vm.Mark.Template, spec.Template)
	case !sameFiles:
		step.Reason = whySeedDiffers(spec, vm)
	case vm.HalfDestroyed && spec.OnChange == manifest.Replace:
		step.Reason = Trouble(vm)
	default:
		return p.update(step, vm, false)
	}
	switch {
	case spec.OnChange == manifest.Replace:
		if !sameTemplate {
			step.Reason += ", so it is destroyed and cloned anew"
		}
		return p.replace(step, vm)
	case spec.OnChange == manifest.Reseed && sameTemplate:
		return p.update(step, vm, true)
	}
	if !sameTemplate {
		return nil, Drift(step.Reason+", and stays as it is").Fix("undo the change; or destroy the VM and "+
			"clone it anew, with on_change: replace or up --replace %s", step.Name)
	}
	return nil, Drift(step.Reason)
}

// update plans whatever can be done to a finished VM in place, which may be nothing.
func (p *planner) update(step *Step, vm *observe.VM, reseed bool) (Work, error) {
	spec := step.Spec
	u := &Update{VM: vm, Target: Target{
		Goal:  shape.Goal{Stack: p.Stack, Spec: spec, Files: vm.Mark.Files, Seed: vm.Mark.Seed},
		Start: p.Start && spec.Start && !vm.Up(),
	}}
	unproven := spec.Waits() && vm.Mark.Wait != identity.WaitPassed
	switch {
	case vm.HalfDestroyed:
		return nil, halfDestroyed(vm)
	case vm.Halt == observe.Crashed, vm.Halt.Fault() && !u.Start:
		return nil, Halted(vm.Halt)
	case unproven && !vm.Up() && !u.Start:
		return nil, neverCameUp(vm)
	case vm.Mark.Adopted && !reseed:
	case reseed || seedMoves(spec, vm) || !vm.SeedPresent || u.Start || !attached(vm):
		if err := p.place(&u.Target, vm.Node, vm); err != nil {
			return nil, err
		}
	}
	if err := p.compare(&u.Target, vm, vm.Node, ""); err != nil {
		return nil, err
	}
	if vm.Hibernated() && !u.Diff.Empty() {
		return nil, Hibernated(vm)
	}

	switch {
	case reseed:
		step.Warnings = append(step.Warnings, reseedWarning)
	case seedMoves(spec, vm):
		step.Reason = "its seed moves from " + pve.StorageOf(vm.Mark.Seed) + " to " + spec.SeedStorage
	case !vm.SeedPresent:
		step.Reason = "its seed is not on " + vm.Node
		step.Warnings = append(step.Warnings,
			fmt.Sprintf("its seed %s was not on %s, so it could not have started there", vm.Mark.Seed, vm.Node))
	case unproven:
		step.Reason = Trouble(vm)
	}
	if !reseed {
		step.Warnings = append(step.Warnings, neverGiven(spec, vm)...)
	}
	if u.Start {
		u.Diff.Changes = append(u.Diff.Changes, "started")
	} else if !vm.Up() && spec.Start {
		step.Warnings = append(step.Warnings, "it is "+idle(vm)+": --start would start it")
	}
	if u.Place == nil && u.Diff.Empty() && !u.Start {
		step.Warnings = append(step.Warnings, u.Diff.Warnings...)
		return &Keep{vm}, nil
	}
	return u, checkBridges(p.cluster.Node(vm.Node), spec)
}

// compare fills in what the VM lacks. node and storage, if set, are where it and its disks are on their way to.
func (p *planner) compare(target *Target, vm *observe.VM, node, storage string) error {
	if err := p.placeDisks(target, vm, node, cmp.Or(storage, bootStorage(vm.Config.Next))); err != nil {
		return err
	}
	diff, conflict := shape.Compare(target.Goal, vm, p.Now)
	if conflict != nil {
		return conflict
	}
	target.Diff = diff
	return nil
}

func attached(vm *observe.VM) bool {
	ours := func(d pve.Drive) bool { return d.Volume == vm.Mark.Seed }
	return vm.Mark.Adopted || slices.ContainsFunc(vm.Config.Next.Drives(), ours)
}

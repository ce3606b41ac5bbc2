package plan

import (
	"fmt"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

const reseedWarning = "at its next boot, if the instance id changed, cloud-init runs as on a first boot: it makes new SSH host keys, " +
	"and applies users, packages, files, commands and the network again"

// change plans for a finished VM.
func (p *planner) change(step *Step) error {
	vm, spec := step.Have, step.Spec
	what, sameTemplate := "the seed files differ", vm.Mark.Template == spec.Template
	if !sameTemplate {
		what = fmt.Sprintf("made from template %s, not %s", vm.Mark.Template, spec.Template)
	}
	switch {
	case !observe.Differs(vm, spec):
		return p.update(step, false)
	case spec.OnChange == manifest.Replace:
		step.Reason = what
		return p.replace(step)
	case spec.OnChange == manifest.Reseed && sameTemplate:
		step.Reason = what
		return p.update(step, true)
	}
	step.Action, step.Err = report.KeepDrift, Drift(what)
	return nil
}

// update plans whatever can be done to a finished VM in place, which may be nothing.
func (p *planner) update(step *Step, reseed bool) error {
	vm, spec := step.Have, step.Spec
	step.Start = p.Start && spec.Start && !vm.Running
	if reseed || !vm.SeedPresent || step.Start || !attached(vm) {
		if err := p.place(step); err != nil {
			return err
		}
	}
	if err := p.compare(step, vm); err != nil {
		return err
	}
	if vm.Hibernated() && !step.Diff.Empty() {
		return Hibernated(vm)
	}

	if reseed {
		step.Warnings = append(step.Warnings, reseedWarning)
	} else if !vm.SeedPresent {
		step.Reason = "its seed is not on " + vm.Node
		step.Warnings = append(step.Warnings, fmt.Sprintf("its seed %s was not on %s, so it could not have started there", vm.Mark.Seed, vm.Node))
	}
	if step.Start {
		step.Diff.Changes = append(step.Diff.Changes, "started")
	} else if !vm.Running && spec.Start {
		step.Warnings = append(step.Warnings, "it is stopped: --start would start it")
	}
	if step.Place == nil && step.Diff.Empty() {
		return nil
	}
	step.Action = report.Update
	return checkBridges(p.cluster.Node(vm.Node), spec)
}

func attached(vm *observe.VM) bool {
	return slices.ContainsFunc(vm.Config.Next.Drives(), func(d pve.Drive) bool { return d.Volume == vm.Mark.Seed })
}

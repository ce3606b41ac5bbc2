package plan

import (
	"maps"
	"slices"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// Adoption plans to take a VM over as the one that the manifest calls name. Its step tells what up would do next.
func Adoption(stack *manifest.Stack, name string, vm *observe.VM, cluster *observe.Cluster, opts Options) (*Plan,
	error) {
	i := slices.IndexFunc(stack.VMs, func(spec manifest.VM) bool { return spec.Name == name })
	if i < 0 {
		return nil, report.Errorf(report.InvalidInput, "the manifest has no VM %s", name).
			Fix("name one VM: those of a group are called NAME-1, NAME-2 and so on")
	}
	step := &Step{Stack: stack.Name, Name: name, Spec: &stack.VMs[i]}
	p := &Plan{Stack: stack.Name, Steps: []*Step{step}}
	if vm.Is(stack.Name, name) {
		step.Spec, step.Work, step.Reason = nil, &Keep{vm}, "it is this stack's already"
		return p, nil
	}
	if err := checkAdoptable(step, vm, findMembers(stack.Search(), cluster)); err != nil {
		return nil, err
	}
	work := &Adopt{VM: vm, Change: shape.Adopt(stack.Name, step.Spec, vm)}
	step.Work = work

	opts.Only = []string{name}
	next, findings := Up(stack, afterAdoption(cluster, work), opts)
	if err := findings.Err(); err != nil {
		return nil, err
	}
	row := next.Row(next.Steps[0])
	step.Warnings, step.Reason = row.Warnings, "the next up would change nothing"
	switch {
	case row.Error != nil:
		step.Reason = "the next up would fail: " + row.Error.Message
	case row.Action.Destroys():
		step.Reason = "the next up would replace it: " + row.Reason
	case row.Action.Writes() && len(row.Changes) == 0:
		step.Reason = "the next up would only complete its mark"
	case row.Action.Writes():
		step.Reason = "the next up would change " + strings.Join(row.Changes, "; ")
	}
	return p, nil
}

func checkAdoptable(step *Step, vm *observe.VM, m members) error {
	refuse := func(format string, args ...any) *report.Error {
		return report.Errorf(report.InvalidInput, "VM %d cannot be adopted: "+format,
			append([]any{vm.VMID}, args...)...)
	}
	tagged := identity.Listed{Name: vm.Config.Current["name"], Tags: vm.Config.Current.Tags()}.Stack()
	lacks := func(nic manifest.NIC) bool {
		return !vm.Restores(step.Stack, step.Name) || !slices.Contains(vm.Addresses(), nic.Addresses[0].Addr())
	}
	switch found := m.byName[step.Name]; {
	case vm.Config.Current.On("template"):
		return refuse("it is a template").Fix("name it in the template key")
	case vm.Marked || vm.Newer:
		return refuse("it is %s of stack %s", vm.Mark.Name, vm.Mark.Stack).
			Fix("to disown it first, delete the first line of its description and its seedd tags")
	case tagged != "" && tagged != step.Stack:
		return refuse("it has the tag of stack %s", tagged).Fix("if it is only a copy, remove its seedd tags")
	case vm.Lock() != "":
		return refuse("it is locked (%s)", vm.Lock()).Fix("run this again when that task has ended")
	case len(found) > 0:
		return refuse("%s exists already, as VM %d", step.Name, found[0].VMID).Fix("adopt it under another name")
	case m.unreachable(step.Name) != nil:
		return m.unreachable(step.Name)
	case step.Spec.VMID != 0 && step.Spec.VMID != vm.VMID:
		return refuse("the manifest gives %s the vmid %d", step.Name, step.Spec.VMID).Fix("make the two agree")
	case slices.ContainsFunc(step.Spec.Auto(), lacks):
		return refuse("it has address: auto, and its guest will not take an address from seedd").
			Fix("write the address that it has; once it is adopted, auto keeps one that is in the range")
	}
	return nil
}

func afterAdoption(cluster *observe.Cluster, work *Adopt) *observe.Cluster {
	config := pve.VMConfig{Current: maps.Clone(work.VM.Config.Current), Next: maps.Clone(work.VM.Config.Next)}
	maps.Copy(config.Current, work.Change.Set)
	maps.Copy(config.Next, work.Change.Set)
	adopted := observe.NewVM(work.VM.VMRef, config)
	adopted.Running, adopted.SeedPresent = work.VM.Running, true

	return with(cluster, adopted)
}

// WithRestored returns the cluster in which the VM, if it is a restored copy of the named one, counts as that.
func WithRestored(cluster *observe.Cluster, stack, name string, vm *observe.VM) *observe.Cluster {
	if !vm.Restores(stack, name) {
		return cluster
	}
	restored := *vm
	restored.Marked = true
	return with(cluster, &restored)
}

func with(cluster *observe.Cluster, vm *observe.VM) *observe.Cluster {
	after := *cluster
	after.VMs = slices.DeleteFunc(slices.Clone(cluster.VMs), func(old *observe.VM) bool { return old.VMID == vm.VMID })
	after.VMs = append(after.VMs, vm)
	return &after
}

// Package shape works out the config writes that give a VM what its spec asks for.
// It is pure, so the plan that is shown and the writes that are sent come from the same code.
package shape

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// Goal is what a VM should be.
type Goal struct {
	Stack string
	Spec  *manifest.VM
	Files string // the digest of the seed's files
	Seed  string // the seed's volume id, or "" for an adopted VM that keeps its own
	Disks []DataDisk
	// Grown are the volumes that were resized, which the config does not show if an earlier resize timed out.
	Grown map[string]bool
	// Unclaimed says that the datacenter's tag policy allows no tags for addresses.
	Unclaimed bool
}

// Diff is what a VM lacks, as writes in the order in which they must be sent. After each, read the VM again.
type Diff struct {
	// Release clears what an unfinished VM inherited: protection would block Main, and onboot start it unseeded.
	Release pve.Change
	Main    pve.Change
	Boot    pve.Change // apart from Main, in which Proxmox edits the order itself
	Grow    []Growth

	SeedSlot string
	Changes  []string // in words, without the values of raw options
	Warnings []string
}

// Empty reports whether there is nothing to write.
func (d Diff) Empty() bool {
	return d.Release.Empty() && d.Main.Empty() && d.Boot.Empty() && len(d.Grow) == 0
}

// builder collects one VM's Diff.
type builder struct {
	Diff
	Goal
	vm    *observe.VM
	have  pve.Options // with pending changes
	isNew bool
}

// Compare returns what the VM lacks.
func Compare(goal Goal, vm *observe.VM, now time.Time) (Diff, *report.Error) {
	b := &builder{Goal: goal, vm: vm, have: vm.Config.Next, isNew: vm.Mark.State == identity.New}
	b.Main.Set = pve.Options{}
	if b.isNew {
		b.Release = Release(vm)
		b.set("name", goal.Spec.Name, equal)
	}
	b.cores()
	b.memory()
	b.tags()
	b.rawOptions()
	b.protection()
	if conflict := cmp.Or(b.nics(), b.seed(), b.disk(), b.dataDisks(), b.description(now), b.agent()); conflict != nil {
		return Diff{}, conflict
	}
	b.bootOrder()
	return b.Diff, nil
}

func equal(have, want string) bool { return have == want }

// set writes the key unless the VM has it, and reports whether it does. A value that is only pending is
// enough on a running VM, unless it needs no restart: then a failed write left it there.
func (b *builder) set(key, want string, satisfies func(have, want string) bool) bool {
	mayWait := b.vm.Running && !slices.Contains([]string{"name", "description", "tags", "protection", "onboot"}, key)
	if satisfies(b.have[key], want) && (mayWait || satisfies(b.vm.Config.Current[key], want)) {
		return false
	}
	b.Main.Set[key] = want
	return true
}

func (b *builder) note(format string, args ...any) {
	b.Changes = append(b.Changes, fmt.Sprintf(format, args...))
}

func (b *builder) warn(format string, args ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...))
}

// Release clears protection and onboot, where the VM has them.
func Release(vm *observe.VM) pve.Change {
	change := pve.Change{Set: pve.Options{}}
	for _, key := range []string{"protection", "onboot"} {
		if vm.Config.Current.On(key) || vm.Config.Next.On(key) {
			change.Set[key] = "0"
		}
	}
	return change
}

// Finish is the last write to a new VM.
func Finish(goal Goal, vm *observe.VM) pve.Change {
	m := vm.Mark
	if m.State = identity.Ready; goal.Spec.Waits() {
		m.Wait = identity.WaitPending
	}
	set := pve.Options{"description": m.Above(vm.Notes)}
	if protect := goal.Spec.Protect; protect != nil && *protect {
		set["protection"] = "1"
	}
	if onboot, ok := goal.Spec.Config["onboot"]; ok {
		set["onboot"] = onboot
	}
	return pve.Change{Set: set}
}

// RecordWait is the write that tells later runs how the wait for the guest ended.
func RecordWait(vm *observe.VM, outcome identity.Wait) pve.Change {
	m := vm.Mark
	m.Wait = outcome
	return pve.Change{Set: pve.Options{"description": m.Above(vm.Notes)}}
}

func (b *builder) protection() {
	if b.isNew || b.Spec.Protect == nil {
		return
	}
	want, word := "0", "off"
	if *b.Spec.Protect {
		want, word = "1", "on"
	}
	if b.set("protection", want, func(have, want string) bool { return cmp.Or(have, "0") == want }) {
		b.note("protection: %s", word)
	}
}

func (b *builder) agent() *report.Error {
	_, inManifest := b.Spec.Config["agent"]
	if !b.Spec.Waits() || (b.have.On("agent") && !inManifest) || pve.Options(b.Spec.Config).On("agent") {
		return nil
	}
	return report.Conflict("wait", "wait: %s needs the guest agent, which the VM's config does not enable",
		b.Spec.Wait).
		Fix("add config: {agent: 1}, and have qemu-guest-agent installed in the guest")
}

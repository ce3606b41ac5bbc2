// Package shape works out the config writes that give a VM what its spec asks for.
// It is pure, so the plan that is shown and the writes that are sent come from the same code.
package shape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"seedd/internal/manifest"
	"seedd/internal/mark"
	"seedd/internal/observe"
	"seedd/pve"
)

const longestDescription = 8192

// Goal is what a VM should be.
type Goal struct {
	Stack string
	Spec  *manifest.VM
	Files string // the digest of the seed's files
	Seed  string // the seed's volume id
}

// Diff is what a VM lacks, as writes in the order in which they must be sent. After each, read the VM again.
type Diff struct {
	Release pve.Change // clears what an unfinished VM inherited: protection would block Main, and onboot start it unseeded
	Main    pve.Change
	Boot    pve.Change // apart from Main, in which Proxmox edits the order itself
	Grow    string     // the slot of the disk to grow

	SeedSlot string
	Changes  []string // in words, without the values of raw options
	Warnings []string
}

// Empty reports whether there is nothing to write.
func (d Diff) Empty() bool {
	return d.Release.Empty() && d.Main.Empty() && d.Boot.Empty() && d.Grow == ""
}

// Conflict is a manifest key that cannot work on this VM.
type Conflict struct{ Key, Message, Hint string }

// Conflictf returns a Conflict with a formatted message.
func Conflictf(key, hint, format string, args ...any) *Conflict {
	return &Conflict{Key: key, Message: fmt.Sprintf(format, args...), Hint: hint}
}

func (c *Conflict) Error() string { return c.Message }

// builder collects one VM's Diff.
type builder struct {
	Diff
	Goal
	vm    *observe.VM
	have  pve.Options // with pending changes
	isNew bool
}

// Compare returns what the VM lacks.
func Compare(goal Goal, vm *observe.VM, now time.Time) (Diff, *Conflict) {
	b := &builder{Goal: goal, vm: vm, have: vm.Config.Next, isNew: vm.Mark.State == mark.New}
	b.Main.Set = pve.Options{}
	if b.isNew {
		b.Release = Release(vm)
		b.set("name", goal.Spec.Name, equal)
	}
	b.size()
	b.tags()
	b.rawOptions()
	b.protection()
	if conflict := cmp.Or(b.nics(), b.seed(), b.disk(), b.description(now), b.agent()); conflict != nil {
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
	m.State = mark.Ready
	set := pve.Options{"description": m.Above(vm.Notes)}
	if protect := goal.Spec.Protect; protect != nil && *protect {
		set["protection"] = "1"
	}
	if onboot, ok := goal.Spec.Config["onboot"]; ok {
		set["onboot"] = onboot
	}
	return pve.Change{Set: set}
}

func (b *builder) size() {
	if cores := b.Spec.Cores; cores != 0 {
		if b.set("cores", strconv.Itoa(cores), func(have, want string) bool { return cmp.Or(have, "1") == want }) {
			b.note("cores: %s to %d", cmp.Or(b.have["cores"], "1"), cores)
		}
		// QEMU does not start with more CPUs plugged in than the VM has.
		sockets, _ := strconv.Atoi(cmp.Or(b.Spec.Config["sockets"], b.have["sockets"], "1"))
		if vcpus, _ := strconv.Atoi(b.have["vcpus"]); vcpus > cores*sockets {
			b.Main.Set["vcpus"] = strconv.Itoa(cores * sockets)
		}
	}
	mib := b.Spec.MemoryMiB
	if mib == 0 || !b.set("memory", strconv.Itoa(mib), func(have, _ string) bool { return pve.Options{"memory": have}.MemoryMiB() == mib }) {
		return
	}
	b.note("memory: %s to %s", pve.FormatSize(int64(b.have.MemoryMiB())<<20), pve.FormatSize(int64(mib)<<20))
	// Proxmox refuses less memory than the balloon's minimum.
	if balloon, _ := strconv.Atoi(b.have["balloon"]); balloon > mib {
		b.Main.Set["balloon"] = strconv.Itoa(mib)
	}
}

// tags adds ours and the manifest's to whatever the template and people gave, and takes back those that the manifest dropped.
// The others keep their case and order, which a datacenter may set store by.
func (b *builder) tags() {
	wanted := append([]string{mark.Tag, mark.StackTag(b.Stack)}, sortedSet(b.Spec.Tags)...)
	tags := slices.DeleteFunc(b.have.Tags(), func(tag string) bool {
		tag = strings.ToLower(tag)
		anothersStack := b.isNew && strings.HasPrefix(tag, mark.StackTag(""))
		return !slices.Contains(wanted, tag) && (anothersStack || slices.Contains(b.vm.Mark.Tags, tag))
	})
	for _, tag := range wanted {
		if !slices.Contains(sortedSet(tags), tag) {
			tags = append(tags, tag)
		}
	}
	same := func(have, _ string) bool {
		return slices.Equal(sortedSet(pve.Options{"tags": have}.Tags()), sortedSet(tags))
	}
	if b.set("tags", strings.Join(tags, ";"), same) {
		b.note("tags: %s", strings.Join(sortedSet(tags), ", "))
	}
}

func sortedSet(tags []string) []string {
	set := map[string]bool{}
	for _, tag := range tags {
		set[strings.ToLower(tag)] = true
	}
	return slices.Sorted(maps.Keys(set))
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

// Mark returns the mark that a VM should have, and the text below it, given those that it has.
func (g Goal) Mark(m mark.Mark, notes string, now time.Time) (mark.Mark, string) {
	m.Files, m.Seed, m.Tags = g.Files, g.Seed, sortedSet(g.Spec.Tags)
	return m.WithTTL(g.Spec.TTL, now).WithText(notes, g.Spec.Description)
}

func (b *builder) description(now time.Time) *Conflict {
	m, notes := b.Mark(b.vm.Mark, b.vm.Notes, now)
	// The mark grows by two characters when it becomes ready.
	if utf8.RuneCountInString(m.Above(notes)) > longestDescription-2 {
		return &Conflict{"description", "the description would exceed Proxmox's 8192 characters", "shorten it, or the notes on the VM"}
	}
	sameMark := func(have, want string) bool {
		m, notes, err := mark.Parse(have)
		return err == nil && m.Above(notes) == want
	}
	if !b.set("description", m.Above(notes), sameMark) {
		return nil
	}
	if m.Text != b.vm.Mark.Text {
		b.note("description")
	}
	if m.TTL == 0 && b.vm.Mark.TTL != 0 {
		b.note("ttl: none")
	} else if m.TTL != b.vm.Mark.TTL {
		b.note("ttl: %s", m.TTL)
	}
	return nil
}

func (b *builder) disk() *Conflict {
	want := b.Spec.DiskBytes
	if want == 0 {
		return nil
	}
	disk, ok := b.have.BootDisk()
	if !ok {
		return &Conflict{"disk", "there is no boot disk to grow", "remove disk, or use a template that has one"}
	}
	switch have := max(disk.Size, b.vm.DiskBytes); {
	case have < want:
		b.Grow = disk.Slot
		b.note("disk: %s to %s", pve.FormatSize(have), pve.FormatSize(want))
	case have > want+roundingSlack:
		b.Warnings = append(b.Warnings, fmt.Sprintf("its disk has %s and stays so: disks only grow", pve.FormatSize(have)))
	}
	return nil
}

// roundingSlack is what a storage may add when it rounds a disk up to its own blocks.
const roundingSlack = 4 << 20

// TooLarge reports whether the template's disk already exceeds the size that the spec asks for.
func TooLarge(spec *manifest.VM, template pve.Options) *Conflict {
	if disk, _ := template.BootDisk(); spec.DiskBytes != 0 && disk.Size > spec.DiskBytes+roundingSlack {
		size := pve.FormatSize(disk.Size)
		return &Conflict{"disk", fmt.Sprintf("disk is %s, but the template's has %s, and disks only grow", pve.FormatSize(spec.DiskBytes), size), "ask for " + size + " or more, or remove disk"}
	}
	return nil
}

func (b *builder) agent() *Conflict {
	_, inManifest := b.Spec.Config["agent"]
	if !Waits(b.Spec) || b.have.On("agent") && !inManifest || pve.Options(b.Spec.Config).On("agent") {
		return nil
	}
	return &Conflict{"wait", fmt.Sprintf("wait: %s needs the guest agent, which the VM's config does not enable", b.Spec.Wait),
		`add config: {agent: 1}, and have qemu-guest-agent installed in the guest`}
}

// Waits reports whether the spec asks to wait for the guest.
func Waits(spec *manifest.VM) bool {
	return spec.Start && spec.Wait != "" && spec.Wait != manifest.WaitNone
}

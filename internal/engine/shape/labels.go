package shape

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

const longestDescription = 8192

// Mark returns the mark that a VM should have, and the text below it, given those that it has.
func (g Goal) Mark(m identity.Mark, notes string, now time.Time) (identity.Mark, string) {
	if m.Files != g.Files || m.State == identity.New {
		m = g.recordSeed(m)
	}
	if len(g.Spec.Disks) > 0 {
		m.Keeps = g.Spec.Keeps()
	}
	// An upgrade alone writes to no VM.
	if m.Instance != "" {
		m.Group = g.Spec.Group
	}
	m.Unclaimed = m.Unclaimed || g.Unclaimed
	m.Seed, m.Tags, m.Adopted = g.Seed, sortedSet(g.Spec.Tags), m.Adopted && g.Seed == ""
	return m.WithTTL(g.Spec.TTL, now).WithText(notes, g.Spec.Description)
}

// recordSeed writes what only a VM's seed would otherwise know.
func (g Goal) recordSeed(m identity.Mark) identity.Mark {
	m.Files, m.Inputs, m.User, m.Addresses = g.Files, digestInputs(g.Spec), g.Spec.User, g.Spec.StaticAddresses()
	if m.OnChange = ""; g.Spec.OnChange != manifest.Refuse {
		m.OnChange = string(g.Spec.OnChange)
	}
	return m
}

func claimTags(spec *manifest.VM) []string {
	var tags []string
	for _, nic := range spec.NICs {
		for _, prefix := range nic.Addresses {
			if prefix.Addr().IsGlobalUnicast() {
				tags = append(tags, identity.ClaimTag(prefix.Addr()))
			}
		}
	}
	return tags
}

func (b *builder) description(now time.Time) *report.Error {
	m, notes := b.Mark(b.vm.Mark, b.vm.Notes, now)
	if m.Files != b.vm.Mark.Files {
		m.Reseeded = b.vm.PID
	}
	if !b.Spec.Waits() && m.Wait != identity.WaitPassed {
		m.Wait = identity.WaitPassed
		b.note("wait: none")
	}
	longest := m
	if b.isNew {
		longest.State, longest.Wait = identity.Ready, identity.WaitPending
	}
	if utf8.RuneCountInString(longest.Above(notes)) > longestDescription {
		return report.Conflict("description", "the description would exceed Proxmox's 8192 characters").
			Fix("shorten it, or the notes on the VM")
	}
	sameMark := func(have, want string) bool {
		m, notes, err := identity.ParseMark(have)
		return err == nil && m.Above(notes) == want
	}
	if !b.set("description", m.Above(notes), sameMark) {
		return nil
	}
	if m.Text != b.vm.Mark.Text {
		b.note("description")
	}
	if m.Group != b.vm.Mark.Group {
		b.note("group: %s", m.Group)
	}
	if m.TTL == 0 && b.vm.Mark.TTL != 0 {
		b.note("ttl: none")
	} else if m.TTL != b.vm.Mark.TTL {
		b.note("ttl: %s", m.TTL)
	}
	return nil
}

// tags adds ours and the manifest's to whatever the template and people gave, and takes back those that the manifest
// dropped. The others keep their case and order, for a datacenter that is set to preserve them.
func (b *builder) tags() {
	wanted := append([]string{identity.Tag, identity.StackTag(b.Stack)}, sortedSet(b.Spec.Tags)...)
	// An upgrade alone writes to no VM, so one that the first release made gets its claims only with a new seed.
	claims := b.isNew || b.vm.Mark.Files != b.Files || b.vm.Mark.Inputs != ""
	if claims && !b.vm.Mark.Unclaimed && !b.Unclaimed {
		wanted = append(wanted, claimTags(b.Spec)...)
	}
	// A guest has its old addresses until it boots with its new seed.
	onOldSeed := b.vm.Running && (b.vm.Mark.Files != b.Files || b.vm.Reseeded())
	tags := slices.DeleteFunc(b.have.Tags(), func(tag string) bool {
		tag = strings.ToLower(tag)
		anothersStack := b.isNew && strings.HasPrefix(tag, identity.StackTag(""))
		_, isClaim := identity.ParseClaim(tag)
		oldClaim := claims && ((isClaim && !onOldSeed) || identity.IsTryTag(tag))
		return !slices.Contains(wanted, tag) && (anothersStack || oldClaim || slices.Contains(b.vm.Mark.Tags, tag))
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

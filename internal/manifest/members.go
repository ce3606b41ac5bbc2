package manifest

import (
	"fmt"
	"maps"
	"slices"
)

func membersKey() key[entry] {
	return identifying(key[entry]{
		name: "members", doc: "The keys that differ for a member, such as `{1: {memory: 8G}}`.", set: setMembers,
		schema: schema{
			Type: []string{"object"}, PropertyNames: &schema{Pattern: `^[0-9]+$`},
			AdditionalProperties: schema{AnyOf: []schema{{Ref: vmRef}, {Type: []string{"null"}}}},
		},
	})
}

// setMembers merges by index. The keys are read only when the group's own are all known.
func setMembers(e *entry, v value) {
	if v.isNull() {
		e.memberKeys = nil
		return
	}
	if !v.isMap() {
		return
	}
	merged := map[int][]value{}
	maps.Copy(merged, e.memberKeys)
	for name, keys := range v.pairs() {
		name.key, keys.key = "a key of members", "each of members"
		switch index := integer(1, maxVMs).read(name); {
		case index == 0:
		case keys.isNull():
			delete(merged, index)
		case keys.isMap():
			merged[index] = append(slices.Clip(merged[index]), keys)
		}
	}
	e.memberKeys = merged
}

// readMembers gives each member that differs an entry of its own.
func (l *loader) readMembers(e *entry) {
	for _, index := range slices.Sorted(maps.Keys(e.memberKeys)) {
		given := e.memberKeys[index]
		switch l.variantCount++; {
		case e.count == nil:
			l.fail(e.At("members"), "members needs count", "give the keys to the VM itself, or make it a group")
		case index > e.size():
			l.fail(
				given[0].at(),
				fmt.Sprintf("%s has no member %d, since its count is %d", e.Name, index, e.size()),
				fmt.Sprintf(
					"remove it, or set it to null in the manifest that lowers the count: members: {%d: null}",
					index,
				),
			)
		case l.variantCount > maxVMs:
			l.fail(e.At("members"), fmt.Sprintf("the stack has more than %d VMs", maxVMs), "split it")
			return
		default:
			variant := *e
			variant.group, variant.variants, variant.Positions = e, nil, maps.Clone(e.Positions)
			for _, keys := range given {
				own := l.layOver(&variant, keys)
				for _, key := range []string{"name", "count", "members", "after"} {
					if at, set := own[key]; set {
						l.fail(at, key+" cannot differ between members", "give it to the group")
					}
				}
			}
			variant.Name, variant.count = e.Name, e.count
			if e.variants == nil {
				e.variants = map[int]*entry{}
			}
			e.variants[index] = &variant
		}
	}
}

// differsIn reports whether a member's entry gives the key itself.
func (e *entry) differsIn(key string) bool {
	return e.group != nil && e.Positions[key] != e.group.Positions[key]
}

// withVariants returns the entry, and those of its members that differ.
func (e *entry) withVariants() []*entry {
	all := []*entry{e}
	for _, index := range slices.Sorted(maps.Keys(e.variants)) {
		all = append(all, e.variants[index])
	}
	return all
}

// allEntries also has the entries of members.
func (d *document) allEntries() (all []*entry) {
	for _, e := range d.entries {
		all = append(all, e.withVariants()...)
	}
	return all
}

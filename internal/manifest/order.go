package manifest

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
)

// checkOrder refuses an after that names no group, or that closes a cycle. It then carries each after on through
// the groups that have no VMs, which would otherwise break the chain.
func (l *loader) checkOrder(doc *document) {
	o := order{loader: l, groups: map[string]*entry{}, unknown: map[string]bool{}, visits: map[*entry]*visit{}}
	for i, e := range doc.entries {
		o.groups[e.Name], o.visits[e] = e, &visit{index: i}
		if !e.owns("after") && slices.Contains(e.After, e.Name) { // defaults that name a group do not bind that group
			e.After = slices.DeleteFunc(slices.Clone(e.After), func(group string) bool { return group == e.Name })
		}
	}
	for _, e := range doc.entries {
		o.visit(e)
	}
	for _, e := range doc.entries {
		if e.size() == 0 {
			continue
		}
		written, first := slices.Clip(e.After), &o.visits[e].first
		e.After = written
		for i := range first.BitLen() {
			if name := doc.entries[i].Name; first.Bit(i) == 1 && !slices.Contains(written, name) {
				e.After = append(e.After, name)
			}
		}
	}
}

// order is a depth-first walk along after.
type order struct {
	*loader
	groups  map[string]*entry
	unknown map[string]bool
	visits  map[*entry]*visit
	path    []string
}

type visit struct {
	index        int
	onPath, done bool
	first        big.Int // a bit for each entry with VMs that comes directly before, or through entries without
}

func (o *order) visit(e *entry) {
	v := o.visits[e]
	if v.done {
		return
	}
	o.path, v.onPath = append(o.path, e.Name), true
	for _, name := range e.After {
		switch next := o.groups[name]; {
		case o.flooded():
		case next == nil && !o.unknown[name]:
			o.unknown[name] = true
			o.fail(e.At("after"), fmt.Sprintf("after names %q, which is not an entry of vms", name),
				o.didYouMean(name, slices.Sorted(maps.Keys(o.groups)), "name a whole entry, not one VM of a group"))
		case next == nil:
		case o.visits[next].onPath:
			cycle := append(slices.Clone(o.path[slices.Index(o.path, name):]), name)
			o.fail(e.At("after"), fmt.Sprintf("after forms a cycle: %.500s", strings.Join(cycle, " after ")),
				"remove one of these")
		case next.size() == 0:
			o.visit(next)
			v.first.Or(&v.first, &o.visits[next].first)
		default:
			o.visit(next)
			v.first.SetBit(&v.first, o.visits[next].index, 1)
		}
	}
	o.path, v.onPath, v.done = o.path[:len(o.path)-1], false, true
}

// checkRolls warns where VMs are replaced one after another, but none is waited for.
func (l *loader) checkRolls(doc *document) {
	follower := map[string]string{}
	for _, e := range doc.entries {
		for _, first := range e.After {
			if e.OnChange == Replace && e.size() > 0 {
				follower[first] = e.Name
			}
		}
	}
	for _, e := range doc.entries {
		together := "all VMs of " + e.Name
		if e.size() == 1 {
			together = e.Name + " and " + follower[e.Name]
		}
		rolls := e.size() > 1 || (e.size() == 1 && follower[e.Name] != "")
		if rolls && e.OnChange == Replace && e.Start && e.Wait == WaitNone {
			l.warn(e.At("on_change"), "wait: none guards nothing, so a replace can take "+together+" down together",
				"give "+e.Name+" a wait, such as wait: cloud-init")
		}
	}
}

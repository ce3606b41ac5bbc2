package manifest

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"seedd/internal/identity"
	"seedd/internal/report/diag"
)

// size is how many VMs the entry stands for.
func (e *entry) size() int {
	if e.count == nil {
		return 1
	}
	return *e.count
}

// expand turns entries into VMs, still without their files.
func (l *loader) expand(doc *document) *Stack {
	stack := &Stack{Name: doc.stack, doc: doc}
	total, addresses := 0, 0
	for _, e := range doc.entries {
		total += e.size()
		for _, nic := range e.NICs {
			addresses += e.size() * (1 + len(nic.Addresses))
		}
		for _, variant := range e.variants {
			for _, nic := range variant.NICs {
				if variant.nicsNode != e.nicsNode {
					addresses += 1 + len(nic.Addresses)
				}
			}
		}
		if total > maxVMs || addresses > maxAddresses {
			const tooMany = "the stack has more than %d VMs, or more than %d NICs and addresses"
			l.fail(e.At("count"), fmt.Sprintf(tooMany, maxVMs, maxAddresses), "split it")
			doc.entries = nil
			return stack
		}
	}
	stack.VMs = make([]VM, 0, total)
	for _, e := range doc.entries {
		l.expandEntry(doc, e)
		stack.VMs = append(stack.VMs, e.members...)
	}
	l.checkNames(doc)
	l.giveExamples(stack)
	return stack
}

// settle fills in what the entry leaves open.
func (l *loader) settle(e *entry) {
	e.Group = e.Name
	l.resolveImage(e)
	e.Start = e.start == nil || *e.start
	e.OnChange = cmp.Or(e.OnChange, Refuse)
	e.VMIDRange = cmp.Or(e.VMIDRange, identity.DefaultRange())
	switch e.Wait = cmp.Or(e.Wait, WaitNone); {
	case !e.Start:
		e.Wait = WaitNone
	case e.Wait == WaitNone && len(e.WaitCommand) > 0:
		e.Wait = WaitAgent
	}
}

func (l *loader) expandEntry(doc *document, e *entry) {
	for _, each := range e.withVariants() {
		each.After = e.After
		l.settle(each)
	}
	nics := e.NICs
	for i := range e.size() {
		own := cmp.Or(e.variants[i+1], e)
		vm := own.VM
		if e.count != nil {
			vm.Name = fmt.Sprintf("%s-%d", e.Name, i+1)
		}
		if vm.VMID != 0 && !own.differsIn("vmid") {
			vm.VMID += i
		}
		if i > 0 {
			nics = l.countUp(e, nics)
		}
		if own.nicsNode == e.nicsNode {
			vm.NICs = nics
		}
		vm.NICs = slices.Clone(vm.NICs)
		for n := range vm.NICs {
			vm.NICs[n].FixedMAC = vm.NICs[n].MAC != ""
			vm.NICs[n].MAC = cmp.Or(vm.NICs[n].MAC, identity.MAC(doc.stack, vm.Name, n))
		}
		e.members, doc.members[vm.Name] = append(e.members, vm), member{own, i + 1}
		if own != e {
			own.members = []VM{vm}
		}
	}
}

// countUp returns the NICs of a group's next VM.
func (l *loader) countUp(e *entry, nics []NIC) []NIC {
	nics = slices.Clone(nics)
	for n := range nics {
		nics[n].Addresses = slices.Clone(nics[n].Addresses)
		for i, address := range nics[n].Addresses {
			if i == 0 && nics[n].Range.IsValid() {
				continue
			}
			next := netip.PrefixFrom(address.Addr().Next(), address.Bits())
			if !address.Contains(next.Addr()) || !isHost(next) {
				l.fail(e.At("nics"),
					fmt.Sprintf("%d addresses from %s do not fit in its subnet", e.size(), e.NICs[n].Addresses[i]),
					"start lower, or lower the count")
				l.dataInDoubt = true
				continue
			}
			nics[n].Addresses[i] = next
		}
	}
	return nics
}

// checkNames refuses a name that two entries claim, as a group or for a VM.
func (l *loader) checkNames(doc *document) {
	claimed := map[string]*entry{}
	for _, e := range doc.entries {
		if e.Name == "" {
			continue
		}
		claims := []string{e.Name}
		for _, vm := range e.members {
			claims = append(claims, vm.Name)
		}
		if last := claims[len(claims)-1]; !ValidName(last) {
			l.fail(e.At("name"), fmt.Sprintf("the name %q is longer than 63 characters", last), "shorten the name")
		}
		for _, name := range claims {
			if other := claimed[name]; other != nil && other != e {
				l.fail(
					e.At("name"),
					fmt.Sprintf("the name %q is already used%s", name, onLine(other.At("name"), e.At("name"))),
					"rename one of them",
				)
				l.dataInDoubt = true
				break
			}
			claimed[name] = e
		}
	}
}

// onLine says where at is, for a finding at from.
func onLine(at, from diag.Position) string {
	if at.Line == 0 {
		return ""
	}
	if at.File != from.File {
		return " at " + at.String()
	}
	return fmt.Sprintf(" on line %d", at.Line)
}

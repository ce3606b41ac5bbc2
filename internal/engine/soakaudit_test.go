package engine_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

// The audit judges by the simulator's own state and journal. Reports count only as having told of a stub, and
// plans as having named what may go.

// named is when a plan first named each VM, by its instance, and each seed, by its volume id.
type named struct {
	sync.Mutex
	at map[string]time.Time
}

func (n *named) add(plan report.Report) {
	var keys []string
	for _, vm := range plan.VMs {
		keys = append(keys, vm.Instance)
	}
	for _, file := range plan.Files {
		keys = append(keys, file.VolID, file.Instance)
	}
	n.addKeys(keys)
}

func (n *named) addKeys(keys []string) {
	n.Lock()
	defer n.Unlock()
	for _, key := range keys {
		if _, before := n.at[key]; !before {
			n.at[key] = time.Now()
		}
	}
}

func (n *named) before(key string, e pvesim.Effect) bool {
	at, ok := n.at[key]
	return ok && !at.After(e.Time)
}

func (s *soak) checkFleet(stack *manifest.Stack) {
	vms := s.sim.State().VMs
	for _, spec := range stack.VMs {
		found := slices.DeleteFunc(slices.Clone(vms), func(vm pvesim.VMState) bool {
			m, ours := markOf(vm.ID, vm.Config["description"])
			// What a killed clone leaves is for auditLeftovers to judge.
			return !ours || m.Name != spec.Name || (vm.Name != m.Name && !s.withinReach(vm))
		})
		if len(found) != 1 {
			s.violate("%s exists %d times after a successful up", spec.Name, len(found))
			continue
		}
		vm := found[0]
		m, _ := markOf(vm.ID, vm.Config["description"])
		seeded := len(vm.Media) == 1 && vm.Media[0].SHA256 == s.seedOf(stack, m)
		if m.State != identity.Ready || vm.Running != spec.Start || !seeded || s.disksOf(vm.ID) == 0 {
			s.violate("%s is not as asked after a successful up: %+v", spec.Name, vm)
		}
	}
}

// seedOf returns the SHA-256 of the seed that the manifest gives a VM with the mark's name and addresses, or "".
func (s *soak) seedOf(stack *manifest.Stack, m identity.Mark) string {
	i := slices.IndexFunc(stack.VMs, func(spec manifest.VM) bool { return spec.Name == m.Name })
	if i < 0 {
		return ""
	}
	if spec := stack.VMs[i]; len(spec.Auto()) > 0 && len(m.Addresses) > 0 {
		spec.NICs = []manifest.NIC{spec.NICs[0].With(netip.MustParseAddr(m.Addresses[0]))}
		rendered, err := stack.Render(s.Context(), spec)
		s.must(err)
		return s.image(rendered.VMs[0]).SHA256
	}
	return s.image(stack.VMs[i]).SHA256
}

// history follows the journal.
type history struct {
	ours      map[int]string   // each id that seedd holds, with the name of the VM there once that is in use
	addresses map[int][]string // of each VM that has been started
	verified  map[string]bool  // whether each seed's latest bytes passed a hash check
}

func (s *soak) audit() {
	h := history{ours: map[int]string{}, addresses: map[int][]string{}, verified: map[string]bool{}}
	for _, effect := range s.sim.Journal() {
		if strings.HasPrefix(effect.Who, "seedd@") {
			s.auditVM(h, effect)
			s.auditVolume(h, effect)
		} else if effect.Who == pvesim.Outsider && effect.Kind == pvesim.VMReleased {
			delete(h.ours, effect.VMID)
		}
	}
	s.auditLeftovers(h)
	for _, request := range s.sim.Requests() {
		if s.requests++; request.Fault != "" {
			s.faulted++
		}
	}
}

func (s *soak) auditVM(h history, e pvesim.Effect) {
	_, isOurs := h.ours[e.VMID]
	switch e.Kind {
	case pvesim.VMReserved:
		h.ours[e.VMID] = ""
	case pvesim.VMAbandoned, pvesim.VMReleased:
		delete(h.ours, e.VMID)
	case pvesim.VMCreated, pvesim.VMChanged, pvesim.VMMoved, pvesim.VMStarted, pvesim.VMStopped, pvesim.VMDestroyed:
		m, marked := markOf(e.VMID, e.Description)
		if !isOurs {
			s.violate("a stranger's VM %d was touched: %s", e.VMID, e.Kind)
			return
		} else if !marked {
			s.violate("VM %d has no mark: %s", e.VMID, e.Kind)
		}
		// A clone that was never configured holds nothing, and runs that race may make two and drop one.
		inUse := e.Name != identity.StagingName("shop", m.Name)
		harmed := e.Kind == pvesim.VMDestroyed || (e.Kind == pvesim.VMStopped && !s.named.before("stop "+m.Instance, e))
		if inUse && harmed && !s.named.before(m.Instance, e) && !s.harmedLate(e, m) {
			s.violate("no plan named %s, VM %d: %s", m.Name, e.VMID, e.Kind)
		}
		for id, name := range h.ours {
			if name == m.Name && id != e.VMID && marked && inUse {
				s.violate("%s exists twice, as %d and %d", name, id, e.VMID)
			}
		}
		if h.ours[e.VMID] = m.Name; e.Kind == pvesim.VMDestroyed || !inUse {
			h.ours[e.VMID] = ""
		}
		if e.Kind == pvesim.VMDestroyed {
			delete(h.addresses, e.VMID)
		}
		if e.Kind == pvesim.VMStarted {
			s.auditStart(h, m, e.Media)
		}
	}
}

// cameLate reports whether the effect is that of a request which a node held back for half a minute, and which was
// right when it was sent: none of the victims had the text in its mark by then. No client can close that window, so
// these are counted apart.
func (s *soak) cameLate(e pvesim.Effect, target, text string, victims ...int) bool {
	late := slices.ContainsFunc(s.sim.Requests(), func(r pvesim.Request) bool {
		held := e.Time.Sub(r.Time)
		wasThere := func(vmid int) bool { return strings.Contains(s.descriptionAt(r.Time, vmid), text) }
		return r.Fault == pvesim.HopLate && r.Method != http.MethodGet && strings.HasSuffix(r.Path, target) &&
			held > 30*time.Second && held < 40*time.Second && !slices.ContainsFunc(victims, wasThere)
	})
	if late {
		s.lateWrites = append(s.lateWrites, fmt.Sprintf("seed %d: %s %s", s.seed, e.Kind, target))
	}
	return late
}

// harmedLate is cameLate for a stop or a destroy.
func (s *soak) harmedLate(e pvesim.Effect, m identity.Mark) bool {
	target := fmt.Sprint("/qemu/", e.VMID)
	if e.Kind == pvesim.VMStopped {
		return s.cameLate(e, target+"/status/stop", m.Instance, e.VMID) ||
			s.cameLate(e, target+"/status/shutdown", m.Instance, e.VMID)
	}
	return s.cameLate(e, target, m.Instance, e.VMID)
}

func (s *soak) descriptionAt(at time.Time, vmid int) (description string) {
	for _, e := range s.sim.Journal() {
		if e.VMID == vmid && e.Volume == "" && !e.Time.After(at) {
			description = e.Description
		}
	}
	return description
}

func (s *soak) auditStart(h history, m identity.Mark, media []pvesim.Medium) {
	gives := func(stack *manifest.Stack) bool { return s.seedOf(stack, m) == media[0].SHA256 }
	for id, other := range h.addresses {
		if id != m.VMID && len(m.Addresses) > 0 && slices.Equal(other, m.Addresses) {
			s.violate("%s started with the address of VM %d", m.Name, id)
		}
	}
	h.addresses[m.VMID] = m.Addresses
	switch {
	case len(media) != 1 || !slices.ContainsFunc(s.asked, gives) || !strings.Contains(media[0].Volume, "_"+m.Name+"_"):
		s.violate("%s started on a wrong seed: %+v", m.Name, media)
	case s.hashes && !h.verified[media[0].Volume]:
		s.violate("%s started on an unverified seed", m.Name)
	}
}

func (s *soak) auditVolume(h history, e pvesim.Effect) {
	switch e.Kind {
	case pvesim.DiskFreed:
		if strings.Contains(e.Volume, "-kept-") && !s.named.before(e.Volume, e) {
			s.violate("no plan named the kept disk %s", e.Volume)
		}
	case pvesim.FileHashed:
		h.verified[e.Volume] = true
	case pvesim.FileWritten, pvesim.FileDeleted:
		h.verified[e.Volume] = false
		if !strings.Contains(e.Volume, "seedd_shop_") {
			s.violate("a stranger's file %s was touched", e.Volume)
		}
		if e.Kind == pvesim.FileDeleted && len(e.NamedBy) > 0 && !s.cameLate(e, e.Volume, e.Volume, e.NamedBy...) {
			s.violate("the attached seed %s was deleted", e.Volume)
		}
		if e.Kind == pvesim.FileDeleted && !s.named.before(e.Volume, e) {
			s.violate("no plan named the seed %s", e.Volume)
		}
	}
}

// withinReach is false of a stub. A clone that is killed just before it joins its pool has no lock, but a scoped token
// cannot see it.
func (s *soak) withinReach(vm pvesim.VMState) bool {
	return vm.Config["lock"] == "" && (s.hashes || vm.Pool != "")
}

func (s *soak) auditLeftovers(h history) {
	state := s.sim.State()
	for id := range h.ours {
		vm, _ := state.VM(id)
		s.violate("VM %d is left, and no report gave the command to remove it: %v", id, vm.Config)
	}
	for _, id := range s.seeds() {
		s.violate("seed %s is left", id)
	}
	everOurs := map[int]bool{}
	for _, effect := range s.effects(pvesim.VMReserved) {
		// A disk under an id that the stranger has cloned to may be the stranger's.
		if ours, seen := everOurs[effect.VMID]; ours || !seen {
			everOurs[effect.VMID] = strings.HasPrefix(effect.Who, "seedd@")
		}
	}
	for _, disk := range state.Disks {
		told := strings.Contains(s.told, "pvesm free "+disk.ID) ||
			strings.Contains(s.told, fmt.Sprintf("disks named vm-%d-* that it", disk.Owner))
		if everOurs[disk.Owner] && (!told || strings.Contains(disk.ID, "-kept-")) {
			s.violate("disk %s is left, and no report said so", disk.ID)
		}
	}
}

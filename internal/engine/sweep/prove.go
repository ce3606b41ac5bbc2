package sweep

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"seedd/internal/engine/fresh"
	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/queueing/elapsed"
	"seedd/pve"
)

// fewStrangers is how many VMs without seedd's tag are read even when every seed's own VM is accounted for. People
// copy VMs and attach discs, but a large cluster must not make every down slow.
const fewStrangers = 100

// A proof serves for a second, and longer for each VM that it took reading.
const (
	proofLife  = time.Second
	lifePerVM  = 20 * time.Millisecond
	hiddenLife = time.Minute // of the part that costs a request for each file
)

// proof is the latest reading of the VMs.
type proof struct {
	look   *fresh.Look
	latest atomic.Pointer[reading]
}

// reading is never changed once it is stored.
type reading struct {
	cluster *observe.Cluster
	search  identity.Search
	owned   map[string]bool // by volume id: the seed's own VM was found by the plan
	named   map[string]bool // by file name

	hiddenAt time.Time
	hidden   map[int]bool
}

// Prove reads the VMs. It drops the files that one of them names, and keeps those that one which it cannot read may.
func (s *Sweep) Prove(ctx context.Context) error {
	if len(s.Files) == 0 {
		return nil
	}
	began := time.Now()
	if err := s.read(ctx); err != nil {
		return err
	}
	r := s.proof.latest.Load()
	s.proof.look = fresh.New(began, proofLife+time.Duration(len(r.cluster.VMs))*lifePerVM, s.read)
	s.Files = slices.DeleteFunc(s.Files, func(file File) bool { return r.named[pve.ISOName(file.ID)] })
	s.Keep(r.objection)

	for _, vm := range r.cluster.VMs {
		untagged := r.cluster.Guests[vm.VMID].Stack() == ""
		if vm.Marked && vm.Mark.Stack == s.scope.Stack && untagged && !slices.ContainsFunc(s.scope.Owners, vm.Same) {
			s.warn(fmt.Sprintf("VM %d is %s, but was overlooked because it has lost its tags: give it the tag %s",
				vm.VMID, vm.Mark.Name, identity.StackTag(vm.Mark.Stack)))
		}
	}
	return nil
}

func (s *Sweep) read(ctx context.Context) (err error) {
	r := &reading{owned: map[string]bool{}}
	if r.cluster, err = s.seen.Relist(ctx, s.client); err != nil {
		return err
	}
	if err := r.cluster.Read(ctx, s.client, s.suspects(r)); err != nil {
		return err
	}
	if r.named, err = r.cluster.Named(ctx, s.client); err != nil {
		return err
	}
	if last := s.proof.latest.Load(); last != nil && elapsed.Since(last.hiddenAt) < hiddenLife {
		r.hiddenAt, r.hidden = last.hiddenAt, last.hidden
	} else if err := s.readHidden(ctx, r); err != nil {
		return err
	}
	s.proof.latest.Store(r)
	return nil
}

// suspects selects the guests that are read, and fills in what that rests on.
func (s *Sweep) suspects(r *reading) func(observe.Guest) bool {
	var members []identity.Member
	found := map[[2]string]bool{}
	for _, vm := range s.scope.Owners {
		found[[2]string{vm.Mark.Stack, vm.Mark.Name}] = true
		members = append(members, identity.Member{
			Stack: vm.Mark.Stack, Name: vm.Mark.Name, IDs: identity.Range{First: vm.VMID, Last: vm.VMID},
		})
	}
	r.search = identity.NewSearch(s.scope.Stack, members...)

	everyVM := false
	for _, file := range s.Files {
		r.owned[file.ID] = !file.Name.Pushed && found[[2]string{file.Name.Stack, file.Name.VM}]
		everyVM = everyVM || !r.owned[file.ID]
	}
	strangers := slices.DeleteFunc(r.cluster.SortedGuests(), func(g observe.Guest) bool { return g.Stack() != "" })
	matches := observe.Matching(r.search, identity.Faint)
	return func(g observe.Guest) bool {
		return everyVM || matches(g) || (g.Stack() == "" && len(strangers) <= fewStrangers)
	}
}

// readHidden asks whether a guest that the token cannot see has the id that a seed's VM would have. No list and no
// rule shows a VM on which the token has no privilege at all.
func (s *Sweep) readHidden(ctx context.Context, r *reading) (err error) {
	var homes []int
	for _, file := range s.Files {
		if !file.Name.Pushed && !r.named[pve.ISOName(file.ID)] {
			homes = append(homes, identity.DefaultVMID(file.Name.Stack, file.Name.VM))
		}
	}
	r.hiddenAt = time.Now()
	r.hidden, err = r.cluster.Hidden(ctx, s.client, homes)
	return err
}

// objection says why the file must stay, or returns "".
func (r *reading) objection(file File) string {
	if r.named[pve.ISOName(file.ID)] {
		return "a VM has come to use it"
	}
	likely := observe.Matching(r.search, identity.Likely)
	for _, away := range r.cluster.Unread {
		if !r.owned[file.ID] || likely(away) {
			return fmt.Sprintf("VM %d may use it, and its node %s does not answer", away.VMID, away.Node)
		}
	}
	if home := identity.DefaultVMID(file.Name.Stack, file.Name.VM); r.hidden[home] && !file.Name.Pushed {
		return fmt.Sprintf("VM %d may use it, and is hidden from the token", home)
	}
	return ""
}

package sweep

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"seedd/internal/engine/fresh"
	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/queueing/parallel"
	"seedd/pve"
)

// fewStrangers is how many VMs without seedd's tag are read even when every seed's own VM is accounted for. People
// copy VMs and attach discs, but a large cluster must not make every down slow.
const fewStrangers = 100

// A proof serves for a second, and longer for each VM that it took reading.
const proofLife = time.Second

// proof is the latest reading of the VMs.
type proof struct {
	look   *fresh.Look
	latest atomic.Pointer[reading]
}

// reading is never changed once it is stored.
type reading struct {
	cluster *observe.Cluster
	search  identity.Search
	owners  map[string]int      // by volume id: the id of the seed's own VM, if the plan found that
	named   map[string][]string // volume ids, by file name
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
	s.proof.look = fresh.New(began, proofLife+time.Duration(len(r.cluster.VMs))*fresh.PerVM, s.read)
	s.Files = slices.DeleteFunc(s.Files, r.names)
	s.Keep(r.objection)
	if err := s.keepForUnread(ctx, r); err != nil {
		return err
	}

	for _, vm := range r.cluster.VMs {
		untagged := r.cluster.Guests[vm.VMID].Stack() == ""
		if vm.Marked && vm.Mark.Stack == s.scope.Stack && untagged && !slices.ContainsFunc(s.scope.Owners, vm.Same) {
			s.warn(fmt.Sprintf("VM %d is %s, but was overlooked because it has lost its tags: give it the tag %s",
				vm.VMID, vm.Mark.Name, identity.StackTag(vm.Mark.Stack)))
		}
	}
	return nil
}

// keepForUnread asks early for the files that have no VM in the plan, so that a plan does not promise to delete them.
func (s *Sweep) keepForUnread(ctx context.Context, r *reading) error {
	reasons := make([]string, len(s.Files))
	err := parallel.Each(ctx, observe.ParallelReads, s.Files, func(ctx context.Context, i int, file File) (err error) {
		if r.owners[file.ID] == 0 {
			reasons[i], err = s.unread(ctx, file)
		}
		return err
	})
	byVolume := map[string]string{}
	for i, file := range s.Files {
		byVolume[file.ID] = reasons[i]
	}
	s.Keep(func(file File) string { return byVolume[file.ID] })
	return err
}

func (s *Sweep) read(ctx context.Context) (err error) {
	r := &reading{owners: map[string]int{}}
	if r.cluster, err = s.seen.Relist(ctx, s.client); err != nil {
		return err
	}
	if err := r.cluster.Read(ctx, s.client, s.suspects(r)); err != nil {
		return err
	}
	if r.named, err = r.cluster.Named(ctx, s.client); err != nil {
		return err
	}
	s.proof.latest.Store(r)
	return nil
}

// suspects selects the guests that are read, and fills in what that rests on.
func (s *Sweep) suspects(r *reading) func(observe.Guest) bool {
	var members []identity.Member
	found := map[[2]string]int{}
	for _, vm := range s.scope.Owners {
		found[[2]string{vm.Mark.Stack, vm.Mark.Name}] = vm.VMID
		members = append(members, identity.Member{
			Stack: vm.Mark.Stack, Name: vm.Mark.Name, IDs: identity.Range{First: vm.VMID, Last: vm.VMID},
		})
	}
	r.search = identity.NewSearch(s.scope.Stack, members...)

	everyVM := false
	for _, file := range s.Files {
		if !file.Name.Pushed {
			r.owners[file.ID] = found[[2]string{file.Name.Stack, file.Name.VM}]
		}
		everyVM = everyVM || r.owners[file.ID] == 0
	}
	strangers := slices.DeleteFunc(r.cluster.SortedGuests(), func(g observe.Guest) bool { return g.Stack() != "" })
	matches := observe.Matching(r.search, identity.Faint)
	return func(g observe.Guest) bool {
		return everyVM || matches(g) || (g.Stack() == "" && len(strangers) <= fewStrangers)
	}
}

// unread returns why the file must stay if the id of its own VM is held by a guest that the proof could not judge: one
// that has only just come, or one on which the token has no privilege at all, which no list and no rule shows.
func (s *Sweep) unread(ctx context.Context, file File) (why string, err error) {
	r := s.proof.latest.Load()
	vmid := cmp.Or(r.owners[file.ID], identity.DefaultVMID(file.Name.Stack, file.Name.VM))
	switch {
	case file.Name.Pushed:
		return "", nil
	case r.cluster.Guests[vmid].Stub() && r.cluster.Guests[vmid].Lock != "destroyed" && !s.seen.Guests[vmid].Stub():
		return fmt.Sprintf("VM %d may use it, and is being made", vmid), nil
	}
	if hidden, err := r.cluster.Hides(ctx, s.client, vmid); !hidden {
		return "", err
	}
	return fmt.Sprintf("VM %d may use it, and is new or hidden from the token", vmid), nil
}

// names reports whether a VM has the file's name on any storage, since two storages can be one directory.
func (r *reading) names(file File) bool {
	return slices.ContainsFunc(r.named[pve.ISOName(file.ID)], func(volid string) bool { return volid != file.movedTo })
}

// objection says why the file must stay, or returns "".
func (r *reading) objection(file File) string {
	if r.names(file) {
		return "a VM has come to use it"
	}
	likely := observe.Matching(r.search, identity.Likely)
	for _, away := range r.cluster.Unread {
		if r.owners[file.ID] == 0 || likely(away) {
			return fmt.Sprintf("VM %d may use it, and its node %s does not answer", away.VMID, away.Node)
		}
	}
	return ""
}

package engine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

const (
	strangerID    = "stranger@pve!ci"
	strangerToken = strangerID + "=11111111-1111-4111-8111-111111111111"
)

// tally counts what a soak saw.
type tally struct {
	lifeCycles, runs, secondRuns, stubRuns  int
	pauses, splitRuns, secondSweeps, served int
	requests, faulted                       int
	violations, reruns, lateWrites          []string
}

// soak is one seeded cluster, and a stack's life in it.
type soak struct {
	*world
	*tally
	seed    uint64
	random  *rand.Rand
	entries []string
	hashes  bool              // the token may check them
	asked   []*manifest.Stack // every manifest that a run was given
	told    string            // what the reports said, guarded by named
	named   named
	last    report.Report // of the latest run that was not paused
	splits  atomic.Int32  // odd while the cluster is split

	service        door // nil if commands run in processes of their own
	serviceFreezer atomic.Pointer[freezer]
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// soakOnce adds one cluster's outcome to the tally. sabotage, if set, breaks seedd on its way to the cluster.
func soakOnce(t *testing.T, seed uint64, total *tally, sabotage func(http.RoundTripper) http.RoundTripper) {
	s := &soak{tally: total, seed: seed, random: rand.New(rand.NewPCG(seed, 0))}
	before := len(total.violations)
	s.named.at = map[string]time.Time{}
	simulate(t, s.draw(), func(w *world) {
		s.world, w.wrap = w, sabotage
		ctx, stop := context.WithCancel(w.Context())
		var others sync.WaitGroup
		others.Go(func() { s.stranger(ctx) })
		if len(w.sim.Endpoints()) == 3 && s.random.IntN(3) == 0 {
			w.endpoints = w.sim.Endpoints()[:pick(s.random, 1, 3)]
			others.Go(func() { s.split(ctx) })
		}
		stopService := func() {}
		// An idle service costs time for each virtual second, so few clusters have one.
		if s.seed%40 == 1 {
			s.service, stopService = w.serve(s.process(s.serviceFreezer.Load))
			s.served++
		}
		s.live()
		stopService()
		stop()
		others.Wait()
		w.sim.Wait()
		if s.audit(); *stories && len(s.violations) > before {
			s.tellStory()
		}
	})
}

// draw makes up a cluster and a manifest.
func (s *soak) draw() pvesim.Scenario {
	r, scenario := s.random, pvesim.Default()
	scenario.Seed, scenario.Version = s.seed, pick(r, pvesim.V7, pvesim.V8, pvesim.V9)
	scenario.Latency = pick(r, pvesim.Fast(), pvesim.Fast(), pvesim.Slow())
	scenario.Nodes = scenario.Nodes[:pick(r, 1, 2, 3, 3)]
	if r.IntN(2) == 0 {
		seedsOnEachNode(&scenario)
	}
	if r.IntN(5) == 0 {
		scenario.Templates[0].Config["protection"] = "1"
	}
	everything := scenario.Tokens[0].Grants
	common := pick(r, "", ", vmid_range: 200-239")
	if s.hashes = r.IntN(4) > 0; !s.hashes {
		scopeToPool(&scenario)
		common += ", pool: ci"
	}
	scenario.Users = append(scenario.Users, pvesim.User{ID: "stranger@pve", Grants: everything})
	scenario.Tokens = append(scenario.Tokens, pvesim.Token{
		ID: strangerID, Secret: strings.TrimPrefix(strangerToken, strangerID+"="), Grants: everything,
	})
	scenario.Faults = faults(s.hashes)

	for group := range 1 + r.IntN(3) {
		s.entries = append(s.entries, fmt.Sprintf("name: g%d, count: %d", group, 1+r.IntN(4))+common+
			pick(r, "", "", ", clone: full", ", storage: local-lvm",
				", template: debian-12-local, nodes: "+pick(r, scenario.Nodes...).Name)+
			pick(r, "", ", disk: 8G")+pick(r, "", ", cores: 2, tags: [web]")+
			pick(r, "", "", "", ", start: false", ", wait: address")+pick(r, "", "", "", auto(16))+
			pick(r, "", "", "", "", ", disks: [{name: data, size: 1G, keep: true}]"))
	}
	return scenario
}

// faults strike a tenth of all requests, and a tenth of the tasks besides.
func faults(flipBits bool) []pvesim.Fault {
	const request, task = 0.0131, 0.0209 // 1-(1-rate)^kinds is a tenth
	all := []pvesim.Fault{
		{Kind: pvesim.LoseRequest, Rate: request}, {Kind: pvesim.LoseReply, Rate: request},
		{Kind: pvesim.HopRefused, Rate: request}, {Kind: pvesim.HopTimeout, Rate: request},
		{Kind: pvesim.HopLate, Rate: request},
		{Kind: pvesim.Refuse, Status: http.StatusBadGateway, Message: "Bad Gateway", Rate: request},
		{Kind: pvesim.NoWorker, Rate: task}, {Kind: pvesim.TaskListLock, Rate: task},
		{Kind: pvesim.KillTask, Rate: task},
		{Kind: pvesim.FailTask, Message: "cfs-lock 'storage-ceph' error: got lock request timeout", Rate: task},
		{Kind: pvesim.WarnTask, Message: "something is odd", Rate: task},
		{Kind: pvesim.StrangeReply, Rate: request}, {Kind: pvesim.Intercept, Rate: request},
		{Kind: pvesim.DropEntry, Rate: 0.1},
	}
	if flipBits {
		all = append(all, pvesim.Fault{Kind: pvesim.FlipBit, Rate: 0.05})
	}
	return all
}

// stranger creates, clones and destroys VMs in the stack's own range of ids, and comes and goes with ISOs.
func (s *soak) stranger(ctx context.Context) {
	r := rand.New(rand.NewPCG(s.seed, 1))
	client, _ := pve.New(pve.Config{Endpoints: s.sim.Endpoints(), Token: strangerToken, Transport: s.sim.Transport()})
	for pause := 200 * time.Millisecond; ctx.Err() == nil; pause += pause / 8 {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		// Whether these succeed does not matter: they collide with seedd, and suffer faults too.
		id, state := 200+r.IntN(40), s.sim.State()
		switch vm, exists := state.VM(id); {
		case exists && strings.HasPrefix(vm.Name, "stranger") && vm.Config["lock"] == "":
			_ = s.sim.RemoveVM(id)
		case r.IntN(4) == 0:
			_, _ = client.Clone(ctx, pve.VMRef{Node: "pve1", VMID: 9000}, pve.CloneOptions{VMID: id, Name: "stranger"})
		case r.IntN(3) > 0:
			_ = s.sim.AddVM(pvesim.VM{ID: id, Name: "stranger", Running: true})
		case r.IntN(2) == 0:
			_ = s.sim.PutFile(pvesim.File{Storage: "local", Name: "stranger.iso", Data: "theirs"})
		default:
			_ = s.sim.RemoveFile("", "local:iso/stranger.iso")
		}
	}
}

// split cuts one node off from the others for a while, twice at most.
func (s *soak) split(ctx context.Context) {
	r := rand.New(rand.NewPCG(s.seed, 2))
	sleep := func(longest time.Duration) {
		select {
		case <-time.After(time.Duration(r.Int64N(int64(longest)))):
		case <-ctx.Done():
		}
	}
	for range 2 {
		sleep(pick(r, 5*time.Second, 3*time.Minute))
		s.splits.Add(1)
		_ = s.sim.Split(pick(r, "pve1", "pve1", "pve2"))
		sleep(pick(r, 2*time.Second, 3*time.Minute))
		_ = s.sim.Split()
		s.splits.Add(1)
	}
}

func (s *soak) violate(format string, args ...any) {
	s.violations = append(s.violations, fmt.Sprintf("seed %d: ", s.seed)+fmt.Sprintf(format, args...))
}

func markOf(vmid int, description string) (identity.Mark, bool) {
	m, _, err := identity.ParseMark(description)
	return m, err == nil && m.VMID == vmid && m.Stack == "shop"
}

// tellStory logs what happened in the cluster.
func (s *soak) tellStory() {
	for _, e := range s.sim.Journal() {
		if e.Who != pvesim.Outsider {
			s.Log(e.Time.Format("15:04:05.000"), e.Who, e.Kind, e.Node, e.VMID, e.Name, e.Volume)
		}
	}
	for _, r := range s.sim.Requests() {
		if r.Method != http.MethodGet || r.Fault != "" {
			s.Log(r.Time.Format("15:04:05.000"), r.Who, r.Method, r.Path, r.Status, r.Fault)
		}
	}
	s.Log(s.entries, s.told)
}

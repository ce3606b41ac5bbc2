package engine_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"seedd/internal/pvesim"
	"seedd/internal/report"
)

// These are the scenarios in which the simulator's own tests show a plain client failing. seedd runs on its defaults.

func load(t *testing.T, name string) pvesim.Scenario {
	t.Helper()
	t.Parallel()
	scenario, err := pvesim.Load("../../testdata/scenarios/" + name + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func TestReplacingManySeedsOnSharedStorageLosesNone(t *testing.T) {
	for _, n := range []int{5, 50} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			simulate(t, load(t, "deletes-queue-on-shared-storage"), func(w *world) {
				w.up(fmt.Sprintf("name: web, count: %d, user: old", n))
				changed := fmt.Sprintf("name: web, count: %d, user: new, on_change: reseed", n)
				w.wantResults(w.up(changed), slices.Repeat([]report.Result{report.Updated}, n)...)
				w.sim.Wait()
				w.wantVMs(w.stack(changed))
			})
		})
	}
}

func TestSeedsReachEachNodesOwnStorage(t *testing.T) {
	simulate(t, load(t, "iso-storage-on-each-node"), func(w *world) {
		w.wantSays(w.up("name: web, count: 3"), "cannot migrate")
		var nodes []string
		for _, iso := range w.sim.State().ISOs {
			nodes = append(nodes, iso.Node)
		}
		slices.Sort(nodes)
		w.equal("the nodes that have a seed", nodes, []string{"pve1", "pve2", "pve3"})
	})
}

func TestATeardownOutlivesWorkersThatNeverStart(t *testing.T) {
	simulate(t, load(t, "busy-workers-lose-tasks"), func(w *world) {
		noWorker := func(r pvesim.Request) bool { return r.Reason == "got no worker upid - start worker failed" }
		// The order of requests within an instant is the scheduler's, so one teardown in ten misses the race.
		for range 20 {
			w.up("name: web, count: 30, nodes: pve1, template: debian-12-local, seed_storage: local")
			before := len(w.sim.Requests())
			w.down()
			if slices.ContainsFunc(w.sim.Requests()[before:], noWorker) {
				return
			}
		}
		w.Error("no worker failed to start, so the scenario tested nothing")
	})
}

func TestFullClonesUseAllOfAStoragesBandwidthAndCopyOnlyAFewAtOnce(t *testing.T) {
	simulate(t, load(t, "six-minute-full-clones"), func(w *world) {
		began := time.Now()
		w.up("name: web, count: 10, clone: full")
		// The storage carries two copies at full speed.
		if took, least := time.Since(began), 10*6*time.Minute/2; took < least*9/10 || took > least*11/10 {
			w.Errorf("ten clones took %s of simulated time, and the bandwidth allows %s", took, least)
		}
		change := map[pvesim.EffectKind]int{pvesim.VMReserved: 1, pvesim.VMCreated: -1, pvesim.VMAbandoned: -1}
		copying, most := 0, 0
		for _, effect := range w.sim.Journal() {
			copying += change[effect.Kind]
			most = max(most, copying)
		}
		w.equal("copies at once", most, 6)
		w.equal("tasks that were cancelled", w.count(http.MethodDelete, ":"), 0)
	})
}

func TestAResizeThatTimedOutIsFinishedByATokenThatCannotReadDiskSizes(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Latency.Resize, s.Latency.Jitter = 15*time.Second, 0
		s.Storages[3] = pvesim.Storage{Name: "ceph", Type: "nfs", Content: []string{"images"}}
		s.Tokens[0].Grants = append(s.Tokens[0].Grants, pvesim.Grant{
			Path: "/storage/ceph", Privileges: []string{"Datastore.AllocateSpace"},
		})
	}), func(w *world) {
		w.up("name: web, disk: 20G")
		w.equal("resizes", w.count(http.MethodPut, "/resize"), 2)
	})
}

func TestDisksGrowOnAStorageWhereParallelResizesTimeOut(t *testing.T) {
	for _, n := range []int{7, 50} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			simulate(t, load(t, "storage-resizes-one-disk-at-a-time"), func(w *world) {
				entry := fmt.Sprintf("name: web, count: %d, disk: 20G", n)
				w.up(entry)
				w.untouched(func() report.Report { return w.up(entry) })
			})
		})
	}
}

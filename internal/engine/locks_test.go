package engine_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func TestAHeldLockIsWaitedOutAndHoldsUpOnlyWhatNeedsIt(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Locks = []pvesim.Lock{{Storage: "ceph", For: 10 * time.Minute}}
	}), func(w *world) {
		began := time.Now()
		w.up("name: web, count: 3", "name: elsewhere, template: 9001")
		first := w.effects(pvesim.VMStarted)[0]
		if first.Name != "elsewhere" || first.Time.Sub(began) > 2*time.Second {
			w.Errorf("%s started first, after %s", first.Name, first.Time.Sub(began))
		}
	})
}

func TestAKilledClonesStubIsReportedAndNeverSteppedPast(t *testing.T) {
	for name, change := range map[string]func(*pvesim.Scenario){
		"a token that sees it": func(s *pvesim.Scenario) { s.Pools = []pvesim.Pool{{Name: "ci"}} },
		"a pool-scoped token":  scopeToPool,
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, with(change), func(w *world) {
				w.must(w.sim.AddFault(pvesim.Fault{
					Kind: pvesim.KillTask, Path: "/clone", Nth: 1, After: 100 * time.Millisecond,
				}))
				command := fmt.Sprintf("qm unlock %d && qm destroy %[1]d", webID())
				for range 2 {
					w.wantSays(w.tryUp("name: web, pool: ci"), "stuck_lock", command)
				}
				w.wantSays(w.do(w.Context(), down(w.stack("name: web"))), "stuck_lock", command)
				w.equal("ids that were taken", len(w.effects(pvesim.VMReserved)), 1)
			})
		})
	}
}

func TestAHiddenStubIsNotTakenForAStrangerWhileItsNodeListsNoTasks(t *testing.T) {
	simulate(t, with(scopeToPool), func(w *world) {
		w.before(http.MethodPost, "/clone", func() {
			w.must(w.sim.AddFault(pvesim.Fault{Kind: pvesim.HopRefused, Path: "/pve1/tasks$"}))
			w.must(w.sim.AddFault(pvesim.Fault{
				Kind: pvesim.KillTask, Path: "/clone", Nth: 1, After: 100 * time.Millisecond,
			}))
		})
		w.wantResults(w.tryUp("name: web, pool: ci"), report.Failed)
		w.equal("ids that were taken", len(w.effects(pvesim.VMReserved)), 1)
	})
}

func TestACloneThatLostItsDisksAtThePoolStepIsNeverTakenForAVM(t *testing.T) {
	const entry = "name: web, pool: ci, nodes: pve2, start: false"
	held := []pvesim.Lock{{Pools: true, For: 12 * time.Second}}
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Pools, s.Locks = []pvesim.Pool{{Name: "ci"}}, held
	}), func(w *world) {
		w.up(entry)
		w.equal("its pool, and the disks besides the templates' four",
			[]any{w.vm("web").Pool, len(w.sim.State().Disks) - 4}, []any{"ci", 1})
	})
	simulate(t, with(func(s *pvesim.Scenario) { scopeToPool(s); s.Locks = held }), func(w *world) {
		for range 2 {
			w.wantSays(w.tryUp(entry), "stuck_lock", fmt.Sprint("qm destroy ", webID()))
		}
		w.equal("ids that were taken", len(w.effects(pvesim.VMReserved)), 1)
	})
}

func TestSomebodyElsesBackupIsWaitedForWhateverDiedBefore(t *testing.T) {
	simulate(t, with(scopeToPool), func(w *world) {
		w.must(w.sim.AddFault(pvesim.Fault{Kind: pvesim.NoWorker, Path: "/start", Nth: 1}))
		w.up("name: web, pool: ci")
		w.must(w.sim.Configure(webID(), map[string]string{"lock": "backup"}))
		time.AfterFunc(10*time.Minute, func() { _ = w.sim.Configure(webID(), map[string]string{"lock": ""}) })
		w.down()
	})
}

func TestATemplateWithAStaleLockIsReported(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) { s.Templates[0].Config["lock"] = "backup" }), func(w *world) {
		w.wantSays(w.tryUp("name: web"), "stuck_lock", "qm unlock 9000; then")
		w.equal("clones", w.count(http.MethodPost, "/clone"), 1)
	})
}

func TestClonesQueueForASharedStorageSoThatNoneTimesOut(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Latency.LinkedClone, s.Latency.CloneLock = 6*time.Second, 5*time.Second
	}), func(w *world) {
		w.up("name: web, count: 6, disk: 8G")
		w.equal("clones", w.count(http.MethodPost, "/clone"), 6)
	})
}

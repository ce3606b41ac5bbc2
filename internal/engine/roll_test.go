package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"seedd/internal/pvesim"
	"seedd/internal/report"
)

const rolled = ", user: new, on_change: replace, wait: agent"

// mostDown follows the journal from an entry on, and returns how many VMs were ever down together, given those that
// are down at first. A VM counts as down until its guest has had the time to boot.
func (w *world) mostDown(from int, boot time.Duration, down ...string) (most int) {
	upAt := map[string]time.Time{}
	for _, name := range down {
		upAt[name] = time.Now().Add(time.Hour)
	}
	for _, effect := range w.sim.Journal()[from:] {
		switch effect.Kind {
		case pvesim.VMStarted:
			upAt[effect.Name] = effect.Time.Add(boot)
		case pvesim.VMStopped:
			upAt[effect.Name] = time.Now().Add(time.Hour)
			count := 0
			for _, at := range upAt {
				if at.After(effect.Time) {
					count++
				}
			}
			most = max(most, count)
		}
	}
	return most
}

func (w *world) names(kind pvesim.EffectKind) (names []string) {
	for _, effect := range w.effects(kind) {
		names = append(names, effect.Name)
	}
	return names
}

func TestARollBeginsWithTheMembersThatAreDown(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		entries []string
		down    string
	}{
		"in its group":      {[]string{"name: web, count: 3"}, "web-3"},
		"in a later group":  {[]string{"name: db", "name: web, count: 2, after: [db]"}, "web-2"},
		"past an empty one": {[]string{"name: db", "name: no, count: 0, after: [db]", "name: web, after: [no]"}, "web"},
		"beside each other": {[]string{"name: db", "name: a, after: [db]", "name: b, after: [db]"}, "b"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, guests(pvesim.Guest{Boot: time.Minute}), func(w *world) {
				w.up(test.entries...)
				w.pass(2 * time.Minute)
				w.must(w.sim.SetRunning(w.vm(test.down).ID, false))
				from := len(w.sim.Journal())
				for i := range test.entries {
					test.entries[i] += rolled
				}
				w.up(test.entries...)
				w.equal("the first to be replaced", w.names(pvesim.VMDestroyed)[0], test.down)
				w.equal("the most VMs down together", w.mostDown(from, time.Minute, test.down), 1)
			})
		})
	}
}

func TestARollStopsAtAMemberThatDoesNotComeBack(t *testing.T) {
	simulate(t, guests(pvesim.Guest{Name: "web-2", NoAgent: true}), func(w *world) {
		w.up("name: web, count: 3")
		ctx, cancel := context.WithTimeout(w.Context(), 10*time.Minute)
		defer cancel()
		result := w.do(ctx, up(w.stack("name: web, count: 3"+rolled)))
		w.wantResults(result, report.Skipped, report.Failed, report.Skipped)
		w.wantSays(result, "web-2 did not come up")
		w.equal("stopped", w.names(pvesim.VMStopped), []string{"web-2"})
	})
}

func TestARollTakesNothingDownBesideAStoppedVMThatItWouldNotStart(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: db", "name: web, after: [db]", "name: apart")
		w.must(w.sim.SetRunning(webID(), false))
		changed := w.stack("name: db"+rolled, "name: web, after: [db]", "name: apart"+rolled)
		result := w.do(w.Context(), up(changed))
		w.wantResults(result, report.Skipped, report.Unchanged, report.Created)
		w.wantSays(result, "web is down", "--start")
		w.wantResults(w.do(w.Context(), up(changed, starting)), report.Created, report.Updated, report.Unchanged)
		w.wantVMs(changed)
	})
}

func TestOnlyReplaceAndPruneAskTheGuestToShutDown(t *testing.T) {
	simulate(t, guests(pvesim.Guest{Name: "deaf", IgnoresShutdown: true}), func(w *world) {
		powerCalls := func() []int {
			return []int{w.count(http.MethodPost, "/shutdown"), w.count(http.MethodPost, "/stop")}
		}
		w.up("name: web", "name: old", "name: deaf", "name: brief, ttl: 1h")
		result := w.prune("name: web"+rolled, "name: brief, ttl: 1h")
		w.equal("shutdowns and stops", powerCalls(), []int{3, 1})
		w.equal("warnings", strings.Count(describe(result), "did not shut down"), 1)
		w.pass(2 * time.Hour)
		w.gc("")
		w.down()
		w.equal("after an expiry and a down", powerCalls(), []int{3, 3})
	})
}

func TestAReplacementWhoseCloneMissesItsPoolGetsADisk(t *testing.T) {
	for _, start := range []bool{true, false} {
		simulate(t, with(func(s *pvesim.Scenario) { s.Pools = []pvesim.Pool{{Name: "ci"}} }), func(w *world) {
			entry := fmt.Sprint("name: web, pool: ci, nodes: pve2, start: ", start)
			w.up(entry)
			w.before(http.MethodPost, "/clone", func() {
				_, err := w.sim.HoldLock(pvesim.Lock{Pools: true, For: 12 * time.Second})
				w.must(err)
			})
			w.up(entry + ", user: new, on_change: replace")
			w.equal("its pool, and its disks", []any{w.vm("web").Pool, w.disksOf(webID())}, []any{"ci", 1})
		})
	}
}

func TestACloneThatAKilledRunLeftAtThePoolsLockIsAwaited(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Pools, s.Locks = []pvesim.Pool{{Name: "ci"}}, []pvesim.Lock{{Pools: true, For: 12 * time.Second}}
	}), func(w *world) {
		const entry = "name: web, pool: ci, nodes: pve2, start: false"
		ctx, cancel := context.WithTimeout(w.Context(), 3*time.Second)
		defer cancel()
		w.wantSays(w.do(ctx, up(w.stack(entry))), "timeout")
		w.up(entry)
		w.sim.Wait()
		w.equal("its pool, and its disks", []any{w.vm("web").Pool, w.disksOf(webID())}, []any{"ci", 1})
	})
}

func (w *world) disksOf(vmid int) int {
	return len(slices.DeleteFunc(w.sim.State().Disks, func(d pvesim.VolumeState) bool { return d.Owner != vmid }))
}

func TestAReplacementThatCannotPlaceItsSeedKeepsTheVMAndTheErrorsCode(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		w.must(w.sim.AddFault(pvesim.Fault{Kind: pvesim.DiskFull, Path: "/upload"}))
		result := w.tryUp("name: web" + rolled)
		w.equal("the code", result.FirstError().Code, report.StorageFull)
		w.wantVMs(w.stack("name: web"))
	})
}

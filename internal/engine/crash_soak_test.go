//go:build soak

package engine_test

import (
	"context"
	"testing"

	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func TestARunKilledAtAnyRequestIsMendedInEveryTopology(t *testing.T) {
	t.Run("linked clones on shared storage", func(t *testing.T) {
		crashSweep(t, pvesim.Default(), 1, "name: db, disk: 8G", "name: web, count: 2")
	})
	t.Run("migrating full clones", func(t *testing.T) {
		scenario := with(seedsOnEachNode)
		crashSweep(t, scenario, 1, "name: web, count: 3, template: debian-12-local, nodes: [pve1, pve2, pve3]")
	})
	t.Run("a pool-scoped token and a crowded range", func(t *testing.T) {
		scenario := with(func(s *pvesim.Scenario) {
			s.Version, s.VMs = pvesim.V8, []pvesim.VM{{ID: 200, Count: 3, Name: "stranger"}}
			scopeToPool(s)
		})
		crashSweep(t, scenario, 1, "name: web, count: 3, pool: ci, vmid_range: 200-206")
	})
	t.Run("a protected template on the oldest release", func(t *testing.T) {
		scenario := with(func(s *pvesim.Scenario) {
			s.Version = pvesim.V7
			s.Templates[0].Config["protection"], s.Templates[0].Config["onboot"] = "1", "1"
		})
		crashSweep(t, scenario, 1, "name: web, count: 3, disk: 8G")
	})
}

func TestAKilledChangeIsMendedByTheNextRun(t *testing.T) {
	for _, onChange := range []string{"reseed", "replace"} {
		t.Run(onChange, func(t *testing.T) {
			changed := "name: web, count: 2, user: new, on_change: " + onChange
			sweep(t, pvesim.Default(), 1, func(w *world, nth int64, after bool) bool {
				w.up("name: web, count: 2, user: old")
				defer w.up(changed)
				return w.kill(nth, after, func(ctx context.Context) report.Report {
					return w.do(ctx, up(w.stack(changed)))
				})
			})
		})
	}
}

func TestUpMendsAKilledDown(t *testing.T) {
	sweep(t, pvesim.Default(), 1, func(w *world, nth int64, after bool) bool {
		w.up("name: web, count: 3")
		reached := w.kill(nth, after, func(ctx context.Context) report.Report { return w.do(ctx, downAll()) })
		w.succeed(w.do(w.Context(), up(w.stack("name: web, count: 3"), starting)))
		w.sim.Wait()
		w.wantVMs(w.stack("name: web, count: 3"))
		return reached
	})
}

func TestARunPausedAtAnyReplyLeavesAloneWhatWasMadeMeanwhile(t *testing.T) { pauseSweep(t, 1) }

func TestAnImageBuildKilledAtAnyRequestIsMended(t *testing.T) { imageSweep(t, 1) }

func TestAClaimKilledAtAnyRequestIsFinished(t *testing.T) { claimSweep(t, 1) }

func TestAKeptDiskIsTheSameAfterEveryKill(t *testing.T) { keptSweep(t, 1) }

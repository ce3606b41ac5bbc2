package engine_test

import (
	"net/http"
	"testing"
	"time"

	"seedd/internal/engine"
	"seedd/internal/engine/explain"
	"seedd/internal/engine/guest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func TestSeedsDoNotMoveBecauseTheirStorageIsAway(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		w.must(w.sim.SetStorageOffline("cephfs", true))
		for _, entry := range []string{"name: web", "name: web, user: new, on_change: reseed", "name: another"} {
			w.wantSays(w.untouched(func() report.Report { return w.tryUp(entry) }), "storage_unreachable", "cephfs")
		}
		w.wantResults(w.tryUp("name: another, seed_storage: local"), report.Created, report.Extra)
	})
}

func TestDownAndGCSayWhichStorageTheyCouldNotSee(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		w.must(w.sim.SetStorageOffline("cephfs", true))
		w.wantSays(w.gc(""), "seeds may be left", "cephfs")
		w.wantSays(w.succeed(w.tryDown()), "seeds may be left", "cephfs")
		w.must(w.sim.SetStorageOffline("cephfs", false))
		w.down()
	})
}

func TestAVMIsNotDestroyedWhileItsDisksCannotBeFreed(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, ttl: 1m")
		w.must(w.sim.SetStorageOffline("ceph", true))
		w.pass(time.Hour)
		w.wantSays(w.untouched(w.tryDown), "storage_unreachable", "ceph")
		w.wantSays(w.untouched(func() report.Report {
			return w.tryUp("name: web, template: 9001, on_change: replace")
		}), "storage_unreachable")
		w.untouched(func() report.Report { return w.gc("") })
		w.must(w.sim.SetStorageOffline("ceph", false))
		w.down()
	})
}

func TestAClusterWhoseNodesAllRefuseIsNotTakenForEmpty(t *testing.T) {
	simulate(t, with(scopeToPool), func(w *world) {
		w.must(w.sim.AddFault(pvesim.Fault{Kind: pvesim.HopRefused, Path: "/nodes/"}))
		w.wantSays(w.do(w.Context(), down(w.stack("name: web"))), "node_unreachable")
	})
}

func TestAStartThatABusyNodeFumblesIsTriedAgain(t *testing.T) {
	for _, text := range []string{
		"timeout waiting on systemd", "timeout: no zvol device link for 'vm-100-disk-0' found after 10 sec found.",
	} {
		simulate(t, with(func(s *pvesim.Scenario) {
			s.Faults = []pvesim.Fault{{Kind: pvesim.FailTask, Path: "/status/start", Nth: 1, Message: text}}
		}), func(w *world) {
			w.up("name: web")
			w.equal("starts", w.count(http.MethodPost, "/start"), 2)
		})
	}
}

func TestASilentBackupStorageHoldsNothingUp(t *testing.T) {
	for _, version := range []pvesim.Version{pvesim.V7, pvesim.V9} {
		simulate(t, with(func(s *pvesim.Scenario) {
			backups := pvesim.Storage{Name: "backups", Type: "nfs", Content: []string{"backup"}, Offline: true}
			s.Version, s.Storages = version, append(s.Storages, backups)
		}), func(w *world) {
			began := time.Now()
			w.up("name: web")
			w.down()
			w.equal("it waited for the storage", time.Since(began) >= 10*time.Second, false)
			w.wantSays(w.tryUp("name: web, seed_storage: backups"), "does not take the content type iso")
		})
	}
}

func TestANodeWithoutCorosyncErasesNoDiskAndRestartsNoVM(t *testing.T) {
	const web = "name: web, template: debian-12-local"
	for _, scenario := range []pvesim.Scenario{pvesim.Default(), with(withoutAudit)} {
		simulate(t, scenario, func(w *world) {
			w.up(web)
			w.must(w.sim.SetCorosyncDown("pve1", true))
			w.wantSays(w.untouched(w.tryDown), "no_quorum")
			w.wantSays(w.untouched(func() report.Report { return w.power(engine.Restart, []string{web}) }), "no_quorum")
			w.must(w.sim.SetCorosyncDown("pve1", false))
			w.down()
		})
	}
}

func TestAVMOnAnOfflineNodeIsNotSaidToBeMissing(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.upWithData(withData + ", nodes: [pve1]")
		w.must(w.sim.MoveVM(w.vm("db").ID, "pve2"))
		w.must(w.sim.SetNodeDown("pve2", true))
		w.pass(time.Hour)
		w.equal("the disks that are said to have no VM", w.list("shop").Files, []report.File(nil))
		for _, name := range []string{"db", "db.shop"} {
			_, err := guest.Find(w.Context(), w.client(), name, nil)
			w.equal("why ssh cannot reach "+name, explain.Error(err).Code, report.NodeUnreachable)
		}
	})
}

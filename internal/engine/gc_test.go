package engine_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"seedd/internal/engine"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func (w *world) pass(d time.Duration) { <-time.After(d) }

func (w *world) isos() (names []string) {
	for _, iso := range w.sim.State().ISOs {
		names = append(names, iso.ID[len("cephfs:iso/"):])
	}
	return names
}

func TestVMsGoOnceTheirTimeFromCreationHasPassed(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: brief, ttl: 1h", "name: extended, ttl: 1h", "name: guarded, ttl: 1h, protect: true",
			"name: lasting")
		w.pass(50 * time.Minute)
		w.up("name: brief, ttl: 1h", "name: extended, ttl: 2h", "name: guarded, ttl: 1h", "name: lasting")
		w.untouched(func() report.Report { return w.gc("shop") })

		w.pass(20 * time.Minute)
		w.equal("a dry run has changes", w.untouched(func() report.Report {
			return w.gc("", dryRun)
		}).HasChanges(), true)
		w.untouched(func() report.Report { return w.gc("other") })
		w.gc("")
		w.wantVMs(w.stack("name: extended", "name: guarded", "name: lasting"))

		w.pass(55 * time.Minute)
		w.succeed(w.do(w.Context(), engine.Request{Command: engine.Expire, Scope: engine.WholeStack("shop")}))
		w.wantVMs(w.stack("name: guarded", "name: lasting"))
	})
}

const (
	attached = "seedd_shop_attached_0000000000000000.iso"
	foreign  = "seedd_other_old_0000000000000000.iso"
	orphan   = "seedd_shop_old_0000000000000000.iso"
	pushed   = "seedd-push_shop_old_0000000000000000.iso"
	young    = "seedd_shop_young_0000000000000000.iso"
)

func littered(s *pvesim.Scenario) {
	for _, name := range []string{attached, foreign, orphan, pushed, "theirs.iso"} {
		s.Files = append(s.Files, pvesim.File{Storage: "cephfs", Name: name, Data: "x"})
	}
	s.VMs = []pvesim.VM{
		{ID: 500, Node: "pve2", Config: map[string]string{"ide2": "cephfs:iso/" + attached + ",media=cdrom"}},
	}
}

func TestGCTakesOnlyOldSeedsThatNothingNames(t *testing.T) {
	simulate(t, with(littered), func(w *world) {
		w.pass(25 * time.Hour)
		w.must(w.sim.PutFile(pvesim.File{Storage: "cephfs", Name: young, Data: "x"}))
		w.wantSays(w.untouched(func() report.Report { return w.do(w.Context(), gc("", unasked)) }), "not_confirmed")
		w.gc("shop")
		w.equal("files", w.isos(), []string{pushed, foreign, attached, young, "theirs.iso"})
		w.gc("", func(r *engine.Request) { r.Pushed = true })
		w.equal("files", w.isos(), []string{attached, young, "theirs.iso"})
	})
}

func TestGCKeepsWhatItCannotProveUnused(t *testing.T) {
	for says, change := range map[string]func(*pvesim.Scenario){
		"pve2 does not answer": func(s *pvesim.Scenario) { s.Nodes[1].Down = true },
		"VM.Audit on /vms":     scopeToPool,
	} {
		simulate(t, with(func(s *pvesim.Scenario) { littered(s); change(s) }), func(w *world) {
			w.pass(25 * time.Hour)
			w.wantSays(w.untouched(func() report.Report { return w.gc("") }), says)
		})
	}
}

func TestATokenThatCannotHashNeverRewritesASeedThatMayBeInUse(t *testing.T) {
	simulate(t, with(scopeToPool), func(w *world) {
		for range 2 {
			w.succeed(w.do(w.Context(), push(w.stack("name: web"), "")))
		}
		w.up("name: web, pool: ci, nodes: pve1")
		w.up("name: web, pool: ci, nodes: pve1, template: 9001, on_change: replace")
		w.equal("uploads", w.count(http.MethodPost, "/upload"), 2)
	})
}

func TestPushPlacesEachSeedOnceForEachStorageAndDownLeavesIt(t *testing.T) {
	for storage, uploads := range map[string]int{"cephfs": 2, "local": 6} {
		simulate(t, pvesim.Default(), func(w *world) {
			push := func() report.Report {
				return w.succeed(w.do(w.Context(), push(w.stack("name: web, count: 2"), storage)))
			}
			file := push().Files[0]
			w.equal("uploads and hash checks",
				[]int{w.count(http.MethodPost, "/upload"), len(w.effects(pvesim.FileHashed))}, []int{uploads, 6})
			stored, _ := w.sim.State().ISO("pve3", file.VolID)
			w.equal("the stored hash", stored.SHA256, file.SHA256)
			w.equal("the second time", w.untouched(push).Files[0].Result, report.Unchanged)
			w.untouched(w.tryDown)
		})
	}
}

func TestTheStubOfADestroyKeepsNoSeed(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		// The destroy needs this lock only once the VM's config is emptied.
		release, err := w.sim.HoldLock(pvesim.Lock{Pools: true})
		w.must(err)
		defer release()
		w.wantSays(w.tryDown(), "stuck_lock", "qm unlock")
		w.equal("the seeds", w.seeds(), []string(nil))
	})
}

func TestASeedThatALateDeleteStruckIsNotCalledKept(t *testing.T) {
	for kind, want := range map[pvesim.FaultKind]report.Result{
		pvesim.HopLate: report.Failed, pvesim.LoseRequest: report.Skipped,
	} {
		simulate(t, pvesim.Default(), func(w *world) {
			w.up("name: web")
			w.must(w.sim.RemoveVM(webID()))
			w.must(w.sim.AddFault(pvesim.Fault{Kind: kind, Method: http.MethodDelete, Nth: 1}))
			var rival sync.Once
			w.wrap = func(next http.RoundTripper) http.RoundTripper {
				return roundTripFunc(func(req *http.Request) (*http.Response, error) {
					resp, err := next.RoundTrip(req)
					if req.Method == http.MethodDelete {
						rival.Do(func() {
							w.must(w.sim.AddVM(pvesim.VM{ID: 500, Name: "user"}))
							w.must(w.sim.Configure(500, map[string]string{"ide2": w.seeds()[0] + ",media=cdrom"}))
							w.pass(2 * time.Second)
						})
					}
					return resp, err
				})
			}
			result := w.tryDown()
			w.equal("the seed's row, and whether it is there", []any{result.Files[0].Result, len(w.seeds()) == 1},
				[]any{want, want == report.Skipped})
			w.equal("success", result.OK(), want == report.Skipped)
		})
	}
}

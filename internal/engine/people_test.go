package engine_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"seedd/internal/pvesim"
	"seedd/internal/report"
)

// These are things that people and their other tools do to VMs between runs.

func TestAHibernatedVMCanBeResumedAndRemovedButNotChanged(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		hibernate := func() {
			w.must(w.sim.SetRunning(webID(), false))
			w.must(w.sim.Configure(webID(), map[string]string{"lock": "suspended"}))
		}
		w.up("name: web")
		hibernate()
		w.wantResults(w.untouched(func() report.Report { return w.tryUp("name: web") }), report.Unchanged)
		w.wantSays(w.untouched(func() report.Report { return w.tryUp("name: web, cores: 2") }), "hibernated")
		w.succeed(w.do(w.Context(), up(w.stack("name: web"), starting)))
		w.wantVMs(w.stack("name: web"))
		hibernate()
		w.down()
	})
}

func TestAChangeFollowsAVMThatIsMigrating(t *testing.T) {
	simulate(t, with(scopeToPool), func(w *world) {
		w.up("name: web, pool: ci, nodes: pve1")
		w.must(w.sim.Configure(webID(), map[string]string{"lock": "migrate"}))
		time.AfterFunc(time.Minute, func() {
			_ = w.sim.MoveVM(webID(), "pve2")
			_ = w.sim.Configure(webID(), map[string]string{"lock": ""})
		})
		row := w.up("name: web, pool: ci, nodes: pve1, disk: 8G, user: new, on_change: reseed").VMs[0]
		w.equal("its node", row.Node, "pve2")
	})
}

func TestAVMThatIsBeingRestoredIsAwaitedAndNotDoubled(t *testing.T) {
	simulate(t, with(scopeToPool), func(w *world) {
		w.up("name: web, pool: ci, start: false")
		backup := maps.Clone(w.vm("web").Config)
		backup["lock"], backup["scsi0"] = "", "ceph:4"
		w.must(w.sim.RemoveVM(webID()))
		w.must(w.sim.AddVM(pvesim.VM{ID: webID(), Pool: "ci", Config: map[string]string{"lock": "create"}}))
		time.AfterFunc(10*time.Minute, func() { _ = w.sim.Configure(webID(), backup) })
		w.wantResults(w.up("name: web, pool: ci, start: false"), report.Unchanged)
	})
}

func TestAVMThatLostItsTagsKeepsItsSeedAndGoesWithItsStack(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web", "name: renamed", "name: fixed, vmid: 500")
		for name, vm := range w.members() {
			w.must(w.sim.Configure(vm.ID, map[string]string{
				"tags": "theirs", "name": strings.Replace(name, "renamed", "other", 1),
			}))
		}
		w.wantSays(w.succeed(w.tryDown()), "VM 500 is fixed", "is renamed")
		w.equal("the VMs that nothing leads to", slices.Sorted(maps.Keys(w.members())), []string{"fixed", "renamed"})
		w.equal("their seeds", len(w.seeds()), 2)
		w.succeed(w.do(w.Context(), down(w.stack("name: renamed", "name: fixed"))))
		w.wantNothing()
	})
}

func TestPeoplesTagsKeepTheirCaseAndOrder(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.TagStyle, s.Templates[0].Config["tags"] = pvesim.TagStyle{CaseSensitive: true,
			KeepOrder: true}, "Zone-B;Golden"
	}), func(w *world) {
		w.up("name: web, tags: [old, golden]")
		w.must(w.sim.Configure(webID(), map[string]string{"tags": "Urgent;" + w.vm("web").Config["tags"]}))
		w.untouched(func() report.Report { return w.up("name: web, tags: [old, golden]") })
		w.up("name: web, tags: [new, golden]")
		w.equal("the tags", w.vm("web").Config["tags"], "Urgent;Zone-B;Golden;seedd;seedd-shop;new")
	})
}

func TestAnEjectedSeedGoesBackIntoItsDrive(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		w.must(w.sim.Configure(webID(), map[string]string{"scsi1": "none,media=cdrom"}))
		w.wantResults(w.up("name: web"), report.Updated)
		w.equal("the slot", w.vm("web").Media[0].Slot, "scsi1")
	})
}

// Two storages can be one directory, and then deleting the "other" file would take the attached one.
func TestAFileThatHasAnAttachedSeedsNameIsKeptOnEveryStorage(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		w.must(w.sim.PutFile(pvesim.File{Storage: "local", Name: w.image(w.stack("name: web").VMs[0]).Name, Data: "x"}))
		w.pass(25 * time.Hour)
		w.untouched(func() report.Report { return w.gc("") })
		w.untouched(func() report.Report { return w.prune("name: web") })
		w.down()
	})
}

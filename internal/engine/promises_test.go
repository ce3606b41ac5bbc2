package engine_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"seedd/internal/identity"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

func TestANoteThatIsWrittenDuringARunIsNotOverwritten(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		note := func(text string) func() {
			return func() {
				w.must(w.sim.Configure(webID(), map[string]string{
					"description": strings.TrimSpace(w.vm("web").Config["description"]) + "\n" + text,
				}))
			}
		}
		w.before(http.MethodPost, "/start", note("one"))
		w.up("name: web")
		w.before(http.MethodPut, "/config", note("two"))
		w.up("name: web, ttl: 1h")
		m, notes, _ := identity.ParseMark(w.vm("web").Config["description"])
		w.equal("the ttl and the notes", []any{m.TTL, strings.TrimSpace(notes)}, []any{time.Hour, "one\ntwo"})
	})
}

func TestAVMThatBecameATemplateIsNoLongerOurs(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, start: false, ttl: 1h")
		w.must(w.sim.Configure(webID(), map[string]string{"template": "1"}))
		w.pass(25 * time.Hour)
		w.untouched(func() report.Report { return w.succeed(w.tryDown()) })
		w.untouched(func() report.Report { return w.gc("") })
	})
}

func TestAnUnfinishedVMIsNeitherProtectedNorStartedAtBoot(t *testing.T) {
	simulate(t, templateWith(map[string]string{"protection": "1", "onboot": "1"}), func(w *world) {
		flags := func() []string { return []string{w.vm("web").Config["protection"], w.vm("web").Config["onboot"]} }
		w.before(http.MethodPost, "/start", func() { w.equal("before its start", flags(), []string{"0", "0"}) })
		w.up("name: web, protect: true, config: {onboot: true}")
		w.equal("at the end", flags(), []string{"1", "1"})
	})
}

func TestAHalfMadeVMFromAnotherTemplateIsReplacedOnlyWithConsent(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.wantResults(w.tryUp("name: web, config: {ostype: nonsense}"), report.Failed)
		const other = "name: web, template: 9001"
		w.wantSays(w.untouched(func() report.Report {
			return w.do(w.Context(), up(w.stack(other), unasked))
		}), "not_confirmed")
		w.up(other)
		w.equal("its disk's storage", pve.StorageOf(w.vm("web").Config["scsi0"]), "local-lvm")
	})
}

func TestTheMarkIsReadAgainBetweenTheStopAndTheDestroy(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, nodes: pve1")
		// This is the poll of the stop's task.
		w.before(http.MethodGet, ":/status", func() {
			w.pass(time.Second)
			w.must(w.sim.RemoveVM(webID()))
			w.must(w.sim.AddVM(pvesim.VM{ID: webID(), Name: "theirs"}))
		})
		w.down()
		theirs, _ := w.sim.State().VM(webID())
		w.equal("the newcomer", theirs.Name, "theirs")
	})
}

func TestADestroyLeavesDisksThatOnlyCarryTheVMsID(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up(`name: web, config: {scsi5: "ceph:2"}`)
		kept, _ := pve.ParseDrive("scsi5", w.vm("web").Config["scsi5"])
		w.must(w.sim.Configure(webID(), map[string]string{"scsi5": ""}))
		w.wantResults(w.succeed(w.tryDown()), report.Removed)
		w.equal("the disk is kept", slices.ContainsFunc(w.sim.State().Disks, func(d pvesim.VolumeState) bool {
			return d.ID == kept.Volume
		}), true)
	})
}

func TestASeedThatOnlyAPendingChangeNamesIsKept(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Files, s.VMs = []pvesim.File{{Storage: "cephfs", Name: orphan, Data: "x"}}, []pvesim.VM{{ID: 500,
			Running: true}}
	}), func(w *world) {
		attach := pve.Change{Set: pve.Options{"ide0": pve.ISOVolume("cephfs", orphan) + ",media=cdrom"}}
		w.must(w.client().Configure(w.Context(), pve.VMRef{Node: "pve1", VMID: 500}, "", attach))
		theirs, _ := w.sim.State().VM(500)
		w.equal("pending changes", len(theirs.Pending), 1)
		w.pass(25 * time.Hour)
		w.untouched(func() report.Report { return w.gc("") })
	})
}

func TestOtherISOBytesForTheSameFilesAreNoChange(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const older = "seedd_shop_web_0000000000000000.iso"
		w.up("name: web")
		config, volid := w.vm("web").Config, w.seeds()[0]
		for _, key := range []string{"description", "scsi1"} {
			w.must(w.sim.Configure(webID(), map[string]string{
				key: strings.Replace(config[key], pve.ISOName(volid), older, 1),
			}))
		}
		w.must(w.sim.RemoveFile("", volid))
		w.must(w.sim.PutFile(pvesim.File{Storage: "cephfs", Name: older, Data: "another writer's bytes"}))
		w.wantResults(w.untouched(func() report.Report { return w.tryUp("name: web") }), report.Unchanged)
	})
}

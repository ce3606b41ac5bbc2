package engine_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

func TestHardwareChangesInPlace(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up(`name: web, tags: [old, kept], nics: [{bridge: vmbr0}], config: {scsi3: "ceph:2"}`)
		before := w.vm("web")
		w.must(w.sim.Configure(before.ID, map[string]string{"tags": before.Config["tags"] + ";theirs"}))

		changed := `name: web, cores: 4, memory: 4G, disk: 10G, tags: [new, kept],
			nics: [{bridge: vmbr0, vlan: 7, mtu: 1400}],
			config: {scsi3: "ceph:2,discard=on", onboot: true}`
		row := w.up(changed).VMs[0]
		if row.Result != report.Updated || !row.RebootNeeded || !slices.Contains(row.Changes, "cores: 1 to 4") {
			w.Errorf("want an update that needs a reboot, got %+v", row)
		}
		// Changes that wait for the reboot are not sent again.
		w.wantResults(w.untouched(func() report.Report { return w.up(changed) }), report.Unchanged)

		w.must(w.sim.SetRunning(before.ID, false))
		w.succeed(w.do(w.Context(), up(w.stack(changed), starting)))
		got := w.vm("web").Config
		w.equal("the options", []string{got["cores"], got["memory"], got["tags"], got["onboot"], got["unused0"]},
			[]string{"4", "4096", "kept;new;seedd;seedd-shop;theirs", "1", ""})
		w.equal("the NIC", got["net0"], before.Config["net0"]+",mtu=1400,tag=7")
		w.equal("the extra disk", strings.Replace(got["scsi3"], ",discard=on", "", 1), before.Config["scsi3"])
	})
}

func TestAGivenMACAppliesInPlaceAndADerivedOneDoesNot(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const own = `name: web, network_config: "{version: 2, ethernets: {eth0: {dhcp4: true}}}"`
		w.up(own)
		w.untouched(func() report.Report { return w.up(own + ", nics: [{bridge: vmbr0}]") })
		w.wantSays(w.up(own+`, nics: [{mac: "02:00:5e:10:00:01"}]`), "cut the guest off")
		w.equal("the NIC", w.vm("web").Config["net0"], "virtio=02:00:5E:10:00:01,bridge=vmbr0")
	})
}

func TestInheritedLimitsShrinkWithTheVM(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		config := s.Templates[0].Config
		config["cores"], config["vcpus"], config["memory"], config["balloon"] = "8", "4", "4096", "2048"
	}), func(w *world) {
		w.up("name: web, cores: 2, memory: 1G")
		w.equal("vcpus and balloon", []string{w.vm("web").Config["vcpus"], w.vm("web").Config["balloon"]},
			[]string{"2", "1024"})
	})
}

func TestAPendingChangeIsTakenBackWithTheManifest(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, cores: 2")
		w.up("name: web, cores: 4")
		w.up("name: web, cores: 2")
		w.equal("pending changes", len(w.vm("web").Pending), 0)
	})
}

func TestAFinishedVMIsStartedAgainOnlyWhenAsked(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, wait: agent")
		w.must(w.sim.SetRunning(w.vm("web").ID, false))
		w.wantSays(w.untouched(func() report.Report { return w.succeed(w.tryUp("name: web, wait: agent")) }), "--start")
		// The cluster-wide list still says that it runs.
		w.wantResults(w.do(w.Context(), up(w.stack("name: web, wait: agent"), starting)), report.Updated)
		w.wantVMs(w.stack("name: web"))
	})
}

func TestAChangedSeedOrTemplateIsRefusedByDefault(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, user: old")
		for _, keys := range []string{
			"user: new, cores: 8", "user: old, template: 9001", "user: old, template: 9001, on_change: reseed",
		} {
			result := w.untouched(func() report.Report { return w.tryUp("name: web, " + keys) })
			if w.wantResults(result, report.Drifted); result.OK() || result.Refused() {
				w.Errorf("%s: drift must fail the run, and not as wrong input", keys)
			}
		}
	})
}

func TestAReseedSwapsTheSeedAndKeepsOneThatASnapshotNames(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, user: first")
		id := w.vm("web").ID
		result := w.up("name: web, user: second, on_change: reseed")
		w.wantSays(result, "host keys")
		w.equal("reboot needed", result.VMs[0].RebootNeeded, true)
		w.equal("starts", len(w.effects(pvesim.VMStarted)), 1)

		w.must(w.sim.TakeSnapshot(id, "before"))
		const third = "name: web, user: third, on_change: reseed"
		w.succeed(w.tryUp(third))
		w.equal("seeds while the snapshot lasts", len(w.seeds()), 2)

		w.must(w.sim.RollBack(id, "before"))
		w.wantResults(w.tryUp(third), report.Updated)
		w.equal("the seed after a rollback", w.vm("web").Media[0].SHA256, w.image(w.stack(third).VMs[0]).SHA256)
		w.down()
	})
}

func TestAReplacementTakesOneVMAtATimeAndStopsAtTheFirstFailure(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, count: 3, user: old")
		before := w.nodes()
		const changed = "name: web, count: 3, user: new, on_change: replace, wait: address"
		refusal := w.untouched(func() report.Report { return w.do(w.Context(), up(w.stack(changed), unasked)) })
		w.wantSays(refusal, "not_confirmed", "--yes")

		w.must(w.sim.AddFault(pvesim.Fault{
			Kind: pvesim.FailTask, Path: "/status/start", Nth: 2, Message: "start failed: QEMU exited with code 1",
		}))
		w.wantResults(w.tryUp(changed), report.Created, report.Failed, report.Skipped)
		w.wantResults(w.up(changed), report.Unchanged, report.Created, report.Created)
		w.equal("VMs on each node", w.nodes(), before)

		running := 0
		for i, effect := range slices.DeleteFunc(w.sim.Journal(), func(e pvesim.Effect) bool {
			return e.Kind != pvesim.VMStarted && e.Kind != pvesim.VMStopped
		}) {
			if running += map[pvesim.EffectKind]int{pvesim.VMStarted: 1, pvesim.VMStopped: -1}[effect.Kind]; i > 2 &&
				running < 2 {
				w.Fatal("two VMs of the group were down at once")
			}
		}
	})
}

func TestAnIDIsNotReusedAfterADestroyWhoseReplyWasLost(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, user: old")
		old := w.vm("web").ID
		w.must(w.sim.AddFault(pvesim.Fault{
			Kind: pvesim.LoseReply, Method: http.MethodDelete, Path: `/qemu/\d+$`, Nth: 1,
		}))
		w.up("name: web, user: new, on_change: replace")
		w.equal("the new id", w.vm("web").ID, old+1)
	})
}

func TestVMsThatLeftTheManifestStayUntilPruned(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, count: 3")
		result := w.untouched(func() report.Report { return w.succeed(w.tryUp("name: web, count: 1")) })
		w.wantResults(result, report.Unchanged, report.Extra, report.Extra)
		w.wantResults(w.prune("name: web, count: 1"), report.Unchanged, report.Removed, report.Removed)
		w.wantVMs(w.stack("name: web, count: 1"))
	})
}

func TestProtectionIsLiftedOnlyByTheManifest(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: db, protect: true")
		w.untouched(func() report.Report { return w.up("name: db") })
		w.wantSays(w.untouched(w.tryDown), "protected", "protect: false")
		w.wantSays(w.untouched(func() report.Report {
			return w.tryUp("name: db, user: new, on_change: replace")
		}), "protected")
		w.up("name: db, user: new, on_change: reseed, protect: true")
		w.succeed(w.do(w.Context(), down(w.stack("name: db, protect: false"))))
		w.wantNothing()
	})
}

func TestPeoplesNotesSurviveEveryChange(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Templates[0].Config["description"] = "From the template"
	}), func(w *world) {
		below := func(name string) string {
			_, notes, _ := strings.Cut(w.vm(name).Config["description"], "\n")
			return strings.TrimSpace(notes)
		}
		w.up("name: plain", `name: web, description: "Shop; 100% = ü\nsecond line"`)
		w.equal("inherited text", below("plain"), "From the template")
		web := w.vm("web")
		w.must(w.sim.Configure(web.ID, map[string]string{
			"description": strings.TrimSpace(web.Config["description"]) + "\nDo not reboot on Fridays",
		}))
		w.up("name: plain", "name: web, description: Storefront, ttl: 1h, user: new, on_change: reseed")
		w.equal("the text", below("web"), "Storefront\nDo not reboot on Fridays")
	})
}

func TestAPlanSaysWhatAndWhyAndWritesNothing(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: same", "name: grown", "name: edited", "name: redone", "name: old")
		before := len(w.sim.Requests())
		planned := w.do(w.Context(), up(w.stack("name: same", "name: grown, cores: 2", "name: edited, user: x",
			"name: redone, user: x, on_change: replace", "name: new, nodes: pve2"), dryRun, pruning))
		var actions []report.Action
		for _, vm := range planned.VMs {
			actions = append(actions, vm.Action)
		}
		w.equal("the actions", actions, []report.Action{
			report.Keep, report.Update, report.KeepDrift, report.Replace, report.Create, report.Remove,
		})
		w.equal("the details", []string{planned.VMs[1].Changes[0], planned.VMs[3].Reason, planned.VMs[4].Node},
			[]string{"cores: 1 to 2", "the seed files differ: user-data, by a change to user", "pve2"})
		for _, request := range w.sim.Requests()[before:] {
			w.equal("a request's method", request.Method, http.MethodGet)
		}
	})
}

func TestAnUnchangedFleetCostsOneRequestAVM(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.VMs = []pvesim.VM{{ID: 1000, Count: 200, Name: "other"}}
	}), func(w *world) {
		w.up("name: web, count: 10, nics: [{bridge: vmbr0}], disk: 8G")
		before := len(w.sim.Requests())
		w.up("name: web, count: 10, nics: [{bridge: vmbr0}], disk: 8G")
		if requests := len(w.sim.Requests()) - before; requests > 10+20 {
			w.Errorf("%d requests", requests)
		}
	})
}

func TestARebootIsAskedForUntilItHasHappened(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		w.up("name: web, cores: 2")
		w.equal("in a rerun", w.up("name: web, cores: 2").VMs[0].RebootNeeded, true)
		w.must(w.sim.SetRunning(webID(), false))
		w.must(w.sim.SetRunning(webID(), true))
		w.equal("after it", w.up("name: web, cores: 2").VMs[0].RebootNeeded, false)
	})
}

func TestADiskThatIsAddedOnTheSeedsSlotNeverCostsTheSeed(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		const added = `name: web, start: false, config: {scsi1: "ceph:8"}`
		w.wantSays(w.untouched(func() report.Report { return w.tryUp(added) }), "invalid_input", "scsi1 holds its seed")
		w.must(w.sim.SetRunning(webID(), false))
		w.up(added)
		w.equal("the seed's slot", w.vm("web").Media[0].Slot, "scsi2")
	})
}

func TestOptionsThatProxmoxRespellsAreWrittenOnce(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const entry = `name: web, config: {scsi2: "file=ceph:2,ssd=on,backup=no,discard=on",
			ide0: "file=none,media=cdrom"}`
		w.up(entry)
		w.wantResults(w.untouched(func() report.Report { return w.up(entry) }), report.Unchanged)
		w.wantSays(w.untouched(func() report.Report {
			return w.up(strings.Replace(entry, "ceph:2", "ceph:50", 1))
		}), "scsi2 has 2G and stays so")
	})
}

func TestManyEditsAtOnceApplyTogether(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, count: 3, cores: 2, nics: [{bridge: vmbr0}, {bridge: vmbr0}]", "name: db, cores: 2",
			"name: old")
		edited := []string{
			"name: web, count: 2, seed_storage: local, seed_slot: sata0, nics: [{bridge: vmbr0}], on_change: reseed",
			"name: db, cores: 4, template: 9001, seed_storage: local, user: new, on_change: replace", "name: renamed",
		}
		w.wantResults(w.prune(edited...), report.Updated, report.Updated, report.Created, report.Created,
			report.Removed, report.Removed)
		w.wantVMs(w.stack(edited...))
		web, db := w.vm("web-1"), w.vm("db")
		w.equal("what web-1 keeps",
			[]any{
				web.Config["cores"], web.Config["net1"] != "", web.Media[0].Slot, pve.StorageOf(web.Media[0].Volume),
			}, []any{"2", true, "scsi1", "local"})
		w.equal("what db gets", []string{db.Config["cores"], pve.StorageOf(db.Media[0].Volume)}, []string{"4", "local"})
		w.untouched(func() report.Report { return w.up(edited...) })
	})
}

func TestARenamedVMThatWantsItsOldIDIsToldHowToGetIt(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, vmid: 500")
		w.wantSays(w.untouched(func() report.Report {
			return w.tryUp("name: app, vmid: 500")
		}), "web of this stack", "seedd down")
	})
}

func TestVLANZeroUntagsANICAndNoVLANLeavesIt(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, nics: [{vlan: 20}]")
		tagged := w.vm("web").Config["net0"]
		w.untouched(func() report.Report { return w.up("name: web, nics: [{vlan: null}]") })
		w.up("name: web, nics: [{vlan: 0}]")
		w.equal("the NIC", w.vm("web").Config["net0"]+",tag=20", tagged)
	})
}

func TestARenamedGroupIsWarnedOfItsAddressesAndOfWhatDownLeaves(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const rest = ", count: 2, nics: [{address: 192.0.2.21/24}]"
		w.up("name: web" + rest)
		w.asReleased("web-1")
		w.asReleased("web-2")
		renamed := w.stack("name: www" + rest)
		w.wantSays(w.do(w.Context(), up(renamed, dryRun)), "may hold the new VMs' static addresses")
		w.equal("warnings with --prune", w.do(w.Context(), up(renamed, dryRun, pruning)).Warnings, []string(nil))
		w.wantSays(w.untouched(func() report.Report { return w.do(w.Context(), down(renamed)) }), "such as web-1")
	})
}

func TestAUserOrAKeyThatIsAddedBesideOwnUserDataIsAChange(t *testing.T) {
	const (
		entry = `name: web, user_data: "#!/bin/sh\n"`
		key   = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB0um7KCx5JD0Cr9gEYBcFantnEB1O3w1HTGFOUHSt43"
	)
	simulate(t, pvesim.Default(), func(w *world) {
		w.up(entry)
		for _, added := range []string{", user: ops", ", ssh_keys: " + key} {
			w.wantResults(w.untouched(func() report.Report { return w.tryUp(entry + added) }), report.Drifted)
		}
		w.wantResults(w.up(entry+", on_change: replace, ssh_keys: "+key), report.Created)
	})
}

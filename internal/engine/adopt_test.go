package engine_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"seedd/internal/engine"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func (w *world) adopt(entry string, vmid int, options ...option) report.Report {
	stack := w.stack(entry)
	req := request(engine.Adopt, engine.Named(stack), append(options, only(stack.VMs[0].Name)))
	req.VMID = vmid
	return w.do(w.Context(), req)
}

func madeByTerraform(s *pvesim.Scenario) {
	s.VMs = append(s.VMs, pvesim.VM{ID: 104, Name: "legacy-db", Running: true, Config: map[string]string{
		"scsi0": "ceph:8", "ide2": "ceph:cloudinit", "net0": "virtio=BC:24:11:00:00:01,bridge=vmbr0", "cores": "2",
		"ipconfig0": "ip=192.0.2.7/24", "ciuser": "ops", "tags": "terraform", "description": "Managed by Terraform",
		"scsihw": "virtio-scsi-pci",
	}})
}

func TestAnAdoptedVMKeepsAllThatItsGuestSees(t *testing.T) {
	simulate(t, with(madeByTerraform), func(w *world) {
		const entry = "name: db, cores: 4, user: ops, seed_storage: cephfs, nics: [{address: 192.0.2.7/24}]"
		seen := func() map[string]string {
			vm, _ := w.sim.State().VM(104)
			config := maps.Clone(vm.Config)
			maps.DeleteFunc(config, func(key, _ string) bool {
				return key == "tags" || key == "description" || key == "cores"
			})
			return config
		}
		before := seen()
		shown := w.untouched(func() report.Report { return w.succeed(w.adopt(entry, 104, dryRun)) })
		w.equal("what is shown", shown.VMs[0].Reason, "the next up would change cores: 2 to 4")

		w.wantResults(w.adopt(entry, 104), report.Adopted)
		w.wantResults(w.untouched(func() report.Report { return w.adopt(entry, 104) }), report.Unchanged)
		w.equal("what up does", w.succeed(w.tryUp(entry)).VMs[0].Changes, []string{"cores: 2 to 4"})
		w.succeed(w.power(engine.Restart, []string{entry}))
		w.succeed(w.power(engine.Stop, nil))
		w.wantResults(w.do(w.Context(), up(w.stack(entry), starting)), report.Updated)
		w.equal("what the guest sees", seen(), before)
		w.equal("seeds", len(w.seeds()), 0)
		w.equal("its tags", w.vm("db").Config["tags"], "seedd;seedd-shop;seedd.ip.192.0.2.7;terraform")
		// The first release takes any other version for a later one's, and leaves the VM alone.
		w.equal("its mark's version", strings.Fields(w.vm("db").Config["description"])[2], "v=1.1")

		automatic := strings.Replace(entry, "192.0.2.7/24", "auto, range: 192.0.2.2-192.0.2.99/24", 1)
		w.wantResults(w.untouched(func() report.Report { return w.tryUp(automatic) }), report.Unchanged)

		changed := strings.Replace(entry, "user: ops", "user: new", 1)
		w.wantResults(w.untouched(func() report.Report { return w.tryUp(changed) }), report.Drifted)
		w.succeed(w.power(engine.Stop, nil))
		w.wantSays(w.succeed(w.do(w.Context(), up(w.stack(changed+", on_change: reseed"), starting))), "first boot")
		media := w.vm("db").Media
		w.equal("its one seed", []any{len(media), media[0].SHA256}, []any{1, w.image(w.stack(changed).VMs[0]).SHA256})
		w.down()
	})
}

func TestAdoptRefusesWhatIsNotFreeToTake(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		madeByTerraform(s)
		s.VMs = append(s.VMs, pvesim.VM{ID: 105, Container: true})
	}), func(w *world) {
		w.up("name: web")
		theirs := w.succeed(w.do(w.Context(), up(w.stackNamed("other", "name: db")))).VMs[0].VMID
		stale := func(r *engine.Request) { r.Consent = engine.Consent{Limited: true, Only: []string{"db@another"}} }
		for says, try := range map[string]func() report.Report{
			"it is a template":     func() report.Report { return w.adopt("name: db", 9000) },
			"is db of stack other": func() report.Report { return w.adopt("name: db", theirs) },
			"is web of stack shop": func() report.Report { return w.adopt("name: db", webID()) },
			"web exists already":   func() report.Report { return w.adopt("name: web", 104) },
			"sees no VM 105":       func() report.Report { return w.adopt("name: db", 105) },
			"the vmid 200":         func() report.Report { return w.adopt("name: db, vmid: 200", 104) },
			"address: auto":        func() report.Report { return w.adopt("name: db"+auto(5), 104) },
			"needs the guest":      func() report.Report { return w.adopt("name: db, wait: agent", 104) },
			"no longer the one":    func() report.Report { return w.adopt("name: db", 104, stale) },
		} {
			result := w.untouched(try)
			w.wantSays(result, says)
			w.equal(says+": it is a refusal", result.Refused(), true)
		}
	})
}

func TestARestoredCopyIsAdoptedWithItsSeed(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, start: false")
		w.must(w.sim.RestoreVM(webID(), 500))
		w.must(w.sim.RemoveVM(webID()))
		w.wantSays(w.tryUp("name: web, start: false"), "seedd adopt")
		w.wantResults(w.adopt("name: web, start: false", 500), report.Adopted)
		w.wantResults(w.up("name: web, start: false"), report.Unchanged)
	})
}

func TestAnAdoptedVMsKeptDiskIsGuardedAtOnce(t *testing.T) {
	simulate(t, with(madeByTerraform), func(w *world) {
		w.must(w.sim.Configure(104, map[string]string{"scsi1": "ceph:1,serial=data"}))
		w.wantResults(w.adopt(keepsData, 104), report.Adopted)
		w.wantSays(w.untouched(w.tryDown), "would go with it")
	})
}

func TestAdoptAndStartKnowTheAutomaticAddressesOfOtherVMs(t *testing.T) {
	simulate(t, with(madeByTerraform), func(w *world) {
		entries := []string{"name: db, on_change: replace" + listsPeers, "name: web, count: 2" + auto(50)}
		made := w.succeed(w.do(w.Context(), up(w.stack(entries...), only("web"))))
		req := request(engine.Adopt, engine.Named(w.stack(entries...)), []option{only("db")})
		req.VMID = 104
		w.wantResults(w.do(w.Context(), req), report.Adopted)
		w.equal("the next up", w.plan(entries...).VMs[0].Action, report.Keep)
		started := w.succeed(w.power(engine.Start, entries, only("web")))
		w.equal("the address that start shows", started.VMs[0].Addresses, made.VMs[0].Addresses)
	})
}

func TestAReseedTakesAwayTheSeedThatAnAdoptedVMCameWith(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.must(w.sim.PutFile(pvesim.File{Storage: "cephfs", Name: "db-cidata.iso", Data: "theirs"}))
		w.must(w.sim.AddVM(pvesim.VM{ID: 104, Name: "db", Config: map[string]string{
			"scsi0": "ceph:8", "ide2": "cephfs:iso/db-cidata.iso,media=cdrom", "net0": "virtio,bridge=vmbr0",
			"scsihw": "virtio-scsi-pci",
		}}))
		w.wantResults(w.adopt("name: db", 104), report.Adopted)
		w.succeed(w.do(w.Context(), up(w.stack("name: db, user: ops, on_change: reseed"), starting)))
		w.equal("the discs that its guest sees", len(w.vm("db").Media), 1)
	})
}

func TestARestoredCopyKeepsItsAddressAndDoesNotExpireAtOnce(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		entry := "name: web, start: false, ttl: 1h" + auto(5)
		addresses := w.succeed(w.tryUp(entry)).VMs[0].Addresses
		w.must(w.sim.RestoreVM(webID(), 500))
		w.must(w.sim.RemoveVM(webID()))
		w.pass(2 * time.Hour)
		adopted := w.succeed(w.adopt(entry, 500))
		w.equal("what is shown", adopted.VMs[0].Reason, "the next up would change ttl: 1h0m0s")
		expire := engine.Request{Command: engine.Expire, Scope: engine.WholeStack("shop")}
		w.untouched(func() report.Report { return w.do(w.Context(), expire) })
		w.equal("its addresses", w.succeed(w.tryUp(entry)).VMs[0].Addresses, addresses)
	})
}

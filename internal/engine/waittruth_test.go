package engine_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"seedd/internal/engine"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func (w *world) upWithin(limit time.Duration, entries ...string) report.Report {
	ctx, cancel := context.WithTimeout(w.Context(), limit)
	defer cancel()
	return w.do(ctx, up(w.stack(entries...)))
}

func startAll() engine.Request {
	return engine.Request{Command: engine.Start, Scope: engine.WholeStack("shop")}
}

func (w *world) reboot(id int) {
	w.must(w.sim.SetRunning(id, false))
	w.must(w.sim.SetRunning(id, true))
}

func TestAGuestHasTheNameAndTheAddressesOfItsSeed(t *testing.T) {
	const nics = "nics: [{address: [192.0.2.5/24, '2001:db8::5/64']}, {bridge: vmbr0, address: 198.51.100.5/24}]"
	simulate(t, pvesim.Default(), func(w *world) {
		result := w.up("name: web, wait: cloud-init, domain: example.org, " + nics)
		w.equal("addresses", result.VMs[0].Addresses, []string{"192.0.2.5", "2001:db8::5", "198.51.100.5"})
		w.equal("the host name", w.sim.Hostname(webID()), "web")
		w.equal("warnings", describe(result), "")
	})
}

func TestAGuestThatNeverReadItsSeedIsNotReady(t *testing.T) {
	simulate(t, guests(pvesim.Guest{IgnoresSeed: true}), func(w *world) {
		w.wantSays(w.tryUp("name: web, wait: cloud-init"),
			"cloud_init_failed", "did not read the seed", "DataSourceNone")
		w.equal("its state", w.list("shop").VMs[0].State, report.Broken)
		w.wantSays(w.tryUp("name: db, wait: address, nics: [{address: 192.0.2.5/24}]"),
			"in place of 192.0.2.5, so it may not have read its seed")
	})
}

func TestAGuestMayDisableCloudInitWhenItIsDone(t *testing.T) {
	const entry = "name: web, wait: cloud-init"
	cloudInit := pvesim.CloudInit{Takes: 4 * time.Minute, Disables: true}
	simulate(t, guests(pvesim.Guest{CloudInit: cloudInit}), func(w *world) {
		began := time.Now()
		w.equal("warnings", describe(w.up(entry)), "")
		w.equal("minutes", int(time.Since(began).Minutes()), 4)
		w.reboot(webID())
		w.up(entry)
		w.wantResults(w.power(engine.Restart, []string{entry}), report.Restarted)

		w.succeed(w.tryUp("name: web, user: ops, on_change: reseed"))
		w.reboot(webID())
		w.wantSays(w.tryUp(entry+", user: ops"), "did not run on this seed", "cloud-init.disabled")
		w.wantSays(w.power(engine.Restart, []string{entry}), "did not run on this seed")
	})
}

func TestAnAdoptedGuestIsNotHeldToASeedThatItNeverGot(t *testing.T) {
	const entry = "name: db, wait: cloud-init"
	for _, guest := range []pvesim.Guest{{CloudInit: pvesim.CloudInit{Disables: true}}, {IgnoresSeed: true}} {
		simulate(t, guests(guest), func(w *world) {
			w.succeed(w.do(w.Context(), up(w.stackNamed("old", "name: db, vmid: 104, user: ops"))))
			w.must(w.sim.Configure(104, map[string]string{"description": "by hand", "tags": "legacy"}))
			w.reboot(104)
			w.wantResults(w.adopt(entry, 104), report.Adopted)
			w.wantResults(w.tryUp(entry), report.Unchanged)
		})
	}
}

func TestAnErrorAfterCloudInitDisabledItselfStillCounts(t *testing.T) {
	cloudInit := pvesim.CloudInit{Takes: time.Minute, Disables: true, Errors: []string{"runcmd failed\nsecret"}}
	simulate(t, guests(pvesim.Guest{CloudInit: cloudInit}), func(w *world) {
		for range 2 {
			result := w.tryUp("name: web, wait: cloud-init")
			w.wantResults(result, report.Failed)
			w.equal("the error", result.VMs[0].Error.Message, "cloud-init failed: runcmd failed")
			w.reboot(webID())
		}
	})
}

func TestWhereTheAgentMayRunNothingAnAddressHasToDo(t *testing.T) {
	simulate(t, guests(pvesim.Guest{FilteredAgent: true, AddressAfter: time.Minute}), func(w *world) {
		result := w.up("name: web, wait: cloud-init, nics: [{address: 192.0.2.5/24}]")
		w.wantSays(result, "waited for an address instead")
		w.equal("addresses", result.VMs[0].Addresses, []string{"192.0.2.5"})
		w.equal("tries", w.count(http.MethodPost, "/agent/exec"), 1)
		w.wantSays(w.tryUp("name: db, wait_command: [true]"), "wait_failed", "has been disabled")
	})
}

func TestOnlyACloudInitThatKeepsFailingToStartIsTakenForForbidden(t *testing.T) {
	for times, forbidden := range map[int]bool{2: false, 3: true} {
		simulate(t, with(func(s *pvesim.Scenario) {
			s.Guests = []pvesim.Guest{{}}
			s.Faults = []pvesim.Fault{
				{Kind: pvesim.Refuse, Path: "/agent/exec$", Status: 596, Message: "Broken pipe", Times: times},
			}
		}), func(w *world) {
			said := describe(w.up("name: web, wait: cloud-init"))
			w.equal("it made do with an address", strings.Contains(said, "for an address instead"), forbidden)
			w.equal("cloud-init was asked", w.count(http.MethodGet, "/exec-status") > 0, !forbidden)
		})
	}
}

func TestAnAddressCountsOnlyInAFamilyThatIsAskedFor(t *testing.T) {
	t.Parallel()
	const four, six = "192.0.2.7/24", "2001:db8::7/64"
	for _, test := range []struct{ has, nics, lacks string }{
		{six, "[{address: dhcp}]", "IPv4"},
		{six, "[{address: ['" + six + "', " + four + "]}]", "IPv4"},
		{four, "[{address: '" + six + "'}]", "IPv6"},
		{six, "[{address: '" + six + "'}]", ""},
		{six, "[]", ""},
	} {
		simulate(t, guests(pvesim.Guest{Addresses: []string{test.has}}), func(w *world) {
			if result := w.upWithin(time.Minute, "name: web, wait: address, nics: "+test.nics); test.lacks == "" {
				w.succeed(result)
			} else {
				w.wantSays(result, "the guest got no "+test.lacks+" address")
			}
		})
	}
}

func TestAReseededGuestIsNotAskedForAddressesThatItHasNotBeenTold(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const entry = "name: web, wait: address, on_change: reseed, nics: [{address: "
		w.up(entry + "192.0.2.5/24}]")
		w.succeed(w.upWithin(time.Minute, entry+"'2001:db8::5/64'}]"))
	})
}

func TestAPausedVMDoesNotCountAsRunning(t *testing.T) {
	t.Parallel()
	const entry = "name: web, wait: agent"
	for _, status := range []string{"paused", "suspended"} {
		simulate(t, pvesim.Default(), func(w *world) {
			w.up(entry)
			for _, resume := range []engine.Request{up(w.stack(entry), starting), startAll()} {
				w.must(w.sim.Halt(webID(), status))
				w.equal("its status", w.list("shop").VMs[0].Status, "paused")
				rerun := w.untouched(func() report.Report { return w.tryUp(entry) })
				w.wantSays(w.succeed(rerun), "it is paused: --start")
				w.succeed(w.do(w.Context(), resume))
				w.equal("its halt", w.vm("web").Halt, "")
				w.equal("starts", len(w.effects(pvesim.VMStarted)), 1)
			}
		})
	}
}

func TestAVMThatOnlyATaskHoldsUpIsWhatItWasBefore(t *testing.T) {
	for halt, want := range map[string]string{"prelaunch": "stopped", "paused": "running"} {
		simulate(t, pvesim.Default(), func(w *world) {
			w.up("name: web")
			w.must(w.sim.Configure(webID(), map[string]string{"lock": "backup"}))
			w.must(w.sim.Halt(webID(), halt))
			w.equal("its status", w.list("shop").VMs[0].Status, want)
		})
	}
}

func TestAStalledVMFailsUntilItsStorageIsBack(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		w.must(w.sim.Halt(webID(), "io-error"))
		listed := w.list("shop").VMs[0]
		w.equal("ls", []any{listed.State, listed.Status, listed.Reason},
			[]any{report.Broken, "paused", "it is stalled on an I/O error"})
		w.wantSays(w.tryUp("name: web"), "not_ready", "I/O error")

		start := startAll()
		w.must(w.sim.SetStorageOffline("ceph", true))
		w.wantSays(w.do(w.Context(), start), "not_ready", "I/O error")
		w.must(w.sim.SetStorageOffline("ceph", false))
		w.succeed(w.do(w.Context(), start))
		w.up("name: web")
	})
}

func TestAWaitNoticesAHalt(t *testing.T) {
	for halt, says := range map[string]string{
		"io-error": "not_ready: it is stalled", "paused": "timed out: the VM is paused",
	} {
		simulate(t, guests(pvesim.Guest{Boot: time.Minute}), func(w *world) {
			w.before("", "/network-get-interfaces", func() { w.must(w.sim.Halt(webID(), halt)) })
			w.wantSays(w.upWithin(5*time.Minute, "name: web, wait: agent"), says)
		})
	}
}

func TestARollTakesAPausedMemberFirstAndDoesNotWaitForItsShutdown(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const entry = "name: web, count: 3, on_change: replace"
		w.up(entry)
		paused, began := w.vm("web-3").ID, time.Now()
		w.must(w.sim.Halt(paused, "io-error"))
		w.wantSays(w.up(entry+", user: ops"), "powered off without asking")
		w.equal("the first to stop", w.effects(pvesim.VMStopped)[0].VMID, paused)
		w.equal("minutes", int(time.Since(began).Minutes()), 0)
	})
}

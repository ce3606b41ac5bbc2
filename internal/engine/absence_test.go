package engine_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"seedd/internal/engine"
	"seedd/internal/identity"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func TestAStrangeReplyToAnyReadIsNeverTakenForAbsence(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/pending$", "/qemu$", "/resources$", "/snapshot$", "/nextid$", "/storage$"} {
		for _, body := range []string{"{}", `{"data":null}`} {
			simulate(t, pvesim.Default(), func(w *world) {
				w.up("name: web", "name: db, vmid_range: 200-209")
				w.pass(25 * time.Hour)
				w.must(w.sim.AddFault(pvesim.Fault{Kind: pvesim.StrangeReply, Path: path, Message: body}))
				for _, req := range []engine.Request{
					up(w.stack("name: web", "name: db, vmid_range: 200-209")), gc(""), down(w.stack("name: other")),
				} {
					w.untouched(func() report.Report { return w.do(w.Context(), req) })
				}
			})
		}
	}
}

func TestAWriteThatOnlyAProxyAnsweredIsSentAgain(t *testing.T) {
	t.Parallel()
	for nth := range 5 {
		simulate(t, with(func(s *pvesim.Scenario) {
			s.Version = pvesim.V7 // whose resize has no task
			s.Faults = []pvesim.Fault{
				{Kind: pvesim.Intercept, Method: http.MethodPut, Nth: nth + 1, Message: `{"data":null}`},
			}
		}), func(w *world) {
			w.up("name: web, disk: 8G, wait: agent, config: {keyboard: de}")
			w.equal("its keyboard and state", []any{w.vm("web").Config["keyboard"], w.list("shop").VMs[0].State},
				[]any{"de", report.Ready})
		})
	}
}

func TestASeedStaysWhileAVMThatNothingLeadsToHasIt(t *testing.T) {
	t.Parallel()
	for _, strangers := range []int{1, 150} {
		simulate(t, with(func(s *pvesim.Scenario) {
			s.VMs = []pvesim.VM{{ID: 1000, Count: strangers, Name: "other"}}
		}), func(w *world) {
			w.up("name: web", "name: fixed, vmid: 500")
			w.must(w.sim.Configure(500, map[string]string{"tags": "", "name": "renamed"}))
			w.wantSays(w.tryDown(), "VM 500 is fixed")
			w.wantSays(w.tryDown(), "VM 500 is fixed")
			w.equal("its seed, and all seeds", []int{w.seedsOf("name: fixed"), len(w.seeds())}, []int{1, 1})
		})
	}
}

func TestASeedStaysThatSomebodyPutIntoAVMOfTheirOwn(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		disc := map[string]string{"ide2": w.seeds()[0] + ",media=cdrom"}
		w.must(w.sim.AddVM(pvesim.VM{ID: 500, Name: "theirs", Config: disc}))
		w.wantResults(w.tryDown(), report.Removed)
		w.equal("seeds", len(w.seeds()), 1)
	})
}

func TestAVMWithoutNameOrTagsIsFoundBesideItsHome(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) { s.VMs = []pvesim.VM{{ID: webID(), Name: "theirs"}} }), func(w *world) {
		w.up("name: web")
		w.must(w.sim.Configure(webID()+1, map[string]string{"tags": "", "name": "renamed"}))
		w.wantResults(w.tryUp("name: web"), report.Updated)
		w.equal("clones", w.count(http.MethodPost, "/clone"), 1)
	})
}

func TestAnUntaggedVMOnANodeThatIsDownIsNotMadeAgain(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, nodes: pve2")
		w.must(w.sim.Configure(webID(), map[string]string{"tags": ""}))
		w.pass(time.Minute)
		w.must(w.sim.SetNodeDown("pve2", true))
		w.wantSays(w.untouched(func() report.Report { return w.tryUp("name: web") }), "node_unreachable")
	})
}

func TestAVMThatGoesOutOfSightDuringDownIsNotCalledGone(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		result := w.engine().Do(w.Context(), downAll(), engine.Controls{Planned: func(report.Report) error {
			return w.sim.Grant(pvesim.Default().Tokens[0].ID, hiding(webID()))
		}})
		w.wantSays(result, "may_exist", "out of the token's sight")
		w.wantVMs(w.stack("name: web"))
	})
}

func TestRunsThatCloneToTwoIDsOfANarrowRangeLeaveOneVM(t *testing.T) {
	t.Parallel()
	const entry = "name: web, vmid_range: 200-209"
	// A stranger holds the home while one of the runs plans, and not while the other does.
	for _, heldAtFirst := range []bool{true, false} {
		for nth, reached := int64(1), true; reached && !t.Failed(); nth++ {
			simulate(t, pvesim.Default(), func(w *world) {
				stranger := pvesim.VM{ID: w.stack(entry).VMs[0].Member("shop").Home(), Name: "theirs"}
				if heldAtFirst {
					w.must(w.sim.AddVM(stranger))
				}
				w.must(w.sim.AddFault(pvesim.Fault{Kind: pvesim.HopRefused, Path: "/clone", Nth: 1}))
				var result report.Report
				result, reached = w.paused(nth, up(w.stack(entry)), func() {
					w.sim.Wait()
					came := !heldAtFirst && w.sim.AddVM(stranger) == nil
					if heldAtFirst {
						w.must(w.sim.RemoveVM(stranger.ID))
					}
					w.up(entry)
					if came {
						w.must(w.sim.RemoveVM(stranger.ID))
					}
				})
				w.succeed(result)
				w.wantVMs(w.stack(entry))
			})
		}
	}
}

func TestASecondCloneThatAKilledRunLeftIsClearedAway(t *testing.T) {
	const entry = "name: web, vmid_range: 200-209"
	leave := func(w *world, vmid int) {
		line := identity.NewMark("shop", "web", vmid, "debian-12").String()
		config := map[string]string{"description": line, "scsi0": "ceph:3", "scsihw": "virtio-scsi-pci"}
		w.must(w.sim.AddVM(pvesim.VM{ID: vmid, Name: identity.StagingName("shop", "web"), Config: config}))
	}
	simulate(t, pvesim.Default(), func(w *world) {
		leave(w, 207)
		leave(w, 203)
		w.wantResults(w.up(entry), report.Created)
		w.equal("the one that stays", w.vm("web").ID, 203)

		leave(w, 201)
		refusal := w.untouched(func() report.Report { return w.do(w.Context(), up(w.stack(entry), unasked)) })
		w.wantSays(refusal, "not_confirmed")
		w.wantResults(w.up(entry), report.Unchanged, report.Removed)
		w.equal("the one in use stays", w.vm("web").ID, 203)
	})
}

func TestAMarkKeepsTheFieldsOfALaterRelease(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		later := strings.Replace(w.vm("web").Config["description"], " state=", " colour=dark%20red state=", 1)
		w.must(w.sim.Configure(webID(), map[string]string{"description": later}))
		w.untouched(func() report.Report { return w.up("name: web") })
		w.up("name: web, ttl: 1h, user: new, on_change: reseed")
		w.equal("the field is kept", strings.Contains(w.vm("web").Config["description"], " colour=dark%20red "), true)
	})
}

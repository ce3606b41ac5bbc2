package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"seedd/internal/engine"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/internal/report/event"
)

func TestEachFaultAtEachWriteIsOvercomeInOneRun(t *testing.T) {
	t.Parallel()
	writes := [][2]string{
		{"POST", "/upload"}, {"POST", "/download-url"}, {"POST", "/clone"}, {"POST", "/migrate"}, {"PUT", "/config"},
		{"PUT", "/resize"}, {"POST", "/start"}, {"POST", "/stop"}, {"DELETE", `/qemu/\d+$`}, {"DELETE", "/content/"},
	}
	for _, fault := range []pvesim.Fault{
		{Kind: pvesim.LoseRequest}, {Kind: pvesim.LoseReply}, {Kind: pvesim.HopRefused}, {Kind: pvesim.HopTimeout},
		{Kind: pvesim.HopLate}, {Kind: pvesim.NoWorker}, {Kind: pvesim.TaskListLock},
		{Kind: pvesim.WarnTask, Message: "no EFI disk is configured"},
		{Kind: pvesim.FailTask, Message: "cfs-lock 'storage-ceph' error: got lock request timeout"},
	} {
		t.Run(string(fault.Kind), func(t *testing.T) {
			simulate(t, with(func(s *pvesim.Scenario) {
				for _, write := range writes {
					fault.Method, fault.Path, fault.Nth = write[0], write[1], 1
					s.Faults = append(s.Faults, fault)
				}
			}), func(w *world) {
				result := w.up("name: web, template: 9001, nodes: pve2, disk: 8G")
				if fault.Kind == pvesim.WarnTask {
					w.wantSays(result, fault.Message)
				}
				w.down()
				if struck := slices.DeleteFunc(w.sim.Requests(),
					func(r pvesim.Request) bool { return r.Fault == "" }); len(struck) < 8 {
					w.Errorf("only %d faults struck", len(struck))
				}
			})
		})
	}
}

func TestADamagedOrDeletedSeedIsPlacedAgain(t *testing.T) {
	t.Parallel()
	remove := func(w *world) func() { return func() { w.must(w.sim.RemoveFile("", w.seeds()[0])) } }
	for name, arrange := range map[string]func(*world){
		"a flipped bit": func(w *world) {
			w.must(w.sim.AddFault(pvesim.Fault{Kind: pvesim.FlipBit, Times: 2}))
		},
		"a killed copy": func(w *world) {
			w.must(w.sim.AddFault(pvesim.Fault{Kind: pvesim.KillTask, Path: "/upload", Times: 2}))
		},
		"deleted before attach": func(w *world) { w.before(http.MethodPut, "/config", remove(w)) },
		"deleted before start":  func(w *world) { w.before(http.MethodPost, "/start", remove(w)) },
		"a failed copy to another node": func(w *world) {
			w.must(w.sim.AddFault(pvesim.Fault{
				Kind: pvesim.FailTask, Path: "/upload", Times: 2,
				Message: "import failed: scp: No such file or directory",
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, pvesim.Default(), func(w *world) {
				arrange(w)
				w.equal("verified by", w.up("name: web").VMs[0].Seed.Verified, "hash")
				w.equal("the seed at the start", w.effects(pvesim.VMStarted)[0].Media[0].SHA256,
					w.image(w.stack("name: web").VMs[0]).SHA256)
			})
		})
	}
}

func TestASeedThatNeverVerifiesIsNeverAttached(t *testing.T) {
	for code, fault := range map[string]pvesim.Fault{
		"seed_unverified": {Kind: pvesim.FlipBit}, "storage_full": {Kind: pvesim.DiskFull, Path: "/upload"},
	} {
		simulate(t, with(func(s *pvesim.Scenario) { s.Faults = []pvesim.Fault{fault} }), func(w *world) {
			w.wantSays(w.tryUp("name: web"), code)
			w.equal("config writes and starts", w.count(http.MethodPut, "/config")+w.count(http.MethodPost, "/start"),
				0)
			w.equal("its state", w.list("shop").VMs[0].State, report.Incomplete)
			w.sim.ClearFaults()
			w.wantResults(w.up("name: web, user: changed-meanwhile"), report.Created)
		})
	}
}

func TestOneVMsPermanentFailureIsQuickAndStopsOnlyItsDependants(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		began := time.Now()
		result := w.tryUp("name: db, config: {ostype: nonsense}", "name: web, count: 2, after: [db]", "name: cache")
		w.wantResults(result, report.Failed, report.Skipped, report.Skipped, report.Created)
		w.wantSays(result, "ostype", "group db did not come up")
		w.equal("VMs", len(w.members()), 2)
		if took := time.Since(began); took > 5*time.Second {
			w.Errorf("it took %s of simulated time", took)
		}
		w.down()
	})
}

func TestTheTimeLimitEndsTheWaitButNotTheClone(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Latency.FullClone, s.Latency.Jitter = 6*time.Minute, 0
	}), func(w *world) {
		ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
		defer cancel()
		w.wantSays(w.do(ctx, up(w.stack("name: web, clone: full"))), "timeout", "still running")
		w.up("name: web, clone: full")
		w.equal("clones", w.count(http.MethodPost, "/clone"), 1)
	})
}

func TestASixMinuteCloneCostsFewPollsAndIsNoticedSoon(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Latency.FullClone, s.Latency.Jitter = 6*time.Minute, 0
	}), func(w *world) {
		var percents []int
		controls := engine.Controls{Events: func(e event.Event) {
			if e.Kind == event.Progress {
				percents = append(percents, e.Percent)
			}
		}}
		w.succeed(w.engine().Do(w.Context(), up(w.stack("name: web, clone: full")), controls))
		polls := slices.DeleteFunc(w.sim.Requests(), func(r pvesim.Request) bool {
			return !containsAll(r.Path, "/tasks/", "qmclone")
		})
		lag := w.effects(pvesim.VMChanged)[0].Time.Sub(w.effects(pvesim.VMCreated)[0].Time)
		if len(polls) >= 100 || lag > 5*time.Second || len(percents) < 10 || !slices.IsSorted(percents) {
			w.Errorf("%d polls, noticed after %s, progress %v", len(polls), lag, percents)
		}
	})
}

func TestAStopLetsRunningTasksEndAndStartsNothingNew(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		stop := make(chan struct{})
		w.before(http.MethodPost, "/clone", func() { close(stop) })
		result := w.engine().Do(w.Context(), up(w.stack("name: web, count: 3")), engine.Controls{Stop: stop})
		w.wantSays(result, "interrupted at the clone stage", "before anything was done")
		w.equal("skipped VMs", len(slices.DeleteFunc(result.VMs, func(vm report.VM) bool {
			return vm.Result != report.Skipped
		})), 2)
		w.equal("finished clones and config writes",
			[]int{len(w.effects(pvesim.VMCreated)), w.count(http.MethodPut, "/config")}, []int{1, 0})
		w.up("name: web, count: 3")
	})
}

func TestALimitCapsTheVMsAtWork(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.succeed(engine.New(w.client(), 1).Do(w.Context(), up(w.stack("name: web, count: 3")), engine.Controls{}))
		reserved, started := w.effects(pvesim.VMReserved), w.effects(pvesim.VMStarted)
		if reserved[1].Time.Before(started[0].Time) || reserved[2].Time.Before(started[1].Time) {
			w.Error("a clone began before the last VM had started")
		}
	})
}

func TestDownStopsAnHAManagedVMForReal(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		w.must(w.sim.SetHA(w.vm("web").ID, true))
		w.wantResults(w.down(), report.Removed)
		w.wantResults(w.do(w.Context(), down(w.stack("name: web"))), report.Unchanged)
	})
}

func TestDisksThatProxmoxSilentlyLeavesAreFreed(t *testing.T) {
	for _, version := range []pvesim.Version{pvesim.V8, pvesim.V9} {
		simulate(t, with(func(s *pvesim.Scenario) { s.Version = version }), func(w *world) {
			hold := func() {
				_, err := w.sim.HoldLock(pvesim.Lock{Storage: "ceph", For: time.Minute})
				w.must(err)
			}
			w.before(http.MethodPut, "/config", hold)
			w.up("name: web")
			w.equal("disks besides the templates' four", len(w.sim.State().Disks)-4, 1)
			w.before(http.MethodDelete, fmt.Sprint(webID()), hold)
			w.down()
		})
	}
}

func TestALostQuorumStopsTheRunBeforeItWrites(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) { s.Nodes[1].Down, s.Nodes[2].Down = true, true }), func(w *world) {
		w.wantSays(w.untouched(func() report.Report { return w.tryUp("name: web") }), "no_quorum")
	})
}

func TestACopyToAnotherNodeThatKeepsFailingIsGivenUpAndNeverAttached(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Faults = []pvesim.Fault{
			{Kind: pvesim.FailTask, Path: "/pve2/.*/upload", Message: "import failed: scp: No such file or directory"},
		}
	}), func(w *world) {
		result := w.tryUp("name: web, count: 2, nodes: [pve1, pve2], seed_storage: local")
		w.wantResults(result, report.Created, report.Failed)
		w.wantSays(result, "import failed")
		w.equal("starts", len(w.effects(pvesim.VMStarted)), 1)
		w.equal("the seed is attached", strings.Contains(w.vm("web-2").Config["scsi1"], "seedd_"), false)
	})
}

func TestARefusedUploadIsReportedInTheServersWordsAndNothingIsCleanedUpBlindly(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Faults = []pvesim.Fault{
			{Kind: pvesim.Refuse, Path: "/upload", Status: http.StatusNotImplemented, Message: "for data too large"},
		}
	}), func(w *world) {
		w.wantSays(w.tryUp("name: web"), "501 for data too large")
		w.equal("deletes", w.count(http.MethodDelete, ""), 0)
		w.down()
	})
}

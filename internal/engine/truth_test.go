package engine_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"seedd/internal/engine"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/internal/report/event"
)

func (w *world) plan(entries ...string) report.Report {
	return w.do(w.Context(), up(w.stack(entries...), dryRun))
}

func (w *world) wantStanding(entry string, state report.State, action report.Action) {
	w.Helper()
	planned := w.plan(entry)
	w.equal("its state, and the plan's action", []any{w.list("shop").VMs[0].State, planned.VMs[0].Action},
		[]any{state, action})
	w.equal("the plan finds all well", planned.OK() && !planned.HasChanges(), state == report.Ready)
}

func TestAFailedWaitIsRememberedUntilOnePasses(t *testing.T) {
	simulate(t, guests(pvesim.Guest{Boot: 5 * time.Minute}), func(w *world) {
		const entry = "name: web, wait: agent"
		stop := make(chan struct{})
		time.AfterFunc(time.Minute, func() { close(stop) })
		w.wantSays(w.engine().Do(w.Context(), up(w.stack(entry)), engine.Controls{Stop: stop}), "interrupted")
		w.wantStanding(entry, report.Unconfirmed, report.Wait)

		ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
		defer cancel()
		w.wantSays(w.do(ctx, up(w.stack(entry))), "timed out")
		w.wantStanding(entry, report.Broken, report.Wait)

		w.must(w.sim.SetRunning(webID(), false))
		w.wantSays(w.untouched(func() report.Report { return w.tryUp(entry) }), "wait_failed", "--start")
		w.equal("the reason afterwards", w.succeed(w.do(w.Context(), up(w.stack(entry), starting))).VMs[0].Reason, "")
		w.wantStanding(entry, report.Ready, report.Keep)
		w.untouched(func() report.Report { return w.up(entry) })
	})
}

func TestAFailedCloudInitIsRememberedUntilItIsNoLongerAskedFor(t *testing.T) {
	simulate(t, guests(pvesim.Guest{CloudInit: pvesim.CloudInit{Errors: []string{"runcmd failed"}}}), func(w *world) {
		w.wantSays(w.tryUp("name: web, wait: cloud-init"), "cloud_init_failed")
		w.wantStanding("name: web, wait: cloud-init", report.Broken, report.Wait)
		w.wantResults(w.up("name: web"), report.Updated)
		w.wantStanding("name: web", report.Ready, report.Keep)
	})
}

func TestAReseededVMAsksForARebootUntilItHasHadOne(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const entry = "name: web, user: new, on_change: reseed"
		asks := func() []bool {
			return []bool{
				w.list("").VMs[0].RebootNeeded, w.plan(entry).VMs[0].RebootNeeded, w.up(entry).VMs[0].RebootNeeded,
			}
		}
		w.up("name: web")
		w.up(entry)
		w.equal("ls, plan and up", asks(), []bool{true, true, true})
		w.must(w.sim.SetRunning(webID(), false))
		w.must(w.sim.SetRunning(webID(), true))
		w.equal("after a restart", asks(), []bool{false, false, false})
	})
}

func TestDownNamesTheStackThatHasTheVM(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, count: 2")
		req := down(w.stackNamed("web-2", "name: web-2"))
		w.equal("the reason", w.do(w.Context(), req).VMs[0].Reason,
			"it is not in stack web-2, but stack shop has a VM of that name")
		req.Confined = true
		w.equal("for a client of one stack", w.do(w.Context(), req).VMs[0].Reason, "it is already gone")
	})
}

func TestGCReportsWhatItKeptBesideWhatItDeleted(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web", "name: old", "name: rewritten")
		again := w.image(w.stack("name: rewritten").VMs[0])
		w.must(w.sim.RemoveVM(w.vm("old").ID))
		w.must(w.sim.RemoveVM(w.vm("rewritten").ID))
		w.must(w.sim.Grant(pvesim.Default().Tokens[0].ID, pvesim.Grant{
			Path: hiding(webID()).Path, Privileges: []string{"NoAccess"},
		}))
		w.pass(time.Hour)
		result := w.engine().Do(w.Context(), gc("", unasked), engine.Controls{Ask: func(report.Report) bool {
			return w.sim.PutFile(pvesim.File{Storage: "cephfs", Name: again.Name, Data: string(again.Bytes)}) == nil
		}})
		results := map[string]report.Result{}
		for _, file := range result.Files {
			results[file.Name] = file.Result
		}
		w.equal("the rows", results,
			map[string]report.Result{"old": report.Removed, "web": report.Skipped, "rewritten": report.Skipped})
		w.equal("seeds", len(w.seeds()), 2)
	})
}

func TestASeedOnASharedDirectoryCountsOnce(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		seedsOnEachNode(s)
		s.Storages = append(s.Storages, pvesim.Storage{
			Name: "seeds", Type: "dir", Content: []string{"iso"}, Shared: true,
		})
	}), func(w *world) {
		w.up("name: web, count: 4")
		w.equal("rows and deletes", []int{len(w.down().Files), w.count(http.MethodDelete, ".iso")}, []int{4, 4})
	})
}

// withoutAudit leaves the token every privilege but those on the nodes and the datacenter.
func withoutAudit(s *pvesim.Scenario) {
	s.Tokens[0].Grants = nil
	for _, path := range []string{"/vms", "/storage", "/sdn"} {
		s.Tokens[0].Grants = append(s.Tokens[0].Grants, pvesim.Grant{
			Path: path, Privileges: []string{pvesim.Administrator},
		})
	}
}

func TestNothingIsStoppedOrErasedWithoutQuorum(t *testing.T) {
	simulate(t, with(withoutAudit), func(w *world) {
		w.up("name: web, template: 9001")
		w.must(w.sim.Split("pve1"))
		w.wantSays(w.untouched(w.tryDown), "no_quorum")

		w.must(w.sim.Split())
		w.wantSays(w.untouched(func() report.Report {
			splits := engine.Controls{Planned: func(report.Report) error { return w.sim.Split("pve1") }}
			return w.engine().Do(w.Context(), downAll(), splits)
		}), "no_quorum")
	})
}

func TestAVMThatADestroyGaveUpOnIsNotCalledReady(t *testing.T) {
	for name, change := range map[string]func(*pvesim.Scenario){"any token": withoutAudit, "a bare one": withoutDisks} {
		t.Run(name, func(t *testing.T) {
			simulate(t, with(change), func(w *world) {
				const entry = "name: web, template: 9001"
				w.up(entry)
				w.before(http.MethodDelete, "", func() { w.must(w.sim.Split("pve1")) })
				w.wantResults(w.tryDown(), report.Failed)
				w.must(w.sim.Split())
				w.equal("its disks", w.disksOf(webID()), 0)
				w.wantStanding(entry, report.Broken, report.CannotPlan)
				w.wantResults(w.up(entry+", on_change: replace"), report.Created)
				w.wantStanding(entry, report.Ready, report.Keep)
			})
		})
	}
}

// withoutDisks leaves the token what a plain VM needs, which is not enough to ask for a disk.
func withoutDisks(s *pvesim.Scenario) {
	s.Tokens[0].Grants = []pvesim.Grant{{Path: "/", Privileges: []string{
		"VM.Audit", "VM.Allocate", "VM.Clone", "VM.PowerMgmt", "VM.Config.Options", "VM.Config.CDROM",
		"VM.Config.Cloudinit", "Datastore.Audit", "Datastore.AllocateSpace", "Datastore.AllocateTemplate", "SDN.Use",
	}}}
}

func TestATokenThatMayNotAskForDisksIsNotWarnedOfOneThatIsGone(t *testing.T) {
	simulate(t, with(withoutDisks), func(w *world) {
		w.must(w.sim.AddFault(pvesim.Fault{Kind: pvesim.LoseReply, Method: http.MethodPut, Nth: 1}))
		w.equal("warnings", w.up("name: web").VMs[0].Warnings, []string(nil))
	})
}

func TestTheFirstSignalSeesAnUploadToItsEnd(t *testing.T) {
	for _, command := range []engine.Command{engine.Up, engine.Push} {
		simulate(t, with(func(s *pvesim.Scenario) { s.Latency = pvesim.Slow() }), func(w *world) {
			// The VM exists, so that no clone keeps the run going.
			w.up("name: web")
			stop := make(chan struct{})
			w.before(http.MethodPost, "/upload", func() { close(stop) })
			reseeded := w.stack("name: web, user: ops, on_change: reseed")
			req := engine.Request{Command: command, Scope: engine.Named(reseeded)}
			w.wantSays(w.engine().Do(w.Context(), req, engine.Controls{Stop: stop}), "interrupted")
			w.equal("files written by the end", len(w.effects(pvesim.FileWritten)), 2)
			w.untouched(func() report.Report { return report.Report{} })
		})
	}
}

func TestALimitCapsTheFilesThatArePushedAtOnce(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.succeed(engine.New(w.client(), 1).Do(w.Context(), push(w.stack("name: web, count: 3"), ""),
			engine.Controls{}))
		var files []string
		for _, effect := range w.sim.Journal() {
			files = append(files, effect.Volume)
		}
		w.equal("turns", len(slices.Compact(files)), 3)
	})
}

func TestASilentClusterIsNamedSoonAndGivenUp(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.wrap = func(http.RoundTripper) http.RoundTripper {
			return roundTripFunc(func(req *http.Request) (*http.Response, error) {
				<-req.Context().Done()
				return nil, req.Context().Err()
			})
		}
		began, first := time.Now(), event.Event{}
		var once sync.Once
		result := w.engine().Do(w.Context(), up(w.stack("name: web")), engine.Controls{Events: func(e event.Event) {
			once.Do(func() { first = e })
		}})
		w.wantSays(result, "cluster_unreachable")
		w.equal("what is awaited", first.Detail, "an answer from the cluster")
		if first.Time.Sub(began) > 10*time.Second || time.Since(began) > time.Minute {
			w.Errorf("it spoke after %s and gave up after %s", first.Time.Sub(began), time.Since(began))
		}
	})
}

func TestAPanicAtAnyRequestFailsTheRunAndSparesTheProcess(t *testing.T) {
	t.Parallel()
	for _, at := range []string{"/version", "/qemu", "/clone", "/upload", "/config", "/start", "/shutdown", ".iso"} {
		simulate(t, pvesim.Default(), func(w *world) {
			w.up("name: old")
			w.before("", at, func() { panic("a bug") })
			process, req := w.engine(), up(w.stack("name: web, count: 2"), pruning)
			result := process.Do(w.Context(), req, engine.Controls{})
			if !strings.Contains(describe(result), "a bug") {
				w.Errorf("%s: the report hides the panic: %s", at, describe(result))
			}
			// The same process goes on, so no gate may have been left taken.
			w.succeed(process.Do(w.Context(), req, engine.Controls{}))
			w.wantVMs(w.stack("name: web, count: 2"))
		})
	}
}

func TestAHalfMadeVMThatHasBootedNeedsARebootForAnotherSeed(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, user: ann")
		unfinished := strings.Replace(w.vm("web").Config["description"], "state=ready", "state=new", 1)
		w.must(w.sim.Configure(webID(), map[string]string{"description": unfinished}))
		w.equal("a reboot is needed", w.up("name: web, user: bob").VMs[0].RebootNeeded, true)
		w.equal("and ls knows", w.list("").VMs[0].RebootNeeded, true)
	})
}

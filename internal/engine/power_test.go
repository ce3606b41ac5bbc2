package engine_test

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func only(names ...string) option { return func(r *engine.Request) { r.Only = names } }

func rebuilding(names ...string) option { return func(r *engine.Request) { r.Rebuild = names } }

// power switches the entries' VMs, or without any the whole stack.
func (w *world) power(command engine.Command, entries []string, options ...option) report.Report {
	scope := engine.WholeStack("shop")
	if entries != nil {
		scope = engine.Named(w.read(manifest.Order, entries...))
	}
	ctx, cancel := context.WithTimeout(w.Context(), time.Hour)
	defer cancel()
	return w.do(ctx, request(command, scope, append(options, unasked)))
}

func (w *world) running() (names []string) {
	for name, vm := range w.members() {
		if vm.Running {
			names = append(names, name)
		}
	}
	return slices.Sorted(slices.Values(names))
}

func TestStopGoesAgainstTheOrderOfAfterAndStartWithIt(t *testing.T) {
	simulate(t, guests(pvesim.Guest{Boot: time.Minute}), func(w *world) {
		entries := []string{"name: web, after: [db]", "name: db, wait: agent", "name: spare, start: false"}
		w.up(entries...)
		w.pass(2 * time.Minute)
		w.wantResults(w.power(engine.Stop, entries), report.Stopped, report.Stopped, report.Unchanged)
		w.equal("the order of stops", w.names(pvesim.VMStopped), []string{"web", "db"})
		w.equal("forced stops", w.count(http.MethodPost, "/stop"), 0)

		w.wantResults(w.power(engine.Start, entries), report.Started, report.Started, report.Unchanged)
		starts := w.effects(pvesim.VMStarted)[2:]
		if starts[1].Name != "web" || starts[1].Time.Sub(starts[0].Time) < time.Minute {
			w.Errorf("web did not wait for db: %+v", starts)
		}
		w.untouched(func() report.Report { return w.succeed(w.power(engine.Start, entries)) })
		w.wantResults(w.power(engine.Start, entries, only("spare")), report.Started)
		w.equal("running", w.running(), []string{"db", "spare", "web"})
	})
}

func TestARestartRollsAndTellsACleanShutdownFromAForcedOne(t *testing.T) {
	t.Parallel()
	for name, entries := range map[string][]string{"manifest": {"name: web, count: 3, wait: agent"}, "stack": nil} {
		t.Run(name, func(t *testing.T) {
			deaf := pvesim.Guest{Name: "web-2", Boot: time.Minute, IgnoresShutdown: true}
			simulate(t, guests(deaf, pvesim.Guest{Boot: time.Minute}), func(w *world) {
				w.up("name: web, count: 3, wait: agent")
				w.up("name: web, count: 3, cores: 2, user: new, on_change: reseed")
				w.must(w.sim.SetRunning(w.vm("web-3").ID, false))
				from := len(w.sim.Journal())
				result := w.power(engine.Restart, entries)
				w.wantResults(result, report.Restarted, report.Restarted, report.Restarted)
				first, second := result.VMs[0], result.VMs[1]
				w.equal("how they went down", []any{first.Forced, first.Changes, second.Forced, second.Changes},
					[]any{false, []string{"shut down cleanly"}, true, []string(nil)})
				w.equal("the most VMs down together", w.mostDown(from, time.Minute, "web-3"), 1)
				w.equal("running", w.running(), []string{"web-1", "web-2", "web-3"})
				w.equal("its cores, and whether it needs a reboot",
					[]any{w.vm("web-1").Config["cores"], w.list("").VMs[0].RebootNeeded}, []any{"2", false})
			})
		})
	}
}

func TestARestartStopsAtAMemberThatDoesNotRunAgain(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, count: 2")
		w.must(w.sim.AddFault(pvesim.Fault{Kind: pvesim.FailTask, Path: "/start", Message: "QEMU exited with code 1"}))
		w.wantResults(w.power(engine.Restart, nil), report.Failed, report.Skipped)
		w.wantSays(w.untouched(func() report.Report { return w.power(engine.Restart, nil, only("web-2")) }),
			"web-1 is down")
		w.equal("running", w.running(), []string{"web-2"})
	})
}

func TestPowerRefusesWhatIsMissingOrUnfinished(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.wantSays(w.power(engine.Stop, nil), "invalid_input", "stack shop has no VMs")
		w.tryUp("name: half, config: {ostype: nonsense}", "name: ejected, start: false", "name: bare, start: false")
		w.must(w.sim.Configure(w.vm("ejected").ID, map[string]string{"scsi1": "none,media=cdrom"}))
		w.must(w.sim.RemoveFile("", w.vm("bare").Media[0].Volume))
		result := w.untouched(func() report.Report {
			return w.power(engine.Start, []string{"name: half", "name: ejected", "name: bare", "name: never"})
		})
		w.wantResults(result, report.Failed, report.Failed, report.Failed, report.Failed)
		w.wantSays(result, "it is not finished", "its seed is not attached", "places it again", "it does not exist")
	})
}

func TestAKilledOrPausedRestartHarmsNothing(t *testing.T) {
	const fleet = "name: web, count: 2"
	restart := request(engine.Restart, engine.WholeStack("shop"), []option{unasked})
	sweep(t, pvesim.Default(), 4, func(w *world, nth int64, after bool) bool {
		w.up(fleet)
		if after {
			var anew int
			_, reached := w.paused(nth, restart, func() {
				w.sim.Wait()
				w.down()
				w.up(fleet)
				anew = len(w.sim.Journal())
			})
			w.equal("effects after the pause", reached && len(w.sim.Journal()) != anew, false)
		}
		reached := w.kill(nth, after, func(ctx context.Context) report.Report { return w.do(ctx, restart) })
		w.succeed(w.do(w.Context(), restart))
		w.sim.Wait()
		w.wantVMs(w.stack(fleet))
		return reached
	})
}

func TestVMNarrowsEveryCommandToWhatItNames(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: db", "name: web, count: 2", "name: old, count: 2")
		changed := w.stack("name: db, cores: 2", "name: web, count: 3, cores: 2", "name: broken, template: nowhere")
		w.wantResults(w.do(w.Context(), up(changed, only("web"), pruning)), report.Updated, report.Updated,
			report.Created)
		w.equal("db's pending changes, and the VMs", []int{len(w.vm("db").Pending), len(w.members())}, []int{0, 6})
		w.wantResults(w.do(w.Context(), up(changed, only("old-2"), pruning)), report.Removed)
		w.wantResults(w.power(engine.Stop, nil, only("web-1", "db")), report.Stopped, report.Stopped)
		w.equal("running", w.running(), []string{"old-1", "web-2", "web-3"})
		w.wantResults(w.do(w.Context(), down(changed, only("db"))), report.Removed)
		w.wantResults(w.do(w.Context(), downAll(only("web"))), report.Removed, report.Removed, report.Removed)
		w.wantVMs(w.stack("name: old, count: 1"))

		for _, req := range []engine.Request{
			up(changed, only("wep")), up(changed, rebuilding("wep")), down(changed, only("wep")),
			downAll(only("old", "wep")), request(engine.Stop, engine.WholeStack("shop"),
				[]option{unasked, only("wep")}),
		} {
			result := w.untouched(func() report.Report { return w.do(w.Context(), req) })
			w.wantSays(result, "invalid_input", "matches no VM")
		}
	})
}

func TestAVMCalledLikeAGroupIsNotThatGroup(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web", "name: web-1")
		w.wantResults(w.do(w.Context(), downAll(only("web"))), report.Removed)
		w.wantVMs(w.stack("name: web-1"))
	})
}

func TestReplaceRebuildsWhatItNamesWithConsent(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		stack := w.stack("name: db", "name: web, count: 2")
		w.up("name: db", "name: web, count: 2")
		refused := func(req engine.Request, says string) {
			w.wantSays(w.untouched(func() report.Report { return w.do(w.Context(), req) }), says)
		}
		refused(up(stack, rebuilding("web-2"), unasked), "not_confirmed")
		refused(up(stack, rebuilding("web"), only("web-1")), "which --vm leaves out")
		w.wantResults(w.do(w.Context(), up(stack, rebuilding("web-2"))), report.Unchanged, report.Unchanged,
			report.Created)
		w.equal("destroyed", w.names(pvesim.VMDestroyed), []string{"web-2"})
		w.wantVMs(stack)

		w.must(w.sim.SetRunning(w.vm("web-1").ID, false))
		refused(up(stack, rebuilding("web-2"), only("web-2")), "web-1 is down")
	})
}

func TestARollWaitsForTheServiceAndNotJustTheGuest(t *testing.T) {
	t.Parallel()
	const entry = "name: web, count: 2, wait_command: [systemctl, is-active, nginx]"
	for _, version := range []pvesim.Version{pvesim.V7, pvesim.V9} {
		scenario := guests(pvesim.Guest{Programs: map[string]time.Duration{"systemctl": 5 * time.Minute}})
		scenario.Version = version
		simulate(t, scenario, func(w *world) {
			w.up(entry)
			from := len(w.sim.Journal())
			w.up(entry + ", user: new, on_change: replace")
			w.equal("the most VMs down together", w.mostDown(from, 5*time.Minute), 1)

			for command, says := range map[string]string{
				"systemctl": "keeps exiting with 1", "nosuch": "not installed",
			} {
				ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
				w.wantSays(w.do(ctx, up(w.stack("name: "+command+", wait_command: "+command))), "timeout", says)
				cancel()
			}
			spaced := w.plan(`name: other, wait_command: [sh, -c, "test -e /run/ok"]`)
			w.equal("an argument with spaces is refused", spaced.Refused(), version == pvesim.V7)
		})
	}
}

func TestASeedMovesWithoutTheGuestNoticing(t *testing.T) {
	const local, shared = "name: web, count: 2, seed_storage: local", "name: web, count: 2, seed_storage: cephfs"
	sweep(t, pvesim.Default(), 2, func(w *world, nth int64, after bool) bool {
		w.up(local)
		w.pass(time.Minute)
		reached := w.kill(nth, after, func(ctx context.Context) report.Report { return w.do(ctx, up(w.stack(shared))) })
		w.sim.Wait()
		result := w.up(shared)
		w.equal("the seeds", w.seeds(), []string{w.vm("web-1").Media[0].Volume, w.vm("web-2").Media[0].Volume})
		w.equal("starts, and a reboot", []any{len(w.effects(pvesim.VMStarted)), result.VMs[0].RebootNeeded},
			[]any{2, false})
		w.wantResults(w.untouched(func() report.Report { return w.up(shared) }), report.Unchanged, report.Unchanged)
		return reached
	})
}

func TestANameStandsOnlyForTheGroupThatTheManifestMade(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: db", "name: db-2", "name: web, count: 2", "name: old, count: 1")
		w.asReleased("old-1")
		w.wantResults(w.do(w.Context(), downAll(only("db"))), report.Removed)
		for _, name := range []string{"db", "old"} {
			refused := w.untouched(func() report.Report { return w.do(w.Context(), downAll(only(name))) })
			w.wantSays(refused, "matches no VM and no group")
		}
		w.wantResults(w.do(w.Context(), downAll(only("web"))), report.Removed, report.Removed)
	})
}

func TestAMemberOnAnOfflineNodeHoldsBackANarrowedRoll(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const entry = "name: web, count: 2, nodes: [pve2, pve3]"
		w.up(entry)
		w.must(w.sim.SetNodeDown(w.vm("web-2").Node, true))
		w.wantSays(w.power(engine.Restart, []string{entry}, only("web-1")), "web-2 is down")
		w.wantSays(w.do(w.Context(), up(w.stack(entry), only("web-1"), rebuilding("web-1"))), "web-2 is down")
		w.equal("VMs that were stopped", len(w.effects(pvesim.VMStopped)), 0)
	})
}

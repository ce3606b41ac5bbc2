package engine_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"seedd/internal/engine"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

// freezer stops a process as SIGSTOP would: what it has sent arrives, but it hears nothing more until it is resumed.
type freezer struct {
	countdown       atomic.Int64 // of replies; the one that brings it to zero is the first to be held
	frozen, resumed chan struct{}
}

func newFreezer() *freezer {
	return &freezer{frozen: make(chan struct{}), resumed: make(chan struct{})}
}

func (f *freezer) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if f.countdown.Add(-1) == 0 {
			close(f.frozen)
		}
		select {
		case <-f.frozen:
			<-f.resumed
		default:
		}
		return resp, err
	})
}

// paused runs a request as a process that is stopped at the nth reply after its plan, for as long as meanwhile takes
// and a minute more. It reports whether the process got that far.
func (w *world) paused(nth int64, req engine.Request, meanwhile func()) (result report.Report, reached bool) {
	f, ended := newFreezer(), make(chan struct{})
	w.wrap = f.wrap
	process := w.engine()
	w.wrap = nil
	go func() {
		defer close(ended)
		result = process.Do(w.Context(), req, engine.Controls{Planned: func(report.Report) error {
			f.countdown.Store(nth)
			return nil
		}})
	}()
	select {
	case <-ended:
		return result, false
	case <-f.frozen:
	}
	func() {
		defer close(f.resumed)
		meanwhile()
		w.pass(time.Minute)
	}()
	<-ended
	return result, true
}

// The soak tries every reply.
func TestAPausedRunLeavesAloneWhatWasMadeMeanwhile(t *testing.T) { pauseSweep(t, 4) }

// pauseSweep stops each command that destroys at every step-th reply, while its stack is removed and made anew.
func pauseSweep(t *testing.T, step int64) {
	t.Parallel()
	const fleet = "name: web, count: 3, ttl: 1h, on_change: replace"
	for name, command := range map[string]func(*world) engine.Request{
		"down --stack":  func(*world) engine.Request { return downAll() },
		"down MANIFEST": func(w *world) engine.Request { return down(w.stack(fleet)) },
		"prune":         func(w *world) engine.Request { return up(w.stack("name: web, count: 0"), pruning) },
		"replace":       func(w *world) engine.Request { return up(w.stack(fleet + ", user: new")) },
		"reseed": func(w *world) engine.Request {
			return up(w.stack("name: web, count: 3, user: new, on_change: reseed"))
		},
		"expiry": func(w *world) engine.Request {
			w.pass(2 * time.Hour)
			return gc("")
		},
		"gc of seeds": func(w *world) engine.Request {
			for _, vm := range w.members() {
				w.must(w.sim.RemoveVM(vm.ID))
			}
			return gc("")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			points := 0
			for nth, reached := int64(1), true; reached && !t.Failed(); nth += step {
				simulate(t, pvesim.Default(), func(w *world) {
					w.up(fleet)
					var anew map[string]pvesim.VMState
					_, reached = w.paused(nth, command(w), func() {
						w.sim.Wait()
						w.down()
						w.up(fleet)
						anew = w.members()
					})
					if w.sim.Wait(); reached {
						points++
						w.equal("the new VMs", w.members(), anew)
						w.equal("the seeds of the first VMs", w.seedsOf(fleet), 3)
					}
					if w.Failed() {
						w.Logf("it was paused at reply %d", nth)
					}
				})
			}
			if points < 3 {
				t.Errorf("it was paused at only %d points", points)
			}
		})
	}
}

// seedsOf counts the stored seeds that the entry's VMs need.
func (w *world) seedsOf(entry string) (count int) {
	for _, spec := range w.stack(entry).VMs {
		count += strings.Count(strings.Join(w.seeds(), " "), w.image(spec).Name)
	}
	return count
}

func TestAVMOfTheFirstReleaseIsToldFromItsSuccessorToo(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		upAsReleased := func() {
			w.up("name: web")
			line, _, _ := strings.Cut(w.vm("web").Config["description"], " instance=")
			w.must(w.sim.Configure(webID(), map[string]string{"description": line + " -->"}))
		}
		upAsReleased()
		result, _ := w.paused(1, downAll(), func() {
			w.down()
			upAsReleased()
		})
		w.wantResults(result, report.Unchanged)
		w.wantSays(result, "a later VM has its name and id")
		w.wantVMs(w.stack("name: web"))
	})
}

func TestConsentIsForTheVMThatWasShownWithAllThatItHolds(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const entry = `name: db, config: {scsi5: "ceph:2"}`
		w.up(entry)
		db := w.vm("db")
		w.must(w.sim.TakeSnapshot(db.ID, "before-upgrade"))
		var shown report.VM
		w.engine().Do(w.Context(), downAll(unasked), engine.Controls{Ask: func(doomed report.Report) bool {
			shown = doomed.VMs[0]
			w.down()
			w.up(entry)
			return true
		}})
		w.wantVMs(w.stack(entry))
		volume := func(slot string) string { return "disk " + strings.Split(db.Config[slot], ",")[0] }
		w.equal("what was to be lost", shown.Loses,
			[]string{volume("scsi0") + " (4G)", volume("scsi5") + " (2G)", "snapshot before-upgrade"})

		stale := downAll(func(r *engine.Request) {
			r.Consent.Limited, r.Consent.Only = true, []string{engine.ConsentName(shown)}
		})
		w.wantSays(w.untouched(func() report.Report { return w.do(w.Context(), stale) }), "not_confirmed")
	})
}

func TestASlowClusterIsLookedAtAgainUntilALookIsFreshEnough(t *testing.T) {
	for delay, removed := range map[time.Duration]bool{3 * time.Second: true, 10 * time.Second: false} {
		simulate(t, pvesim.Default(), func(w *world) {
			w.up("name: web")
			w.wrap = func(next http.RoundTripper) http.RoundTripper {
				return roundTripFunc(func(req *http.Request) (*http.Response, error) {
					defer w.pass(delay)
					return next.RoundTrip(req)
				})
			}
			ctx, cancel := context.WithTimeout(w.Context(), 24*time.Hour)
			defer cancel()
			if result := w.do(ctx, downAll()); !removed {
				w.wantSays(result, "too long to be sure")
			}
			w.equal("stops", len(w.effects(pvesim.VMStopped)) == 1, removed)
			w.equal("it is gone", len(w.members()) == 0, removed)
		})
	}
}

func TestADryRunOfDownDeletesNoSeed(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		w.must(w.sim.RemoveVM(webID()))
		w.untouched(func() report.Report { return w.succeed(w.do(w.Context(), downAll(dryRun))) })
	})
}

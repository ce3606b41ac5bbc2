package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"seedd/internal/pvesim"
	"seedd/internal/report"
)

// kill runs a command as a process that dies at its nth request, before or after that takes effect.
// Nothing that it sends later arrives. It reports whether the command got that far.
func (w *world) kill(nth int64, after bool, command func(context.Context) report.Report) bool {
	ctx, die := context.WithCancel(w.Context())
	defer die()
	var sent atomic.Int64
	w.wrap = func(next http.RoundTripper) http.RoundTripper {
		return roundTripFunc(func(req *http.Request) (*http.Response, error) {
			switch n := sent.Add(1); {
			case n < nth:
				return next.RoundTrip(req)
			case n == nth:
				defer die()
				if after {
					if resp, err := next.RoundTrip(req); err == nil {
						resp.Body.Close()
					}
				}
			default:
				<-ctx.Done()
			}
			return nil, context.Canceled
		})
	}
	command(ctx)
	w.wrap = nil
	return sent.Load() >= nth
}

// sweep tries every step-th point of death, each in a new cluster.
func sweep(t *testing.T, scenario pvesim.Scenario, step int64, try func(w *world, nth int64, after bool) bool) {
	t.Parallel()
	nth := int64(1)
	for reached := true; reached && !t.Failed(); nth += step {
		for _, after := range []bool{false, true} {
			simulate(t, scenario, func(w *world) {
				defer func() {
					if w.Failed() {
						w.Logf("it was killed at request %d (after its effect: %t)", nth, after)
					}
				}()
				reached = try(w, nth, after)
			})
		}
	}
	if nth < 30 && !t.Failed() {
		t.Errorf("the command made only %d requests", nth)
	}
	t.Logf("killed before and after one in %d of about %d requests", step, nth-2*step)
}

// crashSweep kills up and down midway, and demands that the next command mends it at once, while tasks still run.
func crashSweep(t *testing.T, scenario pvesim.Scenario, step int64, entries ...string) {
	up := func(w *world) func(context.Context) report.Report {
		return func(ctx context.Context) report.Report { return w.do(ctx, up(w.stack(entries...))) }
	}
	down := func(w *world) func(context.Context) report.Report {
		return func(ctx context.Context) report.Report { return w.do(ctx, downAll()) }
	}
	for _, next := range []string{"up", "down"} {
		mend := func(w *world) {
			if next == "down" {
				w.down()
				return
			}
			w.up(entries...)
			w.sim.Wait()
			w.wantVMs(w.stack(entries...))
		}
		t.Run(fmt.Sprint("up, then ", next), func(t *testing.T) {
			sweep(t, scenario, step, func(w *world, nth int64, after bool) bool {
				defer mend(w)
				return w.kill(nth, after, up(w))
			})
		})
	}
	t.Run("down, then down", func(t *testing.T) {
		sweep(t, scenario, step, func(w *world, nth int64, after bool) bool {
			w.up(entries...)
			defer w.down()
			return w.kill(nth, after, down(w))
		})
	})
}

// The soak tries every request.
func TestAKilledRunIsMendedByTheNext(t *testing.T) {
	t.Parallel()
	crashSweep(t, pvesim.Default(), 5, "name: db, disk: 8G", "name: web, count: 2")
}

func TestDownAwaitsAKilledRunsUploadThatHasNoTaskYet(t *testing.T) {
	simulate(t, with(seedsOnEachNode), func(w *world) {
		ctx, die := context.WithCancel(w.Context())
		defer die()
		w.wrap = func(next http.RoundTripper) http.RoundTripper {
			return roundTripFunc(func(req *http.Request) (*http.Response, error) {
				if strings.HasSuffix(req.URL.Path, "/upload") {
					w.pass(10 * time.Second) // for the clone
					time.AfterFunc(100*time.Millisecond, die)
				}
				return next.RoundTrip(req)
			})
		}
		w.do(ctx, up(w.stack("name: web, nodes: pve2")))
		w.wrap = nil
		w.equal("the seeds when it died", w.seeds(), []string(nil))
		w.down()
		w.equal("the seeds that came later", len(w.effects(pvesim.FileWritten)), 1)
	})
}

package engine_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"seedd/internal/pvesim"
)

// requestsOf counts the requests that do causes.
func (w *world) requestsOf(do func()) int {
	before := len(w.sim.Requests())
	do()
	return len(w.sim.Requests()) - before
}

// timeOf returns the virtual time that do takes.
func timeOf(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

func TestDownTakesFewRequests(t *testing.T) {
	simulate(t, with(seedsOnEachNode), func(w *world) {
		const fleet = "name: web, count: 50, template: debian-12-local"
		w.up(fleet)
		if requests := w.requestsOf(func() { w.succeed(w.do(w.Context(), down(w.stack(fleet)))) }); requests > 500 {
			w.Errorf("%d requests for 50 VMs", requests)
		}
		w.wantNothing()
	})
}

func TestGCReadsNobodyElsesVMWhileEverySeedIsInOneOfOurs(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.VMs = append(s.VMs, pvesim.VM{ID: 5000, Count: 200, Name: "other"})
	}), func(w *world) {
		w.up("name: web, count: 3")
		w.pass(48 * time.Hour)
		if requests := w.requestsOf(func() { w.gc("") }); requests > 50 {
			w.Errorf("%d requests", requests)
		}
		w.equal("seeds", len(w.seeds()), 3)
	})
}

func TestOneLatePollDoesNotSlowTheClonesAfterIt(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		var once sync.Once
		w.wrap = func(next http.RoundTripper) http.RoundTripper {
			return roundTripFunc(func(req *http.Request) (*http.Response, error) {
				if late := false; strings.Contains(req.URL.Path, ":qmclone:") {
					if once.Do(func() { late = true }); late {
						<-time.After(5 * time.Second)
					}
				}
				return next.RoundTrip(req)
			})
		}
		if took := timeOf(func() { w.up("name: web, count: 20") }); took > 15*time.Second {
			w.Errorf("20 VMs took %s of simulated time", took)
		}
	})
}

func TestLongClonesThatHoldTheLockBrieflyRunSideBySide(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Latency.LinkedClone, s.Latency.CloneLock = 3500*time.Millisecond, 300*time.Millisecond
	}), func(w *world) {
		// One after another they would take 70 s.
		if took := timeOf(func() { w.up("name: web, count: 20") }); took > 30*time.Second {
			w.Errorf("20 VMs took %s of simulated time", took)
		}
	})
}

func TestResizesThatTakeNoLockRunSideBySide(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) { s.Latency.Resize = 3 * time.Second }), func(w *world) {
		w.up("name: web, count: 20")
		// One after another they would take 60 s.
		if took := timeOf(func() { w.up("name: web, count: 20, disk: 8G") }); took > 25*time.Second {
			w.Errorf("20 resizes took %s of simulated time", took)
		}
	})
}

func TestUploadsForOtherNodesLeaveTheContactedNodeAWorker(t *testing.T) {
	for endpoints, limit := range map[int]time.Duration{1: 25 * time.Second, 3: 14 * time.Second} {
		simulate(t, with(seedsOnEachNode), func(w *world) {
			w.endpoints = w.sim.Endpoints()[:endpoints]
			if took := timeOf(func() { w.up("name: web, count: 36") }); took > limit {
				w.Errorf("with %d endpoints it took %s of simulated time", endpoints, took)
			}
			w.equal("uploads", w.count(http.MethodPost, "/upload"), 36)
			relayed := slices.DeleteFunc(w.sim.Requests(), func(r pvesim.Request) bool {
				return !strings.HasSuffix(r.Path, "/upload") || strings.HasPrefix(r.Path, "/nodes/"+r.Node+"/")
			})
			if endpoints == 3 && len(relayed) > 6 {
				w.Errorf("%d uploads went through another node than their own", len(relayed))
			}
		})
	}
}

func TestAFleetsPrivilegesAreNotTakenFromARuleThatStopsAtVMs(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		only := pvesim.Grant{Path: "/vms", Privileges: []string{"VM.Audit"}, NoPropagate: true}
		s.Tokens[0].Grants = append(s.Tokens[0].Grants, only)
	}), func(w *world) {
		w.up("name: web, count: 9")
		w.down()
	})
}

func TestADiskThatADestroyLeftIsReportedEvenIfItsLogCannotBeRead(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Faults = []pvesim.Fault{{Kind: pvesim.Refuse, Path: ":qmdestroy:.*/log$", Status: http.StatusBadGateway}}
	}), func(w *world) {
		w.up("name: web")
		w.before(http.MethodDelete, fmt.Sprint("/qemu/", webID()), func() {
			_, err := w.sim.HoldLock(pvesim.Lock{Storage: "ceph", For: 25 * time.Second})
			w.must(err)
		})
		w.wantSays(w.tryDown(), "may be left")
	})
}

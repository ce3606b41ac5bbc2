package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"seedd/internal/engine"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/internal/report/event"
)

// live takes the stack through up, perhaps a change, down and gc. Some of these are paused while a rival works.
func (s *soak) live() {
	first := slices.Clone(s.entries)
	whole, made := s.bringUp(first), len(s.stack(first...).VMs)
	if change := pick(s.random, "", "reseed", "replace", "prune", "move", "restart"); whole && change != "" {
		changed := slices.Clone(first)
		changed[0] = map[string]string{
			"reseed":  first[0] + ", user: changed, on_change: reseed",
			"replace": first[0] + ", user: changed, on_change: replace",
			"prune":   "name: g0, count: 0",
			"move":    first[0] + ", seed_storage: local",
			"restart": first[0],
		}[change]
		req := s.up(changed)
		if change == "restart" {
			req = engine.Request{
				Command: engine.Restart, Scope: req.Scope, Source: engine.Source{Text: req.Source.Text},
			}
			s.nameAll()
		}
		if s.maybePause(req, first) {
			// Either run may have had the last word on each VM.
			changed = replacing(changed)
		} else if change == "restart" {
			whole = s.run(req)
		}
		whole = whole && s.bringUp(changed)
	}
	if whole {
		s.maybePause(downAll(), first)
	}
	removed := s.run(downAll(deletingData))
	s.clearAway()
	if whole && removed {
		s.lifeCycles += made
	}
}

// clearAway does what the reports ask of an administrator, after which nothing at all may be left.
func (s *soak) clearAway() {
	for round := 1; ; round++ {
		for s.removeStubs() {
			s.run(downAll(deletingData))
		}
		before := len(s.sim.Requests())
		s.run(gc("shop"))
		// A scoped token's gc only lists seeds, and nobody can know of one that two listings in a row leave out.
		skipped := slices.ContainsFunc(s.last.Files, func(f report.File) bool { return f.Result == report.Skipped })
		dropped := slices.DeleteFunc(s.sim.Requests()[before:], func(r pvesim.Request) bool {
			return r.Fault != pvesim.DropEntry
		})
		if round == 4 || len(s.seeds()) == 0 || ((s.hashes || !skipped) && len(dropped) < 2) {
			return
		}
		s.secondSweeps++
		s.run(downAll(deletingData))
	}
}

// removeStubs runs, as root, the commands that reports gave for the stubs of seedd's tasks.
func (s *soak) removeStubs() (removed bool) {
	reservedBy := map[int]string{}
	for _, effect := range s.effects(pvesim.VMReserved) {
		reservedBy[effect.VMID] = effect.Who
	}
	for _, vm := range s.sim.State().VMs {
		switch {
		case !strings.HasPrefix(reservedBy[vm.ID], "seedd@") || vm.Name == "stranger" || s.withinReach(vm):
			continue
		case strings.Contains(s.told, fmt.Sprintf("qm destroy %d ", vm.ID)):
			s.must(s.sim.RemoveVM(vm.ID))
		case strings.Contains(s.told, fmt.Sprint("qm unlock ", vm.ID)) && vm.Config["lock"] != "":
			s.must(s.sim.Configure(vm.ID, map[string]string{"lock": ""}))
		default:
			continue
		}
		removed = true
	}
	return removed
}

// nameAll notes the VMs that a restart, which asks for no consent, is meant for.
func (s *soak) nameAll() {
	for _, vm := range s.sim.State().VMs {
		m, _ := markOf(vm.ID, vm.Config["description"])
		s.named.addKeys([]string{"stop " + m.Instance})
	}
}

func replacing(entries []string) (changed []string) {
	for _, entry := range entries {
		entry, _, _ = strings.Cut(entry, ", on_change")
		changed = append(changed, entry+", on_change: replace")
	}
	return changed
}

func (s *soak) up(entries []string) engine.Request {
	stack := s.stack(entries...)
	s.asked = append(s.asked, stack)
	req := up(stack, pruning, starting)
	req.Source = engine.Source{Text: manifestOf("shop", entries), Name: "shop.yaml"}
	return req
}

func (s *soak) bringUp(entries []string) bool {
	req := s.up(entries)
	if !s.run(req) {
		return false
	}
	s.checkFleet(s.stack(entries...))
	return true
}

// run repeats a command until it succeeds. It reports false if a stub that only root can remove stands in the way.
func (s *soak) run(req engine.Request) bool {
	for attempt := 1; ; {
		splits := s.splits.Load()
		result := s.once(s.open(req, nil), req, func() {})
		switch s.last = result; {
		case slices.ContainsFunc(failures(result), needsRoot):
			s.stubRuns++
			return false
		case splits%2 == 1 || splits != s.splits.Load():
			// A run that met a cluster in two halves may fail, and cannot vouch for the other half.
			s.splitRuns++
			s.pass(10 * time.Second)
			continue
		case result.OK() && !s.missedANode(req, result):
			s.runs++
			return true
		case attempt == 1:
			s.secondRuns++
			s.reruns = append(s.reruns, fmt.Sprintf("seed %d, %s: %s", s.seed, req.Command, describe(result)))
		case attempt == 3:
			s.violate("%s does not converge: %s", req.Command, describe(result))
			return false
		}
		attempt++
	}
}

// missedANode is true of a sweep that succeeded, but left seeds and said that a node did not answer.
func (s *soak) missedANode(req engine.Request, result report.Report) bool {
	sweeps := req.Command == engine.Down || req.Command == engine.GC
	return sweeps && len(s.seeds()) > 0 && strings.Contains(describe(result), "does not answer")
}

func needsRoot(failure *report.Error) bool { return strings.Contains(failure.Hint, "qm unlock") }

// open returns the cluster's door for the request. If f is set, it can stop the process behind that door.
func (s *soak) open(req engine.Request, f *freezer) door {
	if s.service != nil && req.Command != engine.GC {
		s.serviceFreezer.Store(f)
		return s.service
	}
	return s.process(func() *freezer { return f })
}

func (s *soak) process(freezer func() *freezer) *engine.Engine {
	w := *s.world
	w.wrap = func(next http.RoundTripper) http.RoundTripper {
		if s.wrap != nil {
			next = s.wrap(next)
		}
		return roundTripFunc(func(req *http.Request) (*http.Response, error) {
			if f := freezer(); f != nil {
				return f.wrap(next).RoundTrip(req)
			}
			return next.RoundTrip(req)
		})
	}
	return w.engine()
}

// once runs a command as somebody who agrees to what is shown, and notes what that was. It calls planned after that.
func (s *soak) once(through door, req engine.Request, planned func()) report.Report {
	ctx, cancel := context.WithTimeout(s.Context(), 3*time.Hour)
	defer cancel()
	req.Consent = engine.Consent{}
	controls := engine.Controls{Ask: func(doomed report.Report) bool {
		s.named.add(doomed)
		return true
	}}
	if _, local := through.(*engine.Engine); local {
		controls.Planned = func(plan report.Report) error {
			seeds := slices.DeleteFunc(plan.Files, func(f report.File) bool { return f.Disk != "" })
			s.named.add(report.Report{Files: seeds})
			planned()
			return nil
		}
	} else {
		// A job tells of its plan only by beginning, so all seeds that are there by then count as named.
		s.named.addKeys(s.seeds())
		begun := sync.OnceFunc(func() {
			s.named.addKeys(s.seeds())
			planned()
		})
		controls.Events = func(e event.Event) {
			if e.Kind != event.Waiting {
				begun()
			}
		}
	}
	result := through.Do(ctx, req, controls)
	s.named.Lock()
	defer s.named.Unlock()
	s.told += fmt.Sprintln(time.Now().Format("15:04:05.000"), req.Command, "ended") + describe(result) + "\n"
	for _, file := range result.Files {
		s.told += fmt.Sprintln(file.Result, file.VolID)
	}
	return result
}

// maybePause may run the command as a process that is stopped somewhere after its plan, for a moment or for long.
// Meanwhile a rival removes the stack and makes it anew. How the two end is left to the audit.
func (s *soak) maybePause(req engine.Request, anew []string) bool {
	if s.random.IntN(3) > 0 {
		return false
	}
	f, ended := newFreezer(), make(chan struct{})
	nth, again := 1+s.random.Int64N(pick[int64](s.random, 10, 100)), s.up(anew)
	length := pick(s.random, time.Second, 10*time.Second, time.Minute, 2*time.Hour)
	if s.service != nil {
		length = min(length, 5*time.Minute)
	}
	length = time.Duration(s.random.Int64N(int64(length)))
	through := s.open(req, f)
	go func() {
		defer close(ended)
		s.once(through, req, func() { f.countdown.Store(nth) })
	}()
	select {
	case <-ended:
		return false
	case <-f.frozen:
	}
	s.pauses++
	time.AfterFunc(length, func() { close(f.resumed) })
	for _, req := range []engine.Request{downAll(), again} {
		s.once(s.process(func() *freezer { return nil }), req, func() {})
	}
	<-ended
	<-f.resumed
	return true
}

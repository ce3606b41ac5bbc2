package engine_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"seedd/internal/engine"
	"seedd/internal/engine/fresh"
	"seedd/internal/identity"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

func webID() int { return identity.DefaultVMID("shop", "web") }

// hiding is a rule that takes the VM out of a token's sight.
func hiding(vmid int) pvesim.Grant {
	return pvesim.Grant{Path: fmt.Sprint("/vms/", vmid), Privileges: []string{"VM.Allocate"}}
}

func TestARenamedOrMovedVMIsStillOurs(t *testing.T) {
	simulate(t, with(seedsOnEachNode), func(w *world) {
		w.up("name: web, nodes: pve1")
		id := w.vm("web").ID
		w.must(w.sim.Configure(id, map[string]string{"name": "renamed"}))
		w.wantResults(w.untouched(func() report.Report { return w.tryUp("name: web, nodes: pve1") }), report.Unchanged)

		w.must(w.sim.Configure(id, map[string]string{"tags": ""}))
		w.must(w.sim.MoveVM(id, "pve3"))
		result := w.succeed(w.tryUp("name: web, nodes: pve1"))
		w.wantSays(result, "was not on pve3")
		vm := w.vm("web")
		_, placed := w.sim.State().ISO("pve3", vm.Media[0].Volume)
		w.equal("node, tags and seed", []any{vm.Node, vm.Config["tags"], placed},
			[]any{"pve3", "seedd;seedd-shop", true})
		w.down()
	})
}

func TestAVMRestoredUnderAnotherIDIsNeitherDoubledNorDestroyed(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		old := w.vm("web")
		w.must(w.sim.RestoreVM(old.ID, 500))
		if _, still := w.sim.State().VM(old.ID); still {
			w.must(w.sim.RemoveVM(old.ID))
		}
		w.wantSays(w.untouched(func() report.Report { return w.tryUp("name: web") }), "may_exist", "vmid=500")
		w.wantSays(w.untouched(func() report.Report { return w.succeed(w.tryDown()) }), "VM 500")

		adopted := strings.Replace(old.Config["description"], fmt.Sprint("vmid=", old.ID), "vmid=500", 1)
		w.must(w.sim.Configure(500, map[string]string{"description": adopted}))
		w.wantResults(w.tryUp("name: web"), report.Unchanged)
		w.down()
	})
}

func TestAHandMadeCloneIsNotOursAndKeepsTheSeedThatItNames(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, nodes: pve1, start: false")
		client := w.client()
		upid, err := client.Clone(w.Context(), pve.VMRef{Node: "pve1", VMID: w.vm("web").ID},
			pve.CloneOptions{VMID: 500, Full: true})
		w.must(err)
		_, err = client.Wait(w.Context(), upid)
		w.must(err)
		w.wantResults(w.tryDown(), report.Removed)
		if _, kept := w.sim.State().VM(500); !kept || len(w.seeds()) != 1 {
			w.Errorf("the clone is kept: %t; seeds: %v", kept, w.seeds())
		}
		w.wantResults(w.up("name: web, nodes: pve1, start: false"), report.Created)
	})
}

func TestAVMThatIsHiddenFromTheTokenIsNotDoubledAndKeepsItsSeed(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web")
		w.must(w.sim.Grant(pvesim.Default().Tokens[0].ID, hiding(webID())))
		w.pass(25 * time.Hour)
		w.wantSays(w.untouched(func() report.Report { return w.tryUp("name: web") }), "may_exist")
		w.wantSays(w.untouched(w.tryDown), "hidden from the token")
		w.wantSays(w.untouched(func() report.Report { return w.gc("") }), "hidden from the token")
	})
}

func TestMarksThatCannotBeTrustedStopOnlyTheirVM(t *testing.T) {
	marked := func(id int, version, name string) pvesim.VM {
		line := fmt.Sprintf("<!-- seedd v=%s stack=shop name=%s vmid=%d state=ready -->", version, name, id)
		return pvesim.VM{ID: id, Name: name, Config: map[string]string{"description": line, "tags": "seedd;seedd-shop"}}
	}
	simulate(t, with(func(s *pvesim.Scenario) {
		s.VMs = []pvesim.VM{marked(500, "1", "twice"), marked(501, "1", "twice"), marked(502, "2", "future")}
	}), func(w *world) {
		result := w.tryUp("name: twice", "name: future", "name: fine")
		w.wantResults(result, report.Failed, report.Failed, report.Created)
		w.wantSays(result, "duplicate_vm", "500 on pve1 and 501 on pve1", "newer_mark")
	})
}

func TestVMsThatDeriveOneIDStepPastEachOtherAndStrangers(t *testing.T) {
	for _, scoped := range []bool{false, true} {
		simulate(t, with(func(s *pvesim.Scenario) {
			s.VMs, s.Pools = []pvesim.VM{
				{ID: 200, Name: "theirs"}, {ID: 202, Container: true},
			}, []pvesim.Pool{{Name: "ci"}}
			if scoped {
				s.Pools = nil
				scopeToPool(s)
			}
		}), func(w *world) {
			w.up("name: web, count: 6, vmid_range: 200-207, pool: ci")
			w.down()
			w.equal("the guests that are left", len(w.sim.State().VMs), 4)
		})
	}
}

func TestAnIDThatIsTakenAtTheLastMomentIsSteppedPast(t *testing.T) {
	for _, node := range []string{"pve1", "pve2"} {
		simulate(t, pvesim.Default(), func(w *world) {
			w.before(http.MethodPost, "/clone", func() {
				w.must(w.sim.AddVM(pvesim.VM{ID: webID(), Name: "theirs", Node: node}))
			})
			w.up("name: web")
			w.equal("the id", w.vm("web").ID, webID()+1)
		})
	}
}

func TestAVMThatTookOverTheIDIsNotStoppedOrDestroyed(t *testing.T) {
	for _, beforeTheStop := range []bool{true, false} {
		simulate(t, pvesim.Default(), func(w *world) {
			w.up("name: web, nodes: pve1")
			takeOver := func() {
				w.pass(fresh.Limit)
				w.must(w.sim.RemoveVM(webID()))
				w.must(w.sim.AddVM(pvesim.VM{ID: webID(), Name: "theirs", Running: true}))
			}
			var controls engine.Controls
			if beforeTheStop {
				controls.Planned = func(report.Report) error { takeOver(); return nil }
			} else {
				w.before(http.MethodGet, "/status", takeOver)
			}
			w.succeed(w.engine().Do(w.Context(), downAll(), controls))
			theirs, _ := w.sim.State().VM(webID())
			w.equal("the newcomer runs", theirs.Name == "theirs" && theirs.Running, true)
		})
	}
}

func TestNothingIsCreatedThatMayBeOnANodeThatIsDown(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: web, count: 3")
		w.must(w.sim.SetNodeDown("pve2", true))
		w.wantSays(w.untouched(func() report.Report {
			return w.tryUp("name: web, count: 3")
		}), "node_unreachable", "pve2")
		w.equal("listed VMs", len(w.list("").VMs), 3)

		result := w.tryDown()
		w.wantResults(result, report.Removed, report.Removed, report.Failed)
		w.equal("seeds, which the VM on that node may name", len(w.seeds()), 3)
		w.must(w.sim.SetNodeDown("pve2", false))
		w.down()
	})
}

func TestRacingRunsMakeEachVMOnce(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		change func(*pvesim.Scenario)
		keys   string
	}{
		"shared storage":      {func(*pvesim.Scenario) {}, ", disk: 8G"},
		"a crowded range":     {func(*pvesim.Scenario) {}, ", vmid_range: 200-204"},
		"migrations":          {seedsOnEachNode, ", template: 9001, nodes: [pve1, pve2, pve3]"},
		"a pool-scoped token": {scopeToPool, ", pool: ci, protect: true"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, with(test.change), func(w *world) {
				stack := w.stack("name: web, count: 4" + test.keys)
				results := make([]report.Report, 5)
				var all sync.WaitGroup
				for i := range results {
					all.Go(func() { results[i] = w.do(w.Context(), up(stack)) })
				}
				all.Wait()
				for _, result := range results {
					w.succeed(result)
				}
				w.wantVMs(stack)
				w.equal("clones that won", len(w.effects(pvesim.VMCreated)), 4)
			})
		})
	}
}

func TestStacksAndNamesThatBeginAlikeStayApart(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		entries := []string{
			"name: web", "name: web1", "name: web-1", "name: web-10, count: 1", "name: '123'",
			"name: " + strings.Repeat("n", 63),
		}
		for _, other := range []string{"shop-2", "sho", strings.Repeat("s", 40)} {
			w.succeed(w.do(w.Context(), up(w.stackNamed(other, entries...))))
		}
		w.untouched(func() report.Report {
			w.up(entries...)
			w.prune("name: web")
			w.wantVMs(w.stack("name: web"))
			return w.down()
		})
	})
}

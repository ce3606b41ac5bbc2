package engine_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"seedd/internal/pvesim"
)

func (w *world) loseFirstClone() {
	w.must(w.sim.AddFault(pvesim.Fault{Kind: pvesim.LoseRequest, Path: "/clone", Nth: 1}))
}

func (w *world) giveWebsIDToAStranger() {
	w.before(http.MethodPost, "/clone", func() { w.must(w.sim.AddVM(pvesim.VM{ID: webID(), Name: "theirs"})) })
}

func TestDisksThatALostCloneMayHaveLeftAreNamedWhenAStrangerTakesItsID(t *testing.T) {
	for _, entry := range []string{
		"name: web",
		"name: web, nics: [{address: auto, range: 192.0.2.10-192.0.2.25/24}]",
	} {
		simulate(t, pvesim.Default(), func(w *world) {
			w.loseFirstClone()
			w.giveWebsIDToAStranger()
			w.wantSays(w.succeed(w.tryUp(entry)), fmt.Sprintf("disks named vm-%d-*", webID()))
		})
	}
}

func TestAHiddenGuestAtALostClonesIDIsNamedWithTheWayToTellWhoseItIs(t *testing.T) {
	simulate(t, with(scopeToPool), func(w *world) {
		w.loseFirstClone()
		w.giveWebsIDToAStranger()
		w.wantSays(w.up("name: web, pool: ci"),
			fmt.Sprintf("only if qm config %d shows the name web.shop.seedd-new", webID()))
	})
}

func TestALostCloneThatLeftNothingIsNoCauseForAWarning(t *testing.T) {
	for _, entry := range []string{
		"name: web, disks: [{name: logs, size: 1G}, {name: data, size: 1G, keep: true}]",
		"name: web, clone: full, nics: [{address: auto, range: 192.0.2.10-192.0.2.25/24}]",
		"name: web, template: debian-12-local",
	} {
		simulate(t, pvesim.Default(), func(w *world) {
			w.loseFirstClone()
			if said := describe(w.succeed(w.tryUp(entry))); strings.Contains(said, "pvesm free") {
				w.Errorf("%s: %s", entry, said)
			}
		})
	}
}

func TestAFailedClonesDiskIsNamedOnceAPoolScopedTokenCanSeeIt(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		scopeToPool(s)
		s.Tokens[0].Grants = append(s.Tokens[0].Grants, pvesim.Grant{
			Path: "/storage/ceph", Privileges: []string{"Datastore.AllocateSpace", "Datastore.Audit"},
		})
		delete(s.Templates[0].Config, "ide2")
		// The clone fails at the pool's lock, and then cannot free its disk.
		s.Locks = []pvesim.Lock{
			{Pools: true, For: 12 * time.Second}, {Storage: "ceph", After: 5 * time.Second, For: 20 * time.Second},
		}
	}), func(w *world) {
		result := w.succeed(w.tryUp("name: web, pool: ci, clone: full, nodes: pve1"))
		vm, _ := w.sim.State().VM(webID())
		stray := fmt.Sprintf("ceph:vm-%d-disk-0", webID())
		if strings.Contains(vm.Config["scsi0"], stray) {
			w.Fatal("the first clone left no disk, so the scenario tested nothing")
		}
		w.wantSays(result, "pvesm free "+stray)
	})
}

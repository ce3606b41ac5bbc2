package engine_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"seedd/internal/engine"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func (w *world) addClaimant(address string) {
	w.must(w.sim.AddVM(pvesim.VM{ID: 500, Name: "copy", Config: map[string]string{
		"tags": "seedd.ip." + address, "net0": "virtio,bridge=vmbr0,tag=7",
	}}))
}

func TestAVMIsNotDestroyedIfItsSuccessorCannotHaveItsAddress(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		entry := "name: web" + auto(5)
		w.addClaimant(w.succeed(w.tryUp(entry)).VMs[0].Addresses[0])
		replace := func() report.Report { return w.do(w.Context(), up(w.stack(entry), rebuilding("web"))) }
		w.wantSays(w.untouched(replace), "address_taken", "VM 500", "remove its tag")
	})
}

func TestAClaimThatAKilledRunLeftGivesWayToARival(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		entry := "name: web" + auto(5)
		contested := w.plan(entry).VMs[0].Addresses[0]
		ctx, kill := context.WithCancel(w.Context())
		defer kill()
		w.wrap = func(next http.RoundTripper) http.RoundTripper {
			return roundTripFunc(func(req *http.Request) (*http.Response, error) {
				resp, err := next.RoundTrip(req)
				if req.Method != http.MethodGet && strings.HasSuffix(req.URL.Path, "/config") && ctx.Err() == nil {
					w.addClaimant(contested)
					kill()
				}
				return resp, err
			})
		}
		w.do(ctx, up(w.stack(entry)))
		w.wrap = nil
		w.equal("its tentative claim", strings.Contains(w.vm("web").Config["tags"], contested), true)
		w.equal("it has the rival's address", w.succeed(w.tryUp(entry)).VMs[0].Addresses[0] == contested, false)
	})
}

func TestARefusedPruneFailsARunThatPicksAddresses(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: old, protect: true")
		w.wantResults(w.do(w.Context(), up(w.stack("name: web"+auto(5)), pruning)), report.Created, report.Failed)
	})
}

func TestNobodyInheritsTheAddressOfAVMThatCouldNotBePruned(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const address = ", nics: [{address: 192.0.2.10/24}]"
		w.up("name: old" + address)
		protect := func(report.Report) bool {
			w.must(w.sim.Configure(w.vm("old").ID, map[string]string{"protection": "1"}))
			return true
		}
		req := up(w.stack("name: new"+address, "name: other"), pruning, unasked)
		w.wantSays(w.engine().Do(w.Context(), req, engine.Controls{Ask: protect}), "still has its address")
		w.equal("what runs", w.running(), []string{"old", "other"})
	})
}

func TestAReseededVMClaimsItsOldAddressUntilItRestarts(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const moved = "name: web, on_change: reseed, nics: [{address: 192.0.2.50/24}]"
		w.up("name: web, nics: [{address: 192.0.2.10/24}]")
		rival := up(w.stackNamed("other", "name: db"+auto(1)))
		for range 2 {
			w.succeed(w.tryUp(moved))
			w.wantSays(w.do(w.Context(), rival), "no address is free")
		}
		w.succeed(w.power(engine.Restart, []string{moved}))
		w.succeed(w.tryUp(moved))
		w.succeed(w.do(w.Context(), rival))
	})
}

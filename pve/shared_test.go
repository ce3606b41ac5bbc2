package pve_test

import (
	"sync"
	"testing"
	"time"

	"seedd/internal/pvesim"
	"seedd/pve"
)

func TestALargeListingIsSpacedOutOnlyInConstantDemandAndIsNeverStale(t *testing.T) {
	const guests = 1000
	scenario := pvesim.Default()
	scenario.Latency, scenario.VMs = pvesim.Instant(), []pvesim.VM{{ID: 1000, Count: guests}}
	inMemory(t, scenario, pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, client *pve.Client) {
		began := time.Now()
		for range 4 {
			must(client.Resources(t.Context()))
		}
		if took := time.Since(began); took > 0 {
			t.Errorf("the first listings waited for %s", took)
		}
		before := len(sim.Requests())
		var callers sync.WaitGroup
		for i := range 50 {
			time.Sleep(20 * time.Millisecond)
			if err := sim.AddVM(pvesim.VM{ID: 100 + i}); err != nil {
				t.Fatal(err)
			}
			callers.Go(func() {
				if got := len(must(client.Resources(t.Context())).Guests); got <= guests+len(scenario.Templates)+i {
					t.Errorf("caller %d saw only %d guests", i, got)
				}
			})
		}
		callers.Wait()
		if sent := len(sim.Requests()) - before; sent > 4 {
			t.Errorf("50 callers in a second took %d requests", sent)
		}
	})
}

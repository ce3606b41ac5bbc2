package grid_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/pve"
)

const fleetSize = 50

// trial is one up of the fleet.
type trial struct {
	scenario pvesim.Scenario
	late     bool   // one poll is late
	width    int    // of the storages' gates, or zero for seedd's own rule
	clone    string // linked or full
}

type outcome struct {
	took     time.Duration
	timeouts int
}

// run takes virtual time, and checks the cluster's state.
func (tr trial) run(t *testing.T) (o outcome) {
	synctest.Test(t, func(t *testing.T) {
		sim, err := pvesim.New(tr.scenario)
		must(t, err)
		defer sim.Close()
		transport := sim.Transport()
		if tr.late {
			transport = &latePoll{RoundTripper: transport}
		}
		client, err := pve.New(pve.Config{Endpoints: sim.Endpoints()[:1], Token: sim.Token(), Transport: transport})
		must(t, err)
		text := fmt.Appendf(nil, "{stack: bench, vms: [{name: vm, count: %d, template: 9000, clone: %s}]}",
			fleetSize, tr.clone)
		stack, err := manifest.Load(t.Context(), text, manifest.Options{File: "bench.yaml"})
		must(t, err)

		e, began := engine.New(client, 0), time.Now()
		e.FixWidth(tr.width)
		result := e.Do(t.Context(), engine.Request{Command: engine.Up, Scope: engine.Named(stack)}, engine.Controls{})
		o = outcome{time.Since(began), sim.LockTimeouts()}
		// A width that is too great may well lose VMs, and its timeouts rule it out.
		if running := countRunning(sim); (!result.OK() || running != fleetSize) && (tr.width == 0 || o.timeouts == 0) {
			t.Errorf("%d VMs run with a seed, after %+v", running, result)
		}
	})
	return o
}

func countRunning(sim *pvesim.Cluster) (count int) {
	for _, vm := range sim.State().VMs {
		if vm.Running && len(vm.Media) == 1 && vm.Media[0].SHA256 != "" {
			count++
		}
	}
	return count
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

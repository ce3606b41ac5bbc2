package pve_test

import (
	"slices"
	"testing"
	"time"

	"seedd/internal/pvesim"
	"seedd/pve"
)

var web = pve.VMRef{Node: "pve2", VMID: 100}

func withWeb() pvesim.Scenario {
	scenario := pvesim.Default()
	scenario.VMs = []pvesim.VM{{ID: web.VMID, Node: web.Node, Name: "web", Running: true}}
	return scenario
}

func TestAGuestThatShutsDownComesBackAsANewProcess(t *testing.T) {
	inMemory(t, withWeb(), pve.Config{}, func(t *testing.T, _ *pvesim.Cluster, client *pve.Client) {
		ctx := t.Context()
		before := must(client.Status(ctx, web))
		must(client.Wait(ctx, must(client.Shutdown(ctx, web, time.Minute))))
		off := must(client.Status(ctx, web))
		must(client.Wait(ctx, must(client.Start(ctx, web))))
		after := must(client.Status(ctx, web))
		if listed := must(client.VMs(ctx, web.Node))[0]; listed.PID == 0 || listed.PID != after.PID {
			t.Errorf("listed as %+v", listed)
		}
		if off != (pve.VMStatus{QMPStatus: "stopped"}) || after.QMPStatus != "running" || after.PID == before.PID {
			t.Errorf("%+v, then %+v, then %+v", before, off, after)
		}
	})
}

func TestAGuestThatIgnoresAShutdownRunsOn(t *testing.T) {
	scenario := withWeb()
	scenario.Guests = []pvesim.Guest{{IgnoresShutdown: true}}
	inMemory(t, scenario, pve.Config{}, func(t *testing.T, _ *pvesim.Cluster, client *pve.Client) {
		began := time.Now()
		_, err := client.Wait(t.Context(), must(client.Shutdown(t.Context(), web, 20*time.Second)))
		took, running := time.Since(began), must(client.Status(t.Context(), web)).Running
		if pve.KindOf(err) != pve.GuestStayedOn || !running || took < 20*time.Second || took > 30*time.Second {
			t.Errorf("after %s, running is %t: %v", took, running, err)
		}
	})
}

func TestThePresentStateIsNoSnapshot(t *testing.T) {
	inMemory(t, withWeb(), pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, client *pve.Client) {
		check(sim.TakeSnapshot(web.VMID, "monday"))
		check(sim.TakeSnapshot(web.VMID, "friday"))
		if names := must(client.SnapshotNames(t.Context(), web)); !slices.Equal(names, []string{"friday", "monday"}) {
			t.Error(names)
		}
	})
}

package pve_test

import (
	"net/http"
	"testing"
	"testing/synctest"

	"seedd/internal/pvesim"
	"seedd/pve"
)

func withoutSysAudit(scenario *pvesim.Scenario) {
	scenario.Tokens[0].Grants = []pvesim.Grant{
		{Path: "/vms", Privileges: []string{pvesim.Administrator}},
		{Path: "/storage", Privileges: []string{pvesim.Administrator}},
		{Path: "/sdn", Privileges: []string{pvesim.Administrator}},
	}
}

func TestQuorumIsJudgedForTheNodeThroughAnyEndpoint(t *testing.T) {
	for name, test := range map[string]struct {
		split      []string
		endpoints  int
		votes      int // of pve1
		sysAudit   bool
		pve1, pve2 bool
	}{
		"whole":                        {endpoints: 1, pve1: true, pve2: true},
		"another node is cut off":      {split: []string{"pve2"}, endpoints: 1, pve1: true},
		"the only endpoint is cut off": {split: []string{"pve1"}, endpoints: 1},
		"the same, with Sys.Audit":     {split: []string{"pve1"}, endpoints: 1, sysAudit: true},
		"the first of two is cut off":  {split: []string{"pve1"}, endpoints: 2, pve2: true},
		"alone with most votes":        {split: []string{"pve1"}, endpoints: 2, votes: 3, sysAudit: true, pve1: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			scenario := pvesim.Default()
			if scenario.Nodes[0].Votes = test.votes; !test.sysAudit {
				withoutSysAudit(&scenario)
			}
			sim := must(pvesim.New(scenario))
			defer sim.Close()
			check(sim.Split(test.split...))
			for node, want := range map[string]bool{"pve1": test.pve1, "pve2": test.pve2} {
				asked := must(through(sim, test.endpoints).HasQuorum(t.Context(), node))
				listed := must(through(sim, test.endpoints).Resources(t.Context())).HasQuorum(node)
				if asked != want || listed != want {
					t.Errorf("%s: %s has quorum: %t when asked, %t in the index", name, node, asked, listed)
				}
			}
			if len(test.split) == 0 && len(sim.Requests()) != 4 {
				t.Errorf("%d requests for 4 looks", len(sim.Requests()))
			}
		})
	}
}

func TestAnyTokenLearnsInOneRequestThatCorosyncHasEnded(t *testing.T) {
	scenario := pvesim.Default()
	withoutSysAudit(&scenario)
	inMemory(t, scenario, pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, _ *pve.Client) {
		check(sim.SetCorosyncDown("pve1", true))
		client := through(sim, 1)
		if must(client.HasQuorum(t.Context(), "pve1")) || !must(client.HasQuorum(t.Context(), "pve2")) {
			t.Error("only pve1 has lost its quorum")
		}
		if sim.Wait(); len(sim.Requests()) != 2 || len(sim.Journal()) != 0 {
			t.Errorf("asking twice took %v, and did %v", sim.Requests(), sim.Journal())
		}
	})
}

func TestAQuestionForQuorumThatFailsIsNoYes(t *testing.T) {
	for status, wantQuorum := range map[int]bool{http.StatusBadGateway: false, http.StatusForbidden: true} {
		scenario := pvesim.Default()
		scenario.Faults = []pvesim.Fault{{Kind: pvesim.Refuse, Path: "/qemu", Status: status, Message: "a gateway"}}
		inMemory(t, scenario, pve.Config{}, func(t *testing.T, _ *pvesim.Cluster, client *pve.Client) {
			// A gateway that forbids the question for good leaves the index as the only sign.
			if has, err := client.HasQuorum(t.Context(), "pve1"); has != wantQuorum || (err == nil) != wantQuorum {
				t.Errorf("after a %d: %t, %v", status, has, err)
			}
		})
	}
}

func TestAnEndpointThatLosesQuorumMidwayIsLeft(t *testing.T) {
	inMemory(t, withWeb(), pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, _ *pve.Client) {
		client := through(sim, 3)
		must(client.Resources(t.Context()))
		check(sim.Split("pve1"))
		must(client.Wait(t.Context(), must(client.Stop(t.Context(), web, false))))
		if vm, _ := sim.State().VM(web.VMID); vm.Running {
			t.Error("the VM still runs")
		}
	})
}

func TestAConfigThatCannotBeWrittenMeansNoQuorum(t *testing.T) {
	inMemory(t, withWeb(), pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, client *pve.Client) {
		must(client.Wait(t.Context(), must(client.Stop(t.Context(), web, false))))
		check(sim.Split("pve2"))
		alone := must(pve.New(pve.Config{
			Endpoints: sim.Endpoints()[1:2], Token: sim.Token(), Transport: sim.Transport(),
		}))
		written := alone.Configure(t.Context(), web, "", pve.Change{Set: pve.Options{"cores": "2"}})
		_, destroyed := alone.Wait(t.Context(), must(alone.Destroy(t.Context(), web)))
		for _, err := range []error{written, destroyed} {
			if pve.KindOf(err) != pve.NoQuorum {
				t.Errorf("%#v", err)
			}
		}
	})
}

// through returns a new client with the cluster's first endpoints.
func through(sim *pvesim.Cluster, endpoints int) *pve.Client {
	return must(pve.New(pve.Config{
		Endpoints: sim.Endpoints()[:endpoints], Token: sim.Token(), Transport: sim.Transport(),
	}))
}

func check(err error) { must(0, err) }

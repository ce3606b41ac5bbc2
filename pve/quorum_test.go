package pve_test

import (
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
			cfg := pve.Config{Endpoints: sim.Endpoints()[:test.endpoints], Token: sim.Token(), Transport: sim.Transport()}
			for node, want := range map[string]bool{"pve1": test.pve1, "pve2": test.pve2} {
				asked := must(must(pve.New(cfg)).HasQuorum(t.Context(), node))
				listed := must(must(pve.New(cfg)).Resources(t.Context())).HasQuorum(node)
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

func check(err error) { must(0, err) }

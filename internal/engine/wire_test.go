package engine_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

// wire runs each request with a new client and engine, as a new process would.
type wire struct {
	*testing.T
	sim *pvesim.Cluster
	cfg pve.Config
}

func onWire(t *testing.T, test func(wire)) {
	synctest.Test(t, func(t *testing.T) {
		sim, err := pvesim.New(pvesim.Default())
		if err != nil {
			t.Fatal(err)
		}
		defer sim.Close()
		test(wire{t, sim, pve.Config{Endpoints: sim.Endpoints()[:1], Token: sim.Token(), Transport: sim.Transport()}})
	})
}

func (w wire) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w wire) do(req engine.Request) (report.Report, time.Duration) {
	client, err := pve.New(w.cfg)
	w.check(err)
	began := time.Now()
	return engine.New(client, 0).Do(w.Context(), req, engine.Controls{}), time.Since(began)
}

// commands returns a stack's life: up, ls, gc and down.
func (w wire) commands(vm string) []engine.Request {
	src := "stack: shop\nvms: [{name: web, template: debian-12, " + vm + "}]"
	stack, err := manifest.Load(w.Context(), []byte(src), manifest.Options{File: "shop.yaml"})
	w.check(err)
	whole := engine.WholeStack("shop")
	return []engine.Request{
		{Command: engine.Up, Scope: engine.Named(stack)},
		{Command: engine.List, Scope: whole},
		{Command: engine.GC, Scope: whole, Consent: engine.Yes()},
		{Command: engine.Down, Scope: whole, Consent: engine.Yes()},
	}
}

func TestWorkOnOtherNodesLosesLittleToANodeWhoseAPIIsDown(t *testing.T) {
	var usual []time.Duration
	for _, down := range []bool{false, true} {
		onWire(t, func(w wire) {
			w.check(w.sim.SetAPIDown("pve3", down))
			for i, req := range w.commands("nodes: [pve1]") {
				result, took := w.do(req)
				if !down {
					usual = append(usual, took)
				} else if w.Log(req.Command, "loses", took-usual[i]); took-usual[i] >= 2*time.Second || !result.OK() {
					w.Errorf("%s took %s, not %s: %+v", req.Command, took, usual[i], result.Error)
				}
			}
			if vms := w.sim.State().VMs; len(vms) != len(pvesim.Default().Templates) {
				w.Errorf("left: %v", vms)
			}
		})
	}
}

func TestUpGoesOnThroughAnEndpointWithQuorum(t *testing.T) {
	onWire(t, func(w wire) {
		w.cfg.Endpoints = []string{w.sim.Endpoints()[2], w.sim.Endpoint()}
		w.check(w.sim.Split("pve3"))
		result, _ := w.do(w.commands("nodes: [pve2]")[0])
		if vms := w.sim.State().VMs; !result.OK() || len(vms) != len(pvesim.Default().Templates)+1 {
			w.Errorf("%+v left %v", result, vms)
		}
	})
}

func TestAConfigThatAProxyEmptiedDoublesAndDeletesNothing(t *testing.T) {
	for _, body := range []string{"{}", `{"data":null}`, `{"data":[]}`} {
		onWire(t, func(w wire) {
			commands := w.commands("nodes: [pve1]")
			w.do(commands[0])
			time.Sleep(24 * time.Hour)
			w.check(w.sim.AddFault(pvesim.Fault{Kind: pvesim.Intercept, Path: "/pending", Message: body}))
			before := len(w.sim.Journal())
			for _, req := range commands {
				if result, _ := w.do(req); result.OK() || len(w.sim.Journal()) != before {
					w.Errorf("%s with %s: ok is %t, after %v", req.Command, body, result.OK(), w.sim.Journal()[before:])
				}
			}
		})
	}
}

func TestBrokenSSHLeavesFewCopiesAndSaysWhere(t *testing.T) {
	onWire(t, func(w wire) {
		w.check(w.sim.SetSSHDown("pve2", true))
		result, _ := w.do(w.commands("count: 12, nodes: [pve2], seed_storage: local")[0])
		var said string
		for _, vm := range result.VMs {
			said += fmt.Sprintln(vm.Error)
		}
		// As many uploads as go to a node at once are under way before the first is refused.
		copies := len(w.sim.State().Spools)
		if copies > 4 || !strings.Contains(said, fmt.Sprintf("(%d for this node)", copies)) {
			w.Errorf("%d copies:\n%s", copies, said)
		}
	})
}

type silence struct{}

func (silence) RoundTrip(req *http.Request) (*http.Response, error) {
	<-req.Context().Done()
	return nil, req.Context().Err()
}

func TestEveryCommandGivesUpOnASilentClusterWithinAMinute(t *testing.T) {
	onWire(t, func(w wire) {
		w.cfg.Transport = silence{}
		for _, req := range w.commands("nodes: [pve1]") {
			result, took := w.do(req)
			if result.Error == nil || result.Error.Code != report.ClusterUnreachable || took >= time.Minute {
				w.Errorf("%s, after %s: %+v", req.Command, took, result.Error)
			}
		}
	})
}

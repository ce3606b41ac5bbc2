package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"seedd/internal/pvesim"
)

// cluster is a simulated cluster that serves HTTPS on loopback, and the way to run a program against it.
type cluster struct {
	*pvesim.Cluster
	process
	others int // the VMs and templates that it began with
}

func withProfile(profile pvesim.Latency) pvesim.Scenario {
	scenario := pvesim.Default()
	scenario.Latency = profile
	return scenario
}

func (b bench) newCluster(scenario pvesim.Scenario) (*cluster, error) {
	dir, err := os.MkdirTemp(b.dir, "cluster-")
	if err != nil {
		return nil, err
	}
	sim, err := pvesim.New(scenario)
	if err != nil {
		return nil, err
	}
	ca := filepath.Join(dir, "ca.pem")
	if err = sim.Listen("127.0.0.1:0"); err == nil {
		err = os.WriteFile(ca, sim.CA(), 0o600)
	}
	if err != nil {
		sim.Close()
		return nil, err
	}
	env := []string{
		"PROXMOX_VE_ENDPOINT=" + sim.Endpoint(), "PROXMOX_VE_API_TOKEN=" + sim.Token(), "PROXMOX_VE_CA_FILE=" + ca,
	}
	return &cluster{sim, process{env: env}, len(sim.State().VMs)}, nil
}

// outcome is a checked run, and what the cluster saw of it.
type outcome struct {
	usage
	requests []pvesim.Request
	journal  []pvesim.Effect
	timeouts int // at locks
}

// up runs seedd on a new cluster.
func (b bench) up(scenario pvesim.Scenario, w work) (outcome, error) {
	c, err := b.newCluster(scenario)
	if err != nil {
		return outcome{}, err
	}
	defer c.Close()
	return b.upOn(c, w)
}

func (b bench) upOn(c *cluster, w work) (outcome, error) {
	requests, effects := len(c.Requests()), len(c.Journal())
	used, err := c.run(b.seedd, "up", w.manifest)
	if err == nil {
		err = c.checkRunning(w)
	}
	if err == nil {
		err = c.checkVerified(w)
	}
	return outcome{used, c.Requests()[requests:], c.Journal()[effects:], c.LockTimeouts()}, err
}

// peerUp runs the peer on a new cluster.
func (b bench) peerUp(scenario pvesim.Scenario, w work) (outcome, error) {
	c, err := b.newCluster(scenario)
	if err != nil {
		return outcome{}, err
	}
	defer c.Close()
	used, err := c.run(b.peer, w.files)
	if err == nil {
		err = c.checkRunning(w)
	}
	return outcome{used, c.Requests(), c.Journal(), c.LockTimeouts()}, err
}

// checkRunning is asked of both programs: the VMs and no more, spread over the nodes, each running with its own seed.
func (c *cluster) checkRunning(w work) error {
	state := c.State()
	if made := len(state.VMs) - c.others; made != len(w.seeds) {
		return fmt.Errorf("%d VMs were made, not %d", made, len(w.seeds))
	}
	nodes := map[string]bool{}
	for _, s := range w.seeds {
		vm := named(state, s.VM)
		seeded := slices.ContainsFunc(vm.Media, func(m pvesim.Medium) bool {
			iso, found := state.ISO(vm.Node, m.Volume)
			return found && bytes.Contains(iso.Bytes(), s.ownLine())
		})
		if !vm.Running || !seeded {
			return fmt.Errorf("%s is not running with its own seed", s.VM)
		}
		nodes[vm.Node] = true
	}
	if len(nodes) < min(len(w.seeds), len(c.Endpoints())) {
		return fmt.Errorf("the VMs are on only %d nodes", len(nodes))
	}
	return nil
}

// checkVerified is asked of seedd alone: each guest sees one disc, whose hash the cluster checked before the start.
func (c *cluster) checkVerified(w work) error {
	hashed, booted := map[string]bool{}, map[string]string{}
	for _, e := range c.Journal() {
		switch {
		case e.Kind == pvesim.FileHashed:
			hashed[e.SHA256] = true
		case e.Kind == pvesim.VMStarted && len(e.Media) == 1 && hashed[e.Media[0].SHA256]:
			booted[e.Name] = e.Media[0].SHA256
		}
	}
	for _, s := range w.seeds {
		if booted[s.VM] != s.SHA256 {
			return fmt.Errorf("%s did not start with exactly one seed, verified by hash", s.VM)
		}
	}
	return nil
}

func named(state pvesim.State, name string) pvesim.VMState {
	for _, vm := range state.VMs {
		if vm.Name == name {
			return vm
		}
	}
	return pvesim.VMState{}
}

// Package pvesim simulates a Proxmox VE cluster, faults included, for tests, benchmarks and demonstrations.
//
// It answers the real API over HTTPS ([Cluster.Listen]) or in memory ([Cluster.Transport], [Cluster.DialContext]).
// The in-memory ways work under testing/synctest if the cluster is made and closed inside the bubble.
// docs/simulator.md says which behaviour was measured, which was read from source and which is assumed.
package pvesim

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"
)

// Cluster is a running simulated cluster. Its methods are safe for concurrent use.
type Cluster struct {
	w       *world
	sockets sockets
}

// world is all simulated state. One mutex guards it, and whatever runs in the cluster holds that mutex except
// while it waits, so a handler reads like the sequential program that it stands for.
type world struct {
	zone     zone
	mu       sync.Mutex
	scenario Scenario
	version  Version
	latency  Latency
	born     time.Time

	nodes    []*node
	storages []*storage
	vms      map[int]*vm
	access   accessList
	pools    map[string]Pool
	locks    map[lockKey]*lock
	tasks    map[string]*task
	faults   []*armedFault
	spools   []*spool
	reports  statusReports
	web      http.RoundTripper // nil while the nodes reach no other host

	// Separate streams keep one kind of chance from shifting another.
	jitter, ids, order *rand.Rand
	lastPID            int

	requests     []Request
	journal      []Effect
	lockTimeouts int

	procs   map[*proc]struct{}
	busy    int
	idle    *sync.Cond
	closed  chan struct{}
	running sync.WaitGroup
}

// New starts the cluster that the scenario describes. It opens no socket.
func New(s Scenario) (*Cluster, error) {
	if err := s.check(); err != nil {
		return nil, fmt.Errorf("scenario: %w", err)
	}
	w := &world{
		scenario: s, version: s.Version, latency: s.Latency, born: time.Now(),
		vms: map[int]*vm{}, pools: map[string]Pool{}, locks: map[lockKey]*lock{}, tasks: map[string]*task{},
		access: newAccessList(), procs: map[*proc]struct{}{}, closed: make(chan struct{}), lastPID: 1000,
		jitter: rand.New(rand.NewPCG(s.Seed, 1)), ids: rand.New(rand.NewPCG(s.Seed, 2)),
		order: rand.New(rand.NewPCG(s.Seed, 3)),
	}
	w.idle = sync.NewCond(&w.mu)
	c := &Cluster{w: w}
	c.sockets = sockets{
		addresses: map[*node]string{}, listeners: map[*node]net.Listener{}, conns: map[net.Conn]*node{},
		identity: sync.OnceValue(c.makeIdentity),
	}
	w.mu.Lock()
	err := w.populate(s)
	w.mu.Unlock()
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("scenario: %w", err)
	}
	return c, nil
}

func (w *world) populate(s Scenario) error {
	for i, n := range s.Nodes {
		w.nodes = append(w.nodes, newNode(n, i))
	}
	for _, p := range s.Pools {
		w.pools[p.Name] = p
	}
	addTemplate := func(t VM) error {
		t.Template = true
		return w.addVM(t)
	}
	for _, err := range []error{
		each(s.Storages, w.addStorage), each(s.Users, w.addUser), each(s.Tokens, w.addToken), each(s.Files, w.putFile),
		each(s.Templates, addTemplate), each(s.VMs, w.addVM), each(s.Faults, w.addFault), each(s.Locks, w.scheduleLock),
	} {
		if err != nil {
			return err
		}
	}
	w.journal = nil
	w.reportStatus(w.born)
	return nil
}

func each[T any](items []T, do func(T) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}

// Close ends every task, request and listener, and returns once nothing of the cluster runs.
func (c *Cluster) Close() {
	w := c.w
	w.mu.Lock()
	if !w.isClosed() {
		close(w.closed)
		for p := range w.procs {
			p.kill()
		}
	}
	w.mu.Unlock()
	c.sockets.close()
	w.running.Wait()
}

// Wait returns once no task runs and no request is being handled, including requests whose client has gone.
func (c *Cluster) Wait() {
	c.w.enter()
	defer c.w.leave()
	for c.w.busy > 0 {
		c.w.idle.Wait()
	}
}

// Token returns the scenario's first token as user@realm!name=secret, or "" if it has none.
func (c *Cluster) Token() string {
	if len(c.w.scenario.Tokens) == 0 {
		return ""
	}
	return c.w.scenario.Tokens[0].String()
}

// enter takes the world's mutex. The status daemon has no goroutine: its overdue report is made here, before
// anything can change.
func (w *world) enter() {
	w.mu.Lock()
	w.catchUpReports()
}

func (w *world) leave() { w.mu.Unlock() }

func (w *world) isClosed() bool {
	select {
	case <-w.closed:
		return true
	default:
		return false
	}
}

func (w *world) finishWork() {
	if w.busy--; w.busy == 0 {
		w.idle.Broadcast()
	}
}

// vary returns d changed by a seeded share of up to the latency's jitter, either way.
func (w *world) vary(d time.Duration) time.Duration {
	return time.Duration(float64(d) * (1 + w.latency.Jitter*(2*w.jitter.Float64()-1)))
}

func (w *world) nextPID() int {
	w.lastPID++
	return w.lastPID
}

func (w *world) randomHex() string {
	return fmt.Sprintf("%016x%016x", w.ids.Uint64(), w.ids.Uint64())
}

func (w *world) randomUUID() string {
	h := w.randomHex()
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

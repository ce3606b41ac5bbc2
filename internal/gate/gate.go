// Package gate queues work where Proxmox would lock it, so that nothing waits out a lock's ten seconds on the server.
package gate

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Work that passes a lock this quickly leaves room for more, and work this slow comes near the lock's timeout.
const (
	quick = 2 * time.Second
	slow  = 6 * time.Second
)

// Key names a gate and gives its widths.
type Key struct {
	name          string
	start, widest int
	adapts        bool
}

func (k Key) String() string { return k.name }

// Storage mirrors a storage's lock, which is cluster-wide if the storage is shared.
func Storage(node, storage string, shared bool) Key {
	if !shared {
		storage += " on " + node
	}
	return Key{name: "storage " + storage, start: 2, widest: 4, adapts: true}
}

// UserFile mirrors the cluster-wide lock that every destroy, and every clone into a pool, takes.
func UserFile() Key {
	return Key{name: "the cluster's pool and permission file", start: 4, widest: 8, adapts: true}
}

// Workers leaves one of a node's three API workers free for everything else.
func Workers(node string) Key { return Key{name: "a worker on " + node, start: 2, widest: 2} }

// Agent keeps guests that do not answer from occupying more than one of a node's workers.
func Agent(node string) Key { return Key{name: "guest agents on " + node, start: 1, widest: 1} }

// Transfers bounds the uploads to a node, and with them the seeds in memory.
func Transfers(node string) Key { return Key{name: "uploads to " + node, start: 4, widest: 4} }

// Power bounds the VMs that a node starts or stops at once.
func Power(node string) Key { return Key{name: "starts and stops on " + node, start: 8, widest: 8} }

// Migrations bounds the disks that leave a node at once, since they share its link.
func Migrations(node string) Key { return Key{name: "migrations from " + node, start: 3, widest: 3} }

// Only admits one at a time to whatever the name stands for.
func Only(name string) Key { return Key{name: name, start: 1, widest: 1} }

// Set is all the gates of a process. The zero Set is ready to use.
type Set struct {
	mu    sync.Mutex
	gates map[Key]*gate
}

type gate struct {
	key    Key
	width  int
	inside int
	calm   int // passes since the width last changed
	queue  []*Pass
}

// Pass is a place in one or more gates.
type Pass struct {
	set      *Set
	gates    []*gate
	admitted chan struct{}
	entered  time.Time
	left     bool
}

// Request says which gates some work needs.
type Request struct {
	Keys []Key
	// Finishing puts the work ahead of the queue, so that begun VMs are done before more are begun.
	Finishing bool
	// Queued, if set, is told of a gate that has no room.
	Queued func(Key)
}

// Enter waits until every gate has room, and takes them all at once. So it holds none while it waits.
func (s *Set) Enter(ctx context.Context, req Request) (*Pass, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	pass, full := s.join(req)
	if full == nil {
		return pass, nil
	}
	if req.Queued != nil {
		req.Queued(full.key)
	}
	select {
	case <-pass.admitted:
		return pass, nil
	case <-ctx.Done():
		pass.leave(func(*gate) {})
		return nil, ctx.Err()
	}
}

func (s *Set) join(req Request) (pass *Pass, full *gate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gates == nil {
		s.gates = map[Key]*gate{}
	}
	pass = &Pass{set: s, admitted: make(chan struct{})}
	for _, key := range req.Keys {
		if s.gates[key] == nil {
			s.gates[key] = &gate{key: key, width: key.start}
		}
		if g := s.gates[key]; !slices.Contains(pass.gates, g) {
			pass.gates = append(pass.gates, g)
		}
	}
	if full = pass.firstFull(); full == nil {
		pass.admit()
		return pass, nil
	}
	for _, g := range pass.gates {
		if req.Finishing {
			g.queue = slices.Insert(g.queue, 0, pass)
		} else {
			g.queue = append(g.queue, pass)
		}
	}
	return pass, full
}

func (p *Pass) firstFull() *gate {
	for _, g := range p.gates {
		if g.inside >= g.width {
			return g
		}
	}
	return nil
}

func (p *Pass) admit() {
	p.dequeue()
	for _, g := range p.gates {
		g.inside++
	}
	p.entered = time.Now()
	close(p.admitted)
}

func (p *Pass) dequeue() {
	for _, g := range p.gates {
		if i := slices.Index(g.queue, p); i >= 0 {
			g.queue = slices.Delete(g.queue, i, i+1)
		}
	}
}

// Leave frees the place, and fits the gates to how the work went: crowded means that it timed out on a lock.
// Only the first call counts.
func (p *Pass) Leave(crowded bool) {
	p.leave(func(g *gate) { g.adapt(crowded, time.Since(p.entered)) })
}

func (p *Pass) leave(learn func(*gate)) {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	if p.left {
		return
	}
	p.left = true
	p.dequeue()
	for _, g := range p.gates {
		if !p.entered.IsZero() {
			g.inside--
			learn(g)
		}
	}
	for _, g := range p.gates {
		g.admitWaiting()
		if !g.key.adapts && g.inside == 0 && len(g.queue) == 0 {
			delete(p.set.gates, g.key)
		}
	}
}

func (g *gate) admitWaiting() {
	for i := 0; i < len(g.queue) && g.inside < g.width; {
		if next := g.queue[i]; next.firstFull() == nil {
			next.admit()
		} else {
			i++
		}
	}
}

func (g *gate) adapt(crowded bool, took time.Duration) {
	// Work that is slow by nature says little, so the gate only tries one more now and then.
	const slowPassesToWiden = 16
	if !g.key.adapts {
		return
	}
	before := g.width
	g.calm++
	switch {
	case crowded:
		g.width, g.calm = max(1, g.width/2), 0
	case took > slow:
		g.width, g.calm = max(1, g.width-1), 0
	case took < quick, g.calm >= slowPassesToWiden && g.width < g.key.start:
		g.width = min(g.width+1, g.key.widest)
	}
	if g.width != before {
		g.calm = 0
	}
}

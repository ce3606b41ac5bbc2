// Package gate queues work where Proxmox would lock it, so that nothing waits out a lock's ten seconds on the server.
package gate

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Work that passes a lock this quickly leaves room for more, and work this slow comes near the lock's timeout.
const (
	quick = 2 * time.Second
	slow  = 6 * time.Second
)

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

	// A paced gate admits nobody while its latest entrant has a head start.
	leader *Pass
	crowd  int // if set, paced work needs no head start, and this bounds the width
	pacers map[string]*pacer
}

func (g *gate) full() bool { return g.inside >= g.width || g.leader != nil }

// Pass is a place in one or more gates.
type Pass struct {
	set      *Set
	gates    []*gate
	work     Work
	company  bool // it was inside a paced gate together with another
	timers   []*time.Timer
	admitted chan struct{}
	entered  time.Time
	left     bool
}

// Request says which gates some work needs.
type Request struct {
	Keys []Key
	// Finishing puts the work ahead of the queue, so that begun VMs are done before more are begun.
	Finishing bool
	// Work, if set, lets the next follow into a shared storage's gate before this has ended.
	Work Work
	// Queued, if set, is told of a gate that has no room.
	Queued func(Key)
}

// Enter waits until every gate has room, and takes them all at once. So it holds none while it waits.
// Defer the pass's Abandon at once, so that a panic cannot keep the place.
func (s *Set) Enter(ctx context.Context, req Request) (*Pass, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	pass, full := s.join(req)
	if full == nil {
		return pass, nil
	}
	// The place is given up on every other way out, a panic in Queued included.
	entered := false
	defer func() {
		if !entered {
			pass.Abandon()
		}
	}()
	if req.Queued != nil {
		req.Queued(full.key)
	}
	select {
	case <-pass.admitted:
		entered = true
		return pass, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for %s: %w", full.key, ctx.Err())
	}
}

func (s *Set) join(req Request) (pass *Pass, full *gate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gates == nil {
		s.gates = map[Key]*gate{}
	}
	pass = &Pass{set: s, work: req.Work, admitted: make(chan struct{})}
	for _, key := range req.Keys {
		if s.gates[key] == nil {
			s.gates[key] = &gate{key: key, width: key.start, pacers: map[string]*pacer{}}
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
		if g.full() {
			return g
		}
	}
	return nil
}

func (p *Pass) admit() {
	p.dequeue()
	for _, g := range p.gates {
		if g.inside++; g.key.paced {
			p.lead(g)
		}
	}
	p.entered = time.Now()
	close(p.admitted)
}

func (p *Pass) lead(g *gate) {
	g.leader, p.company = p, p.company || g.inside > 1
	if p.work.Kind == "" {
		return
	}
	if g.pacers[p.work.Kind] == nil {
		g.pacers[p.work.Kind] = &pacer{least: p.work.Share, share: p.work.Share}
	}
	pacer := g.pacers[p.work.Kind]
	if p.work.Turns > 0 {
		g.crowd = pacer.crowd(p.work.Turns)
	}
	if g.crowd > 0 {
		g.leader = nil
	} else if headStart, ok := pacer.headStart(); ok {
		p.timers = append(p.timers, time.AfterFunc(headStart, func() {
			p.set.mu.Lock()
			defer p.set.mu.Unlock()
			p.stopLeading(g)
			g.admitWaiting()
		}))
	}
}

func (p *Pass) stopLeading(g *gate) {
	if g.leader == p {
		g.leader = nil
	}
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
	p.leave(func(g *gate) {
		took := time.Since(p.entered)
		g.adapt(crowded, took)
		if pacer := g.pacers[p.work.Kind]; pacer != nil {
			pacer.learn(took, !p.company && g.inside == 0)
		}
	})
}

// Abandon frees the place after work that failed for another reason, and so tells nothing about the lock.
func (p *Pass) Abandon() { p.leave(func(*gate) {}) }

func (p *Pass) leave(learn func(*gate)) {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	if p.left {
		return
	}
	p.left = true
	p.dequeue()
	for _, timer := range p.timers {
		timer.Stop()
	}
	for _, g := range p.gates {
		if !p.entered.IsZero() {
			g.inside--
			p.stopLeading(g)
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
	for i := 0; i < len(g.queue) && !g.full(); {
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
	case g.crowd > 0:
		if g.calm >= g.width {
			g.width++
		}
		g.width = min(g.width, g.crowd, g.key.widest)
	case took > slow:
		g.width, g.calm = max(1, g.width-1), 0
	case took < quick, g.calm >= slowPassesToWiden && g.width < g.key.start:
		g.width = min(g.width+1, g.key.widest)
	}
	if g.width != before {
		g.calm = 0
	}
}

// Package gate queues work where Proxmox would lock it, so that little waits out a lock's ten seconds on the server.
package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
)

// Set is all the gates of a process. The zero Set is ready to use.
type Set struct {
	// LockWidth, if set before the first use, is how many the gate of each lock admits, whatever the waits.
	LockWidth int

	mu    sync.Mutex
	gates map[Key]*gate
}

// A gate exists only while it is in use, so what it has learnt never goes stale.
type gate struct {
	key   Key
	queue []*Pass
	rule
}

// A rule knows who is inside a gate, and says when there is room.
type rule interface {
	full() bool
	empty() bool
	enter(*Pass)
	leave(*Pass)
}

// fixed is the rule of a gate with a set width.
type fixed struct{ width, inside int }

func (f *fixed) full() bool  { return f.inside >= f.width }
func (f *fixed) empty() bool { return f.inside == 0 }
func (f *fixed) enter(*Pass) { f.inside++ }
func (f *fixed) leave(*Pass) { f.inside-- }

// Request says which gates some work needs.
type Request struct {
	Keys []Key
	// Kind names a task whose like take about as long. The next may follow it to a lock before it has ended. Work
	// without a kind is never followed early, and all of its time is taken for waiting.
	Kind string
	// Orderly says that a cluster-wide lock favours those who have waited longest, so that more may wait there.
	Orderly bool
	// Finishing puts the work ahead of the queue, so that begun VMs are done before more are begun.
	Finishing bool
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
	pass = &Pass{set: s, kind: req.Kind, orderly: req.Orderly, admitted: make(chan struct{})}
	for _, key := range req.Keys {
		if g := s.gate(key); !slices.Contains(pass.gates, g) {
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

func (s *Set) gate(key Key) *gate {
	if s.gates[key] != nil {
		return s.gates[key]
	}
	g := &gate{key: key, rule: newCrowd(key.polled)}
	if width := cmp.Or(key.width, s.LockWidth); width > 0 {
		g.rule = &fixed{width: width}
	}
	if s.gates == nil {
		s.gates = map[Key]*gate{}
	}
	s.gates[key] = g
	return g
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

package gate

import (
	"slices"
	"time"
)

// Pass is a place in one or more gates.
type Pass struct {
	set      *Set
	gates    []*gate
	kind     string
	orderly  bool
	admitted chan struct{}
	entered  time.Time
	left     bool
	ending   ending

	// As its task's log shows them.
	served bool
	waited time.Duration
}

type ending int

const (
	abandoned ending = iota
	succeeded
	timedOut
)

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
	p.entered = time.Now()
	for _, g := range p.gates {
		g.enter(p)
	}
	close(p.admitted)
}

func (p *Pass) dequeue() {
	for _, g := range p.gates {
		if i := slices.Index(g.queue, p); i >= 0 {
			g.queue = slices.Delete(g.queue, i, i+1)
		}
	}
}

func (p *Pass) age() time.Duration { return time.Since(p.entered) }

// AtLock reports whether any of the gates stands for a lock.
func (p *Pass) AtLock() bool {
	return slices.ContainsFunc(p.gates, func(g *gate) bool { return g.key.width == 0 })
}

// Saw tells the gates what the task's log shows: whether it has had its turn at the lock, and its longest wait.
func (p *Pass) Saw(served bool, waited time.Duration) {
	p.update(func() {
		news := served && !p.served
		p.served, p.waited = served, waited
		for _, g := range p.gates {
			if c, atLock := g.rule.(*crowd); atLock {
				c.saw(p, news)
			}
		}
	})
}

// Leave frees the place, and fits the gates to how the work went: crowded means that it timed out on a lock.
// Only the first call counts.
func (p *Pass) Leave(crowded bool) {
	if crowded {
		p.leave(timedOut)
	} else {
		p.leave(succeeded)
	}
}

// Abandon frees the place after work that failed for another reason, and so tells nothing about the lock.
func (p *Pass) Abandon() { p.leave(abandoned) }

func (p *Pass) leave(how ending) {
	p.update(func() {
		p.left, p.ending = true, how
		p.dequeue()
		for _, g := range p.gates {
			if !p.entered.IsZero() {
				g.leave(p)
			}
		}
	})
}

// reviewIn looks for room again after that time, and from then on at each of Proxmox's retries.
func (p *Pass) reviewIn(delay time.Duration) {
	time.AfterFunc(delay, func() { p.update(func() { p.reviewIn(retryDelay) }) })
}

// update changes a pass that has not left, and admits whoever then has room.
func (p *Pass) update(change func()) {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	if p.left {
		return
	}
	change()
	for _, g := range p.gates {
		if g.admitWaiting(); g.empty() && len(g.queue) == 0 {
			delete(p.set.gates, g.key)
		}
	}
}

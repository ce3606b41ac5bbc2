package gate

import (
	"math"
	"slices"
	"time"
)

const (
	// lockTimeout is how long Proxmox waits for a lock.
	lockTimeout = 10 * time.Second
	// A crowd is sized for these waits. Where a lock goes to any waiter, some wait much longer than the last one did.
	usualWait   = 6 * time.Second
	orderlyWait = 8 * time.Second
	starving    = time.Second
	// Proxmox aborts what holds a cluster-wide lock for this long, so older work is stuck on something else.
	longestHold = time.Minute
	widest      = 12
)

// crowd is the rule at a lock. Whoever waits there keeps it from going idle, so the gate admits as many as would each
// get their turn in time, judging by the waits that their logs show. Work that has had its turn no longer counts.
type crowd struct {
	inside         []*visit
	width          int           // how many may be on their way to the lock, or waiting there
	turn           time.Duration // what each of those adds to a wait, at worst
	allowed        time.Duration // the wait that it is sized for
	most           int           // how many may be inside at all, where one holds the lock longer than another waits
	calm, patience int           // passes since that was set, and after how many it is raised
	sinceTimeout   int           // passes
	pacer          *pacer        // nil unless the lock is polled
}

// visit is a pass inside one lock's gate.
type visit struct {
	*Pass
	rivals int // at the lock when it entered or had its turn, itself included
	step
}

func newCrowd(polled bool) *crowd {
	c := &crowd{width: 2, patience: 2, sinceTimeout: 2, allowed: usualWait, most: math.MaxInt}
	if polled {
		// Here two that meet cost a second.
		c.width, c.pacer = 1, &pacer{kinds: map[string]*pace{}}
	}
	return c
}

func (c *crowd) empty() bool { return len(c.inside) == 0 }

func (c *crowd) full() bool {
	inside := slices.DeleteFunc(slices.Clone(c.inside), (*visit).stuck)
	switch {
	case len(inside) >= c.most:
		return true
	case len(inside) == 1 && inside[0].age() >= brief:
		// One late reply must not hold up everything.
		return false
	case c.pacer == nil && slices.ContainsFunc(inside, (*visit).starves):
		// A node's own lock passes to a waiter at once, so newcomers gain nothing, and might be served first.
		return true
	case c.pacer.applies():
		return c.pacer.full(inside)
	case c.turn > c.allowed/3 && len(inside) > 1:
		// Turns this long leave time for only one to wait, and a clone comes back to the lock for its next disk.
		return true
	}
	return c.atLock() >= c.width
}

func (c *crowd) atLock() (count int) {
	for _, v := range c.inside {
		if !v.served && !v.stuck() {
			count++
		}
	}
	return count
}

func (c *crowd) enter(p *Pass) {
	v := &visit{Pass: p, rivals: c.atLock() + 1}
	c.inside = append(c.inside, v)
	if p.orderly && c.pacer != nil {
		c.allowed = orderlyWait
	}
	c.pacer.enter(v, c.inside)
	p.reviewIn(brief)
}

func (v *visit) hasWaited() bool { return v.waited > 0 }

func (v *visit) stuck() bool { return v.age() > longestHold }

func (v *visit) starves() bool { return !v.served && v.waited >= starving }

func (v *visit) wait() time.Duration {
	if v.kind == "" {
		return max(v.waited, v.age())
	}
	return v.waited
}

func (c *crowd) saw(p *Pass, newlyServed bool) {
	if p.served && p.waited == 0 {
		c.pacer.stillRuns(p)
	}
	if !newlyServed {
		return
	}
	// Latecomers may have been served first, so they share its wait.
	v := c.inside[c.index(p)]
	v.rivals = max(v.rivals, c.atLock())
	// One that has met nobody says nothing about how long it holds the lock, and one that waited may wait again.
	c.resize(len(c.inside) > 1 && p.waited == 0)
}

func (c *crowd) index(p *Pass) int {
	return slices.IndexFunc(c.inside, func(v *visit) bool { return v.Pass == p })
}

func (c *crowd) leave(p *Pass) {
	i := c.index(p)
	switch p.ending {
	case succeeded:
		// A quick call between tasks that wait is no sign of room.
		c.resize(p.kind != "" || !slices.ContainsFunc(c.inside, (*visit).hasWaited))
		c.pacer.ended(c.inside[i])
		c.sinceTimeout++
		if c.calm++; c.calm%c.patience == 0 && c.most < math.MaxInt {
			c.most++
		}
	case timedOut:
		p.waited = lockTimeout
		c.resize(false)
		holds := func(v *visit) bool { return v.Pass != p && v.age()-v.waited >= lockTimeout }
		// One timeout may be bad luck, and working one at a time can cost half of the speed.
		if c.width == 1 && c.sinceTimeout < 2 && slices.ContainsFunc(c.inside, holds) {
			c.most, c.calm, c.patience = len(c.inside)-1, 0, min(4*c.patience, 128)
		}
		c.sinceTimeout = 0
	case abandoned:
	}
	c.inside = slices.Delete(c.inside, i, i+1)
}

// resize follows a worse wait at once, and forgets it slowly unless it now seems to have been a stranger's doing.
func (c *crowd) resize(widen bool) {
	var worst time.Duration
	for _, v := range c.inside {
		if !v.stuck() {
			worst = max(worst, v.wait()/time.Duration(max(v.rivals, c.atLock())))
		}
	}
	if worst < c.turn/4 {
		c.turn -= c.turn / 4
	} else {
		c.turn = max(worst, c.turn-c.turn/50)
	}
	if widen && !c.pacer.applies() {
		c.width++
	}
	c.width = max(1, min(c.width, widest, int(c.allowed/max(c.turn, time.Millisecond))))
}

package gate

import (
	"slices"
	"time"
)

const (
	// retryDelay is how long Proxmox sleeps when it finds a cluster-wide lock taken. It keeps no queue for them.
	retryDelay = time.Second
	// Work this brief loses far more by such a sleep than it takes.
	brief = retryDelay / 2
	// More than this many asleep at the lock would mostly meet each other.
	mostAsleep = 4
)

// pacer is the rule for brief work at a polled lock: one follows another, closer each time, until two meet there.
// A nil pacer never applies.
type pacer struct {
	kinds map[string]*pace
	last  *visit // of those that have a kind
}

// pace is what is known of one kind of work.
type pace struct {
	quickest  time.Duration
	headStart time.Duration
	found     bool // a shorter head start has been seen to fail
}

// step is how a visit is paced.
type step struct {
	headStart   time.Duration
	ahead       *visit // the task that it closely followed, whose head start it puts to the test
	undisturbed bool   // nobody slept at the lock when it entered
	counted     bool   // as a sleeper
}

// overdue is the age at which work is taken to sleep at the lock.
func (p *pace) overdue() time.Duration { return p.quickest * 7 / 4 }

func (p *pacer) applies() bool {
	if p == nil {
		return false
	}
	for _, kind := range p.kinds {
		if kind.quickest >= brief {
			return false
		}
	}
	return true
}

func (p *pacer) enter(v *visit, inside []*visit) {
	if p == nil {
		return
	}
	if v.headStart = brief; p.kinds[v.kind] != nil {
		v.headStart = p.kinds[v.kind].headStart
	}
	if p.last != nil && p.last.age() < 2*p.last.headStart && p.kinds[p.last.kind] != nil {
		v.ahead, v.undisturbed = p.last, !slices.ContainsFunc(inside, p.asleep)
	}
	if v.kind != "" {
		p.last = v
	}
	v.reviewIn(v.headStart)
}

func (p *pacer) asleep(v *visit) bool {
	return p.kinds[v.kind] != nil && v.age() >= p.kinds[v.kind].overdue()
}

// full also learns from those whom it finds asleep, which is long before they end.
func (p *pacer) full(inside []*visit) bool {
	sleepers, keepClear := 0, false
	for _, v := range inside {
		keepClear = keepClear || v.age() < v.headStart || (p.kinds[v.kind] == nil && len(inside) > 1)
		if !p.asleep(v) {
			continue
		}
		if sleepers++; v.ahead != nil && !v.counted {
			v.counted = true
			p.kinds[v.ahead.kind].lengthen(v.ahead.headStart, v.undisturbed)
		}
		// A sleeper that woke to a taken lock would sleep again, and one that took it would put the next to sleep.
		margin := min(v.headStart, p.kinds[v.kind].headStart)
		keepClear = keepClear || (v.age()-v.age().Round(retryDelay)).Abs() < margin
	}
	return keepClear || sleepers >= mostAsleep
}

// stillRuns finds out early that a new kind of work is not brief.
func (p *pacer) stillRuns(pass *Pass) {
	if p != nil && p.kinds[pass.kind] == nil && pass.age() >= brief {
		p.kinds[pass.kind] = &pace{quickest: pass.age(), headStart: pass.age()}
	}
}

func (p *pacer) ended(v *visit) {
	if p == nil {
		return
	}
	took := v.age()
	if p.kinds[v.kind] == nil {
		p.kinds[v.kind] = &pace{quickest: took, headStart: took}
	}
	own := p.kinds[v.kind]
	own.quickest = min(own.quickest, took)
	if own.headStart = min(own.headStart, own.overdue()); v.kind == "" {
		own.headStart = own.overdue()
	}

	// It proves nothing if the one ahead has not had the lock yet.
	if v.ahead != nil && v.ahead.kind == v.kind && v.ahead.left && !p.asleep(v) {
		own.shorten(v.ahead.headStart)
	}
	v.ahead = nil
}

func (p *pace) shorten(passed time.Duration) {
	if p.found {
		p.headStart -= p.headStart / 200
	} else {
		p.headStart = min(p.headStart, passed*6/7)
	}
}

// lengthen takes a smaller step if the collision may have been with a sleeper that woke.
func (p *pace) lengthen(failed time.Duration, undisturbed bool) {
	if p.found = true; undisturbed {
		p.headStart = max(p.headStart, failed*8/7)
	} else {
		p.headStart = max(p.headStart, failed*21/20)
	}
}

package pve

import (
	"sync"
	"time"
)

const (
	shortestPoll = 30 * time.Millisecond
	longestPoll  = 4850 * time.Millisecond
	// Most tasks end between firstPoll and eagerPolling, so a kind that was never timed is then polled often.
	firstPoll    = 90 * time.Millisecond
	eagerPoll    = 12 * time.Millisecond
	eagerPolling = 400 * time.Millisecond
)

// pace learns how long each kind of task takes, so that most are polled once, just after they end.
type pace struct {
	mu    sync.Mutex
	kinds map[taskKind]*estimate
}

type taskKind struct {
	of       TaskType
	template string
}

type estimate struct {
	duration time.Duration
	hits     int // tasks in a row that had ended by their first poll
}

// schedule times the polls of one task.
type schedule struct {
	pace     *pace
	estimate *estimate
	expected time.Duration
	began    time.Time
	polls    int
	ranUntil time.Duration // when it was last seen running
}

func (p *pace) begin(upid UPID, followed bool) *schedule {
	s := &schedule{pace: p, estimate: &estimate{}, began: time.Now()}
	if followed {
		// The caller wants to hear of the copy's beginning, not only of its end.
		s.expected = firstPoll
		return s
	}
	kind := taskKind{of: upid.Type()}
	if kind.of == TaskClone {
		kind.template = upid.ID()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.kinds == nil {
		p.kinds = map[taskKind]*estimate{}
	}
	if p.kinds[kind] == nil {
		p.kinds[kind] = s.estimate
	}
	s.estimate = p.kinds[kind]
	s.expected = s.estimate.duration
	return s
}

// next returns the time until the next poll.
func (s *schedule) next() time.Duration {
	s.polls++
	s.ranUntil = time.Since(s.began)
	overdue := s.ranUntil - s.expected
	switch {
	case s.expected == 0 && s.polls == 1:
		return firstPoll
	case s.expected == 0 && overdue < eagerPolling:
		return eagerPoll
	case overdue < 0:
		return min(-overdue, longestPoll)
	}
	return min(max(shortestPoll, s.expected/8, overdue*3/5), longestPoll)
}

// end moves the estimate. A poll that finds a task ended tells only an upper bound, so the
// estimate creeps down while first polls hit, and steps up when one misses.
func (s *schedule) end() {
	const longStreak = 8
	seen := time.Since(s.began)
	s.pace.mu.Lock()
	defer s.pace.mu.Unlock()
	e := s.estimate
	switch {
	case e.duration == 0:
		e.duration = (s.ranUntil + seen) / 2
	case s.polls > 1:
		e.hits = 0
		e.duration = min(max(e.duration/2, (e.duration+seen)/2), 2*e.duration)
	case e.hits >= longStreak:
		e.duration -= e.duration / 8
	default:
		e.hits++
		e.duration -= e.duration / 64
	}
	e.duration = min(max(e.duration, shortestPoll), longestPoll)
}

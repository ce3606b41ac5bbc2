package jobs

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
	"sync"
	"time"

	"seedd/internal/report/event"
	"seedd/internal/service/database"
)

const (
	// pollEvery is how soon the work of another replica is noticed.
	pollEvery    = 250 * time.Millisecond
	slowestPoll  = 5 * time.Second
	eventsAtOnce = 500
)

// Follow yields a job now and whenever it may have changed or gained events. The last thing that it yields is the
// ended job, or an error.
func (q *Queue) Follow(ctx context.Context, id string) iter.Seq2[Job, error] {
	return func(yield func(Job, error) bool) {
		changed, unsubscribe := q.changes.subscribe(id)
		defer unsubscribe()
		for {
			job, err := q.Get(ctx, id)
			if !yield(job, err) || err != nil || job.Ended() {
				return
			}
			select {
			case <-changed:
			case <-q.nextPoll(job):
			case <-ctx.Done():
				yield(job, ctx.Err())
				return
			}
		}
	}
}

// nextPoll comes later the longer a job has been queued, lest a long queue's followers keep the database busy.
func (q *Queue) nextPoll(job Job) <-chan time.Time {
	switch {
	case !q.db.Shared:
		return nil
	case job.State == Queued:
		return time.After(min(max(time.Since(job.Created)/4, pollEvery), slowestPoll))
	}
	return time.After(pollEvery)
}

// Numbered is an event with its place among those of its job, from 1.
type Numbered struct {
	Number int
	event.Event
}

// Events returns the next few events after the given number. An ended job has all of its events stored.
func (q *Queue) Events(ctx context.Context, id string, after int) ([]Numbered, error) {
	return database.Select(ctx, q.db, func(rows *sql.Rows, e *Numbered) error {
		var text []byte
		if err := rows.Scan(&e.Number, &text); err != nil {
			return err
		}
		return json.Unmarshal(text, &e.Event)
	}, `SELECT number, event FROM seedd_events WHERE job = $1 AND number > $2 ORDER BY number LIMIT $3`, id, after,
		eventsAtOnce)
}

// signals wakes the followers of a job in this process.
type signals struct {
	mu        sync.Mutex
	followers map[string]map[chan struct{}]bool
}

func (s *signals) subscribe(id string) (changed chan struct{}, unsubscribe func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.followers == nil {
		s.followers = map[string]map[chan struct{}]bool{}
	}
	if s.followers[id] == nil {
		s.followers[id] = map[chan struct{}]bool{}
	}
	changed = make(chan struct{}, 1)
	s.followers[id][changed] = true
	return changed, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.followers[id], changed); len(s.followers[id]) == 0 {
			delete(s.followers, id)
		}
	}
}

func (s *signals) send(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for changed := range s.followers[id] {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

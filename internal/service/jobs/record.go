package jobs

import (
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/internal/service/database"
)

// recordEvery is how long events gather before they are stored together.
const recordEvery = 100 * time.Millisecond

// recorder stores the events of an attempt without ever holding the run up.
type recorder struct {
	queue    *Queue
	attempt  *attempt
	log      *slog.Logger
	observer event.Sink
	close    func() // returns once everything is stored

	mu      sync.Mutex
	pending []event.Event
}

func (q *Queue) record(ctx context.Context, a *attempt, log *slog.Logger) *recorder {
	closing, closed := make(chan struct{}), make(chan struct{})
	r := &recorder{queue: q, attempt: a, log: log, close: func() { close(closing); <-closed }}
	if q.config.Observer != nil {
		r.observer = q.config.Observer.Started(a.Job)
	}
	go func() {
		defer close(closed)
		ticker := time.NewTicker(recordEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				r.flush(ctx)
			case <-closing:
				r.flush(ctx)
				return
			}
		}
	}()
	return r
}

func (r *recorder) add(e event.Event) {
	level := slog.LevelDebug
	if e.Kind == event.Retrying || e.Result == report.Failed {
		level = slog.LevelWarn
	}
	r.log.Log(context.Background(), level, "job event",
		"event", e.Kind, "vm", e.VM, "stage", e.Stage, "result", e.Result, "detail", e.Detail)
	if r.observer != nil {
		r.observer(e)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = append(r.pending, e)
}

// flush drops what it cannot store: a gap in a timeline is no reason to fail a job.
func (r *recorder) flush(ctx context.Context) {
	r.mu.Lock()
	events := r.pending
	r.pending = nil
	r.mu.Unlock()
	if len(events) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, r.queue.config.lease)
	defer cancel()
	err := r.queue.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error { return r.store(ctx, tx, events) })
	if err != nil {
		r.log.Warn("cannot store a job's events", "error", err)
	}
	r.queue.changes.send(r.attempt.ID)
}

func (r *recorder) store(ctx context.Context, tx *sql.Tx, events []event.Event) error {
	a := r.attempt
	// The write locks the row, so that no successor can start numbering before these events are in.
	held, err := database.Touch(ctx, tx, `UPDATE seedd_jobs SET lease = lease WHERE ticket = $1`, a.ticket)
	if err != nil || !held {
		return err
	}
	var last int
	err = tx.QueryRowContext(ctx, `SELECT coalesce(max(number), 0) FROM seedd_events WHERE job = $1`, a.ID).Scan(&last)
	if err != nil {
		return err
	}
	for i, e := range events {
		text, err := json.Marshal(e)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO seedd_events (job, number, event) VALUES ($1, $2, $3)`,
			a.ID, last+1+i, string(text))
		if err != nil {
			return err
		}
	}
	return nil
}

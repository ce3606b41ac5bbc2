package jobs

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"seedd/internal/queueing/parallel"
	"seedd/internal/service/database"
)

// maxWeight is the most that the running jobs of a process may weigh together. No job counts for more.
const maxWeight = 32 << 20

// dispatch gives each job whose turn has come to a worker, until drain or ctx ends. Then it waits for the workers.
func (q *Queue) dispatch(ctx context.Context, drain <-chan struct{}) {
	var workers sync.WaitGroup
	defer workers.Wait()
	poll := time.Tick(pollEvery)
	for ctx.Err() == nil && !isClosed(drain) {
		var claimed []*attempt
		err := q.briefly(ctx, func(ctx context.Context) (err error) {
			claimed, err = q.claim(ctx)
			return err
		})
		if err != nil {
			q.config.Log.Error("cannot hand jobs to the workers", "error", err)
		}
		for _, a := range claimed {
			running, release := q.hold(ctx, a)
			workers.Go(func() {
				defer release()
				if err := parallel.Safely(func() error { return q.work(running, a) }); err != nil {
					q.logFor(a.Job).Error("cannot record a job's progress; it will be resumed", "error", err)
				}
			})
		}
		select {
		case <-q.wake:
		case <-poll:
		case <-drain:
		case <-ctx.Done():
		}
	}
}

// claim takes a job for each free worker, among those that are the oldest open ones of their stacks.
func (q *Queue) claim(ctx context.Context) (claimed []*attempt, err error) {
	free, room := q.config.Workers, int64(maxWeight)
	for _, a := range q.attempts() {
		free, room = free-1, room-a.weight
	}
	if free == 0 {
		return nil, nil
	}
	sent := time.Now()
	err = q.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		heavy, err := q.take(ctx, tx, sent, 1, fmt.Sprint("weight > 0 AND weight <= ", room))
		if err != nil {
			return err
		}
		claimed, err = q.take(ctx, tx, sent, free-len(heavy), "weight = 0")
		claimed = append(claimed, heavy...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return claimed, nil
}

func (q *Queue) take(ctx context.Context, tx *sql.Tx, sent time.Time, limit int, which string) ([]*attempt, error) {
	scan := func(rows *sql.Rows, a **attempt) error {
		*a = newAttempt(sent)
		return scanJobAnd(rows, &(*a).Job, &(*a).ticket, &(*a).weight)
	}
	return database.Select(ctx, tx, scan, `
		WITH due AS MATERIALIZED (
			SELECT seq FROM seedd_jobs job WHERE finished = 0 AND state = $1 AND `+which+`
			AND NOT EXISTS (SELECT 1 FROM seedd_jobs WHERE stack = job.stack AND finished = 0 AND seq < job.seq)
			ORDER BY seq LIMIT $2`+q.db.SkipLocked+`)
		UPDATE seedd_jobs SET state = $3, attempts = attempts + 1, ticket = seq + $4, lease = `+q.db.Now+` + $5,
			started = CASE started WHEN 0 THEN $6 ELSE started END
		WHERE seq IN (SELECT seq FROM due) RETURNING `+jobColumns+`, ticket, weight`,
		Queued, limit, Running, rand.Int64N(1<<62), q.config.lease.Milliseconds(), time.Now().UnixMilli())
}

// change is a write after which a job's turn may have come.
func (q *Queue) change(ctx context.Context, change database.Change) error {
	defer q.wakeDispatcher()
	return q.db.Write(ctx, change)
}

func (q *Queue) wakeDispatcher() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

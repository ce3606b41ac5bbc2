package jobs

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"seedd/internal/service/database"
)

const (
	// renewalsPerLease is high because a renewal is also how a cancel from another replica arrives.
	renewalsPerLease = 30
	forgetAtOnce     = 200
)

// tend does the queue's chores until ctx ends.
func (q *Queue) tend(ctx context.Context) {
	ticker := time.NewTicker(q.config.lease / renewalsPerLease)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		q.wakeDispatcher() // another replica may have died before it could issue a ticket
		round, cancel := context.WithTimeout(context.WithoutCancel(ctx), q.config.lease/3)
		err := errors.Join(q.renew(round), q.rescue(round, "lease < "+q.db.Now), q.forget(round), q.scrub(round))
		cancel()
		if err != nil {
			q.config.Log.Error("cannot maintain the queue", "error", err)
		}
	}
}

func (q *Queue) attempts() []*attempt {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Collect(maps.Values(q.held))
}

// renew extends the leases of this process, and abandons the jobs that may by now be someone else's.
func (q *Queue) renew(ctx context.Context) error {
	attempts := q.attempts()
	if len(attempts) == 0 {
		return nil
	}
	began := time.Now()
	cancelling, err := q.extend(ctx, attempts)
	for _, a := range attempts {
		asked, held := cancelling[a.ticket]
		switch {
		case err != nil:
			// The next round may take a third of a lease to fail.
			if time.Since(a.renewed) > q.config.lease/2 {
				a.abandon()
			}
		case !held:
			a.abandon()
		default:
			a.renewed = began
			if asked {
				a.cancel()
			}
		}
	}
	return err
}

// extend returns the tickets that are still good, and whether each one's job is being cancelled.
func (q *Queue) extend(ctx context.Context, attempts []*attempt) (cancelling map[int64]bool, err error) {
	tickets := make([]string, len(attempts))
	for i, a := range attempts {
		tickets[i] = strconv.FormatInt(a.ticket, 10)
	}
	cancelling = map[int64]bool{}
	return cancelling, q.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := database.Select(ctx, tx, func(rows *sql.Rows, asked *bool) error {
			var ticket int64
			err := rows.Scan(&ticket, asked)
			cancelling[ticket] = *asked
			return err
		}, `UPDATE seedd_jobs SET lease = `+q.db.Now+` + $1 WHERE ticket IN (`+strings.Join(tickets, ",")+`)
			RETURNING ticket, cancelling`, q.config.lease.Milliseconds())
		return err
	})
}

// rescue voids the tickets that were taken by a worker that is gone. lapsed is the SQL that says so.
func (q *Queue) rescue(ctx context.Context, lapsed string) error {
	orphaned := `finished = 0 AND ticket IS NOT NULL AND ` + lapsed +
		` AND NOT EXISTS (SELECT 1 FROM river_job WHERE river_job.id = ticket AND river_job.state = 'available')`
	orphans, err := database.Select(ctx, q.db, scanJob, `SELECT `+jobColumns+` FROM seedd_jobs WHERE `+orphaned+` ORDER BY seq`)
	if err != nil {
		return err
	}
	for _, job := range orphans {
		err := q.change(ctx, func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `UPDATE seedd_jobs SET state = $1, ticket = NULL WHERE id = $2 AND `+orphaned, Queued, job.ID)
			return err
		})
		if err != nil {
			return err
		}
		q.logFor(job).Warn("job lost its worker; it will be resumed")
	}
	return nil
}

// forget deletes old jobs, and the tickets of dead workers, which River would keep for ever.
func (q *Queue) forget(ctx context.Context) error {
	return q.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			DELETE FROM seedd_jobs WHERE seq IN (SELECT seq FROM seedd_jobs WHERE finished > 0 AND finished < $1 LIMIT $2)`,
			time.Now().Add(-q.config.Keep).UnixMilli(), forgetAtOnce)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `
			DELETE FROM river_job WHERE kind = $1 AND state = 'running'
			AND NOT EXISTS (SELECT 1 FROM seedd_jobs WHERE ticket = river_job.id)`, ticket{}.Kind())
		return err
	})
}

func (q *Queue) scrub(ctx context.Context) error {
	if !q.erased.Swap(false) {
		return nil
	}
	err := q.db.Scrub(ctx)
	if err != nil {
		q.erased.Store(true)
	}
	return err
}

package jobs

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"seedd/internal/queueing/elapsed"
	"seedd/internal/service/database"
	"seedd/pve"
)

// renewalsPerLease is high because a renewal is also how a cancel from another replica arrives.
const renewalsPerLease = 30

var errLeaseOld = fmt.Errorf("another replica may have the job by now: %w", context.Canceled)

// attempt is a job that this process is running.
type attempt struct {
	Work
	ticket, weight int64
	// renewed is from before the claim or the last good renewal was sent, so the database's lease began later.
	renewed atomic.Pointer[time.Time]
	cancel  func() // closes Work.Stop
	abandon func() // ends the run's context
}

func newAttempt(claimSent time.Time) *attempt {
	stop := make(chan struct{})
	a := &attempt{Work: Work{Stop: stop}, cancel: sync.OnceFunc(func() { close(stop) })}
	a.renewed.Store(&claimSent)
	return a
}

// hold has the attempt's lease renewed until release is called, and returns the context to run it in.
func (q *Queue) hold(ctx context.Context, a *attempt) (running context.Context, release func()) {
	running, a.abandon = context.WithCancel(ctx)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held[a.ticket] = a
	return pve.WithGuard(running, func() error { return q.checkLease(a) }), func() {
		a.abandon()
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.held, a.ticket)
		q.wakeDispatcher()
	}
}

// checkLease abandons an attempt whose lease is two thirds gone, and so leaves the last third to writes that are on
// their way. It asks no database and awaits no timer: after a pause, either would be too late.
func (q *Queue) checkLease(a *attempt) error {
	if elapsed.Since(*a.renewed.Load()) < q.config.lease*2/3 {
		return nil
	}
	a.abandon()
	return errLeaseOld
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
	sent := time.Now()
	cancelling, err := q.extend(ctx, attempts)
	for _, a := range attempts {
		asked, held := cancelling[a.ticket]
		switch {
		case err != nil:
			_ = q.checkLease(a)
		case !held:
			a.abandon()
		default:
			a.renewed.Store(&sent)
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

// rescue puts back the jobs of workers that are gone. lapsed is the SQL that says so.
func (q *Queue) rescue(ctx context.Context, lapsed string) error {
	var orphans []Job
	err := q.change(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		orphans, err = database.Select(ctx, tx, scanJob, `
			UPDATE seedd_jobs SET state = $1, ticket = NULL WHERE seq IN (
				SELECT seq FROM seedd_jobs WHERE finished = 0 AND state = $2 AND `+lapsed+q.db.SkipLocked+`)
			RETURNING `+jobColumns, Queued, Running)
		return err
	})
	if err != nil {
		return err
	}
	for _, job := range orphans {
		q.logFor(job).Warn("job lost its worker; it will be resumed")
	}
	return nil
}

// Package expiry queues the removal of VMs whose ttl has ended, in the stacks that the service has applied.
//
// The cluster knows when each VM expires. The database holds only when to look next.
package expiry

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"seedd/internal/manifest"
	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/internal/service/database"
	"seedd/internal/service/jobs"
	"seedd/internal/service/periodic"
	"seedd/internal/service/runner"
)

const (
	tick = time.Second
	// retryAfter follows a look that failed or was cut short.
	retryAfter = time.Minute
	// duringUp finds the VMs that a running up has yet to make. The interval grows with the up's age.
	duringUp = 5 * time.Second
	// routine finds a ttl that came through another door.
	routine = time.Hour
)

// Schedule decides when to look at each stack.
type Schedule struct {
	DB   *database.DB
	List func(ctx context.Context, stack string) report.Report
	Log  *slog.Logger
}

// Applied takes a stack into the schedule.
func (s Schedule) Applied(ctx context.Context, stack *manifest.Stack) error {
	due := time.Now()
	if !slices.ContainsFunc(stack.VMs, func(vm manifest.VM) bool { return vm.TTL > 0 }) {
		due = due.Add(routine)
	}
	// The first revision is random, lest a replica that was paused take a later entry for the one that it read.
	_, err := s.DB.Exec(ctx, `
		INSERT INTO seedd_expiries (stack, due, revision) VALUES ($1, $2, $3)
		ON CONFLICT (stack) DO UPDATE SET revision = seedd_expiries.revision + 1,
			due = CASE WHEN excluded.due < seedd_expiries.due THEN excluded.due ELSE seedd_expiries.due END`,
		stack.Name, due.UnixMilli(), rand.Int64N(1<<62))
	return err
}

// Run keeps the schedule until ctx ends.
func (s Schedule) Run(ctx context.Context, queue *jobs.Queue) {
	periodic.Run(ctx, tick, s.Log, "cannot look for expired VMs", func() error {
		return s.lookAtDue(ctx, queue, time.Now())
	})
}

type entry struct {
	stack    string
	revision int64
}

func (s Schedule) lookAtDue(ctx context.Context, queue *jobs.Queue, now time.Time) error {
	scan := func(rows *sql.Rows, e *entry) error { return rows.Scan(&e.stack, &e.revision) }
	due, err := database.Select(ctx, s.DB, scan,
		`SELECT stack, revision FROM seedd_expiries WHERE due <= $1 ORDER BY due`, now.UnixMilli())
	errs := []error{err}
	for _, e := range due {
		// Postponing it first keeps other replicas off, and is the retry if this look fails.
		mine, err := s.postpone(ctx, &e, now.Add(retryAfter))
		if mine && err == nil {
			err = parallel.Safely(func() error { return s.look(ctx, queue, e, now) })
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (s Schedule) look(ctx context.Context, queue *jobs.Queue, e entry, now time.Time) error {
	running, _, err := queue.List(ctx, jobs.Filter{Stacks: []string{e.stack}, State: jobs.Running, Limit: 1})
	if err != nil {
		return err
	}
	busy := len(running) > 0 && running[0].Kind == jobs.Up
	listing := s.List(ctx, e.stack)
	if listing.Error != nil {
		return fmt.Errorf("stack %s: %w", e.stack, listing.Error)
	}
	if len(listing.VMs) == 0 && len(listing.Warnings) == 0 && !busy {
		_, err := s.DB.Exec(ctx, `DELETE FROM seedd_expiries WHERE stack = $1 AND revision = $2`, e.stack, e.revision)
		return err
	}
	expired, next := survey(listing, now)
	request := jobs.Request{Kind: jobs.Expire, Stack: e.stack, Origin: jobs.FromTTL}
	if busy {
		pointless, err := waitsForExpired(ctx, queue, running[0], listing, now)
		if err != nil {
			return err
		}
		request.Supersedes = func(up jobs.OpenUp) bool { return up.ID == running[0].ID }
		// Otherwise the job would only queue behind the up.
		if soon := now.Add(max(duringUp, now.Sub(running[0].Started)/4)); !pointless && (expired || soon.Before(next)) {
			expired, next = false, soon
		}
	}
	if expired {
		if _, err := (runner.Order{}).Submit(ctx, queue, request); err != nil {
			return fmt.Errorf("stack %s: %w", e.stack, err)
		}
	}
	_, err = s.postpone(ctx, &e, next)
	return err
}

// waitsForExpired reports whether an up is waiting for the guest of a VM whose ttl has ended.
func waitsForExpired(
	ctx context.Context, queue *jobs.Queue, up jobs.Job, listing report.Report, now time.Time,
) (bool, error) {
	expired := slices.DeleteFunc(slices.Clone(listing.VMs), func(vm report.VM) bool {
		return vm.Expires.IsZero() || vm.Expires.After(now)
	})
	waiting := map[string]bool{}
	for after := 0; len(expired) > 0; {
		events, err := queue.Events(ctx, up.ID, after)
		if err != nil {
			return false, err
		} else if len(events) == 0 {
			break
		}
		for _, e := range events {
			if after = e.Number; e.Kind == event.Queued || e.Kind == event.Entered || e.Kind == event.Done {
				waiting[e.VM] = e.Kind == event.Entered && e.Stage == event.Wait
			}
		}
	}
	return slices.ContainsFunc(expired, func(vm report.VM) bool { return waiting[vm.Name] }), nil
}

// survey reports whether any VM has expired, and when to look again.
func survey(listing report.Report, now time.Time) (expired bool, next time.Time) {
	times := []time.Time{now.Add(routine)}
	if len(listing.Warnings) > 0 { // the listing may be incomplete
		times = append(times, now.Add(retryAfter))
	}
	for _, vm := range listing.VMs {
		switch {
		case vm.State == report.Unreachable:
			times = append(times, now.Add(retryAfter))
		case vm.Expires.After(now):
			times = append(times, vm.Expires)
		case !vm.Expires.IsZero():
			// The removal may fail, or the VM be protected: the longer it is overdue, the rarer the next try.
			expired, times = true, append(times, now.Add(max(now.Sub(vm.Expires), retryAfter)))
		}
	}
	return expired, slices.MinFunc(times, time.Time.Compare)
}

// postpone does nothing if the entry has changed meanwhile: what was seen may be out of date.
func (s Schedule) postpone(ctx context.Context, e *entry, due time.Time) (bool, error) {
	e.revision++
	return s.DB.Exec(ctx, `UPDATE seedd_expiries SET due = $1, revision = $2 WHERE stack = $3 AND revision = $4`,
		due.UnixMilli(), e.revision, e.stack, e.revision-1)
}

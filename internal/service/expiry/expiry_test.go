package expiry

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"seedd/internal/dev/databasetest"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/service/database"
	"seedd/internal/service/jobs"
)

func TestTheClusterIsAskedOnlyWhenSomethingMayHaveExpired(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		var listing report.Report
		var looks int
		var during func()
		s := Schedule{DB: store.Open(t), Log: slog.New(slog.DiscardHandler),
			List: func(context.Context, string) report.Report {
				if looks++; during != nil {
					during()
				}
				return listing
			}}
		queue := jobs.New(jobs.Config{DB: s.DB, Log: s.Log})
		apply := func(ttl time.Duration) func() {
			return func() {
				if err := s.Applied(t.Context(),
					&manifest.Stack{Name: "shop", VMs: []manifest.VM{{TTL: ttl}}}); err != nil {
					t.Fatal(err)
				}
			}
		}
		start := time.Now()
		expiring := report.Report{
			VMs: []report.VM{{Name: "forever"}, {Name: "brief", Expires: start.Add(30 * time.Minute)}},
		}
		down := report.Report{Error: report.Errorf(report.ClusterUnreachable, "down")}
		for _, step := range []struct {
			what           string
			before, during func()
			minute         time.Duration
			listing        report.Report
			looks, queued  int
		}{
			{what: "a stack without a ttl", before: apply(0), minute: 5},
			{what: "a stack with one", before: apply(time.Hour), minute: 5, listing: expiring, looks: 1},
			{what: "a later job without one", before: apply(0), minute: 29},
			{what: "the cluster is down", minute: 31, listing: down, looks: 1},
			{what: "too soon after that", minute: 31},
			{what: "it is back", minute: 33, listing: expiring, looks: 1, queued: 1},
			{what: "the removal has its time", minute: 35, queued: 1},
			{what: "the removal failed", minute: 44, listing: expiring, looks: 1, queued: 2},
			{what: "the next try is later still", minute: 57, queued: 2},
			{what: "an up overtakes an empty listing", during: apply(time.Hour), minute: 59, looks: 1, queued: 2},
			{what: "the stack is gone", minute: 59, looks: 1, queued: 2},
			{what: "and forgotten", minute: 9999, queued: 2},
		} {
			if listing, looks, during = step.listing, 0, step.during; step.before != nil {
				step.before()
			}
			err := s.lookAtDue(t.Context(), queue, start.Add(step.minute*time.Minute))
			queued, _, _ := queue.Count(t.Context())
			if looks != step.looks || queued != step.queued || (err == nil) != listing.OK() {
				t.Fatalf("%s: %d looks, %d jobs, error %v", step.what, looks, queued, err)
			}
		}
	})
}

func TestAPausedLookDoesNotForgetAStackThatCameBack(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		other := Schedule{
			DB: store.Open(t), List: func(context.Context, string) report.Report { return report.Report{} },
		}
		queue, later := jobs.New(jobs.Config{DB: other.DB}), time.Now().Add(time.Minute)
		apply := func() error {
			return other.Applied(t.Context(), &manifest.Stack{Name: "shop", VMs: []manifest.VM{{TTL: time.Second}}})
		}
		paused := other
		paused.List = func(ctx context.Context, _ string) report.Report {
			if err := errors.Join(other.lookAtDue(ctx, queue, later.Add(time.Hour)), apply(), apply()); err != nil {
				t.Error(err)
			}
			return report.Report{}
		}
		if err := errors.Join(apply(), paused.lookAtDue(t.Context(), queue, later)); err != nil {
			t.Fatal(err)
		}
		kept, err := database.Select(t.Context(), other.DB, database.Column[string], `SELECT stack FROM seedd_expiries`)
		if len(kept) != 1 {
			t.Errorf("the schedule holds %q: %v", kept, err)
		}
	})
}

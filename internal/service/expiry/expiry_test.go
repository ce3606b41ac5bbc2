package expiry

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"seedd/internal/dev/databasetest"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/service/jobs"
)

func TestTheClusterIsAskedOnlyWhenSomethingMayHaveExpired(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		var listing report.Report
		var looks int
		var during func()
		s := Schedule{DB: store.Open(t), Log: slog.New(slog.DiscardHandler), List: func(context.Context, string) report.Report {
			if looks++; during != nil {
				during()
			}
			return listing
		}}
		queue, err := jobs.New(jobs.Config{DB: s.DB, Log: s.Log})
		if err != nil {
			t.Fatal(err)
		}
		apply := func(ttl time.Duration) func() {
			return func() {
				if err := s.Applied(t.Context(), &manifest.Stack{Name: "shop", VMs: []manifest.VM{{TTL: ttl}}}); err != nil {
					t.Fatal(err)
				}
			}
		}
		start := time.Now()
		expiring := report.Report{VMs: []report.VM{{Name: "forever"}, {Name: "brief", Expires: start.Add(30 * time.Minute)}}}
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

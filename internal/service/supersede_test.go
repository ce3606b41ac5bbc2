package service_test

import (
	"net/http"
	"strings"
	"testing"

	"seedd/internal/dev/databasetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/service"
	"seedd/internal/service/jobs"
)

func on(store databasetest.Store) func(*service.Config) {
	return func(c *service.Config) { c.DataDir, c.Database = store.Dir, store.URL }
}

func awaitGuestWait(t *testing.T, s *servicetest.Service) {
	servicetest.Await(t, "the wait for a guest", func() bool { return strings.Contains(s.Log(), `"stage":"wait"`) })
}

func TestADownSupersedesTheUpsOfItsScope(t *testing.T) { databasetest.Each(t, supersede) }

func supersede(t *testing.T, store databasetest.Store) {
	s := servicetest.Start(t, on(store))
	stuck := servicetest.Manifest("name: stuck, wait: agent", "name: web")
	running := s.Do("PUT /v1/stacks/shop", stuck).Job()
	awaitGuestWait(t, s)
	queued, other := s.Do("PUT /v1/stacks/shop", stuck).Job(), s.Do("PUT /v1/stacks/blog", stuck).Job()
	wider := s.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: web", "name: db")).Job()
	untouched := func(job jobs.Job) {
		t.Helper()
		if s.Do("GET /v1/jobs/"+job.ID, "").Into(http.StatusOK, &job); job.Ended() || job.Cancelling {
			t.Errorf("superseded: %+v", job)
		}
	}
	s.Do("DELETE /v1/stacks/shop", "vms: [{name: web}]").Job()
	untouched(running)

	down := s.Do("DELETE /v1/stacks/shop", stuck).Job()
	for _, job := range []jobs.Job{running, queued} {
		job = s.Ends(job, jobs.Cancelled)
		if want := "superseded by the down job " + down.ID; job.Reason != want || job.Report.Error.Message != want {
			t.Errorf("%q, %+v", job.Reason, job.Report.Error)
		}
	}
	s.Ends(wider, jobs.Succeeded)
	s.Ends(down, jobs.Succeeded)
	untouched(other)

	s.Ends(s.Do("DELETE /v1/stacks/blog", "", "Idempotency-Key", "k").Job(), jobs.Succeeded)
	s.Ends(other, jobs.Cancelled)
	s.Holds("shop/db")

	later := s.Do("PUT /v1/stacks/blog", stuck).Job()
	s.Do("DELETE /v1/stacks/blog", "", "Idempotency-Key", "k").Job()
	untouched(later)
}

func TestAnExpirySupersedesOnlyAnUpThatWaitsForTheExpiredVM(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	kept := s.Do("PUT /v1/stacks/blog",
		servicetest.Manifest("name: stuck, wait: agent", "name: brief, ttl: 1s, wait: agent")).Job()
	servicetest.Await(t, "its VMs", func() bool { return s.Count(pvesim.VMStarted) == 2 })

	up := s.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: stuck, ttl: 7s, wait: agent", "name: db")).Job()
	if up = s.Ends(up, jobs.Cancelled); !strings.HasPrefix(up.Reason, "superseded by the expire job ") {
		t.Fatalf("%+v", up)
	}
	s.Ends(jobs.Job{ID: strings.TrimPrefix(up.Reason, "superseded by the expire job ")}, jobs.Succeeded)
	s.Holds("shop/db", "blog/stuck", "blog/brief")

	s.Do("DELETE /v1/jobs/"+kept.ID, "")
	if kept = s.Ends(kept, jobs.Cancelled); kept.Reason != "" {
		t.Error(kept.Reason)
	}
	servicetest.Await(t, "the other expiry", func() bool { return s.Count(pvesim.VMDestroyed) == 2 })
	s.Holds("shop/db", "blog/stuck")
}

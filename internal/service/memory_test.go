package service_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"seedd/internal/dev/databasetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/service/jobs"
)

func TestHeavyJobsTakeTurnsAndLightOnesPass(t *testing.T) { databasetest.Each(t, takeTurns) }

func takeTurns(t *testing.T, store databasetest.Store) {
	s := servicetest.Start(t, on(store))
	heavy := servicetest.Manifest("name: stuck, wait: agent") + "# " + strings.Repeat("x", 4e6) + "\n"
	first := s.Do("PUT /v1/stacks/a", heavy).Job()
	second, third := s.Do("PUT /v1/stacks/b", heavy).Job(), s.Do("PUT /v1/stacks/c", heavy).Job()
	s.Succeeds("PUT /v1/stacks/light", servicetest.Manifest("name: web"))
	state := func(job jobs.Job) jobs.State {
		s.Do("GET /v1/jobs/"+job.ID, "").Into(http.StatusOK, &job)
		return job.State
	}
	a, b, c := state(first), state(second), state(third)
	if a != jobs.Running || b != jobs.Running || c != jobs.Queued {
		t.Fatal(a, b, c)
	}
	s.Succeeds("DELETE /v1/stacks/a", "")
	servicetest.Await(t, "the third job's turn", func() bool { return state(third) == jobs.Running })
}

func TestHeavyRequestsAreAllAnswered(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	heavy := servicetest.Manifest("name: web") + "# " + strings.Repeat("x", 200_000) + "\n"
	var clients sync.WaitGroup
	for i := range 12 {
		clients.Go(func() {
			request := []string{"POST /v1/stacks/a/plan", "POST /v1/seeds?stack=a", "PUT /v1/stacks/a?wait=2m"}[i%3]
			if got, err := s.Try(request, heavy); got.Status != http.StatusOK {
				t.Errorf("%s: %.200s, %v", request, got.Body, err)
			}
		})
	}
	clients.Wait()
}

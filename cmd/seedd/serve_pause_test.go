//go:build unix

package main

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"seedd/internal/dev/databasetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/service/jobs"
)

// It waits out a real lease, idly.
func TestAReplicaThatWakesToASlowDatabaseWritesNothing(t *testing.T) {
	t.Parallel()
	latency := pvesim.Instant()
	latency.LinkedClone = time.Second
	store, cluster := databasetest.Postgres(t), servicetest.NewCluster(t, latency)
	link := store.Link(t)
	sleeper := startDaemon(t, cluster, "--database", link.URL)
	job := sleeper.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: web, count: 6")).Job()
	servicetest.Await(t, "it to do nothing but await a clone", func() bool {
		requests := cluster.Requests()
		last := requests[max(0, len(requests)-3):]
		return len(last) == 3 && !slices.ContainsFunc(last, func(r pvesim.Request) bool {
			return !strings.Contains(r.Path, ":qmclone:")
		})
	})
	_ = sleeper.process.Process.Signal(syscall.SIGSTOP)

	other := startDaemon(t, cluster, "--database", store.URL)
	if job := other.Ends(job, jobs.Succeeded); job.Attempts != 2 {
		t.Fatalf("the job was not taken over: %+v", job)
	}
	other.Succeeds("DELETE /v1/stacks/shop", "")
	cluster.Holds()
	before := len(cluster.Requests())

	release := link.Hold()
	defer release()
	_ = sleeper.process.Process.Signal(syscall.SIGCONT)
	sleeper.awaitLog("job interrupted; it will be resumed")
	release()
	for _, request := range cluster.Requests()[before:] {
		if request.Method != http.MethodGet {
			t.Errorf("after its lease it sent %s %s", request.Method, request.Path)
		}
	}
	cluster.Holds()

	other.end(syscall.SIGTERM)
	sleeper.Succeeds("PUT /v1/stacks/blog", servicetest.Manifest("name: web"))
	sleeper.Ends(job, jobs.Succeeded)
	cluster.Holds("blog/web")
}

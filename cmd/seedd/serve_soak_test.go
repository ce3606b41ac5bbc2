//go:build soak && linux

package main

import (
	"flag"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"seedd/internal/dev/databasetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/service/jobs"
)

var cloneTime = flag.Duration("clone-time", 45*time.Second, "how long the long clone takes; a lease is 30s")

func TestTwoHundredJobsSurviveFiveKills(t *testing.T) {
	d := surviveKills(t, 20, 200, 5)
	d.awaitGoroutinesOf(startDaemon(t, servicetest.NewCluster(t, pvesim.Instant())))
}

func TestTwoHundredJobsSurviveTheLossOfAReplica(t *testing.T) {
	store, cluster := databasetest.Postgres(t), servicetest.NewCluster(t, pvesim.Fast())
	// Neither has workers for all the clients, so both are at work.
	doomed := startDaemon(t, cluster, "--database", store.URL, "--verbose", "--workers", "10")
	survivor := startDaemon(t, cluster, "--database", store.URL, "--verbose", "--workers", "10")
	crowd := sendCrowd(t, cluster, 20, 200, doomed.Client, survivor.Client)
	crowd.awaitShare(1, 3)
	doomed.end(syscall.SIGKILL)
	killed := time.Now()
	crowd.check(survivor.Client)
	for _, line := range slices.Backward(survivor.log()) {
		if line.Attempt > 1 {
			t.Logf("the last of its jobs was running again %v after the kill", line.Time.Sub(killed).Round(time.Second))
			break
		}
	}
	survivor.awaitGoroutinesOf(startDaemon(t, cluster, "--database", databasetest.Postgres(t).URL))
}

func TestALiveReplicaKeepsALongClone(t *testing.T) {
	latency := pvesim.Fast()
	latency.FullClone = *cloneTime
	store, cluster := databasetest.Postgres(t), servicetest.NewCluster(t, latency)
	worker := startDaemon(t, cluster, "--database", store.URL)
	job := worker.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: web, clone: full")).Job()
	worker.awaitLog("job started")
	bystander := startDaemon(t, cluster, "--database", store.URL)
	bystander.Do("GET /v1/jobs/"+job.ID+"?wait=1h", "").Into(http.StatusOK, &job)
	t.Logf("the job ran for %v", job.Finished.Sub(job.Started).Round(time.Second))
	if cluster.Holds("shop/web"); job.State != jobs.Succeeded || job.Attempts != 1 {
		t.Errorf("want it to succeed at the first attempt, got %+v", job)
	}
}

// The longer pause outlasts the time to settle, so only seeing the open file helps.
func TestTwoHundredFilesDroppedTogether(t *testing.T) {
	dropFiles(t, 200, 200*time.Millisecond, 2*time.Second)
}

// awaitGoroutinesOf returns once the daemon has no more goroutines than one that has done nothing. The tests of the
// packages look for leaks after a stop, which would hide those that last only until then.
func (d *daemon) awaitGoroutinesOf(fresh *daemon) {
	var used, idle int
	servicetest.Await(d.TB, "the goroutines of ended jobs to end", func() bool {
		used, idle = d.goroutines(), fresh.goroutines()
		return used <= idle
	})
	d.TB.Logf("%d goroutines, and %d in a service that has done nothing", used, idle)
}

func (d *daemon) goroutines() int {
	d.HTTP.CloseIdleConnections()
	count, err := strconv.Atoi(string(regexp.MustCompile(`(?m)^go_goroutines (\d+)`).FindSubmatch(d.Do("GET /metrics",
		"").Body)[1]))
	if err != nil {
		d.TB.Fatal(err)
	}
	return count
}

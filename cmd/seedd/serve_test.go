//go:build unix

package main

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
)

func TestServeNeedsNoSetUpWithASimulatedCluster(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, []string{"TMPDIR=" + t.TempDir(), "SEEDD_DATABASE=the real one"}, "--sim")
	file := d.awaitLog("the API token is in a file").File
	token, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	d.As("").Do("GET /v1/jobs", "").Problem(http.StatusUnauthorized, wire.Unauthorized)
	d.Token = strings.TrimSpace(string(token))
	d.Succeeds("POST /v1/seeds?push=true&stack=shop", servicetest.Manifest("name: web"))
	if status := d.end(syscall.SIGINT); status != 0 {
		t.Errorf("exit status %d", status)
	}
	if log, _ := os.ReadFile(d.logFile); strings.Contains(string(log), d.Token) {
		t.Error("the token is in the log")
	}
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the temporary data is still there: %v", err)
	}
}

func TestServeStartsWithoutItsClusterAndSaysSo(t *testing.T) {
	t.Parallel()
	cluster := servicetest.NewCluster(t, pvesim.Instant())
	if err := cluster.SetNodeDown("pve1", true); err != nil {
		t.Fatal(err)
	}
	d := startDaemon(t, cluster)
	d.awaitLog("cannot use Proxmox yet")
	d.Do("GET /readyz", "").Problem(http.StatusServiceUnavailable, wire.NotReady)
}

func TestSIGTERMLetsARunningJobFinish(t *testing.T) {
	t.Parallel()
	cluster := servicetest.NewCluster(t, pvesim.Instant())
	d := startDaemon(t, cluster)
	release, err := cluster.HoldLock(pvesim.Lock{Storage: "ceph"})
	if err != nil {
		t.Fatal(err)
	}
	job := d.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: web")).Job()
	d.awaitLog("job started")
	stream, err := d.Open("GET /v1/jobs/"+job.ID+"/events", "")
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()

	_ = d.process.Process.Signal(syscall.SIGTERM)
	servicetest.Await(t, "/readyz to fail", func() bool {
		return d.Do("GET /readyz", "").Status == http.StatusServiceUnavailable
	})
	late := d.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: late")).Job()
	release()
	if events, err := io.ReadAll(stream.Body); !strings.Contains(string(events), `"state":"succeeded"`) {
		t.Errorf("its follower got %s: %v", events, err)
	}
	<-d.exited
	cluster.Holds("shop/web")

	d.start()
	d.Ends(late, jobs.Succeeded)
	cluster.Holds("shop/web", "shop/late")
}

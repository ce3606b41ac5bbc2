//go:build unix

package main

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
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

func TestSIGHUPReadsTheTokensAgainUnlessTheyAreBroken(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "tokens.yaml")
	write := func(entry string) { must(t, os.WriteFile(file, []byte("tokens: [{"+entry+"}]"), 0o600)) }
	write("name: ci, token: first, stacks: [a]")
	env := []string{"TMPDIR=" + t.TempDir(), "SEEDD_ADMIN_TOKEN=" + servicetest.Admin, "SEEDD_API_TOKEN=first"}
	d := newDaemon(t, env, "--sim", "--tokens-file", file)
	check := func(first, second int, broken string) {
		t.Helper()
		for token, want := range map[string]int{"first": first, "second": second, servicetest.Admin: http.StatusOK} {
			if got := d.As(token).Do("GET /v1/jobs?stack=b", "").Status; got != want {
				t.Errorf("%.6s: got %d, want %d", token, got, want)
			}
		}
		if !strings.Contains(string(d.Do("GET /metrics", "").Body), "\nseedd_tokens_file_broken "+broken) {
			t.Error("the metric is not " + broken)
		}
	}
	check(http.StatusForbidden, http.StatusUnauthorized, "0")

	write("name: ci, token: second, stacks: [b]}, {name: other, token: " + servicetest.CI)
	must(t, d.process.Process.Signal(syscall.SIGHUP))
	d.awaitLog("cannot use the tokens file; the old tokens stay")
	check(http.StatusForbidden, http.StatusUnauthorized, "1")

	write("name: ci, token: second, stacks: [b]")
	must(t, d.process.Process.Signal(syscall.SIGHUP))
	d.awaitLog("the tokens file was read again")
	check(http.StatusUnauthorized, http.StatusOK, "0")
}

//go:build unix

package main

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"seedd/internal/dev/databasetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/service/jobs"
	"seedd/internal/service/watch"
)

// Each trial gives its flags a value whose effect the default would not have.

const (
	// A guest of this name has no agent, so this waits for as long as it may.
	neverReady = "name: stuck, wait: agent"
	// A cluster with one node that the default one lacks.
	loneNode = "profile: instant\nnodes: [{name: lone}]\ntemplates: []"
)

func tempFile(t *testing.T, name, content string) string {
	file := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func serveWith(t *testing.T, flags ...string) (*daemon, servicetest.Cluster) {
	cluster := servicetest.NewCluster(t, pvesim.Instant())
	return startDaemon(t, cluster, flags...), cluster
}

func serveTrials() map[string]func(*testing.T) {
	return map[string]func(*testing.T){
		"listen log-format verbose data-dir": tryServeBasics,
		"sim scenario tokens-file":           tryServeSimulated,
		"tls-cert tls-key":                   tryServeTLS,
		"database":                           tryServeDatabase,
		"workers queue-limit drain":          tryServeQueue,
		"timeout keep":                       tryServeTimes,
		"parallel":                           tryServeParallel,
		"watch settle var-file reconcile":    tryServeWatch,
	}
}

func tryServeBasics(t *testing.T) {
	// Only 127.0.0.1:8080 is the default, and the harness reads the address from a log in JSON.
	dir := t.TempDir()
	d := newDaemon(t, proxmoxVariables(servicetest.NewCluster(t, pvesim.Instant())), "--verbose", "--data-dir", dir)
	d.awaitLog("GET /version")
	if file := d.awaitLog("the API token is in a file").File; filepath.Dir(file) != dir {
		t.Errorf("the token is in %s", file)
	}
	if strings.HasSuffix(d.URL, ":8080") {
		t.Errorf("it listens at %s", d.URL)
	}
}

func tryServeSimulated(t *testing.T) {
	tokens := tempFile(t, "tokens.yaml", "tokens: [{name: ci, token: "+servicetest.CI+", stacks: [shop]}]")
	d := newDaemon(t, []string{"TMPDIR=" + t.TempDir()},
		"--sim", "--scenario", tempFile(t, "lone.yaml", loneNode), "--tokens-file", tokens)
	pushed := d.As(servicetest.CI).Succeeds("POST /v1/seeds?push=true&stack=shop", servicetest.Manifest("name: web"))
	if nodes := pushed.Files[0].Nodes; !slices.Equal(nodes, []string{"lone"}) {
		t.Errorf("the seed is on %q", nodes)
	}
}

func tryServeTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	file := func(kind string, content []byte) string {
		return tempFile(t, "pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content})))
	}
	d, _ := serveWith(t,
		"--tls-cert", file("CERTIFICATE", lender.Certificate().Raw), "--tls-key", file("PRIVATE KEY", key))
	d.HTTP = lender.Client()
	if status := d.Do("GET /v1/jobs", "").Status; status != http.StatusOK || !strings.HasPrefix(d.URL, "https:") {
		t.Errorf("%s answers %d", d.URL, status)
	}
}

func tryServeDatabase(t *testing.T) {
	url := databasetest.Postgres(t).URL
	first, cluster := serveWith(t, "--database", url)
	job := first.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: web")).Job()
	startDaemon(t, cluster, "--database", url).Ends(job, jobs.Succeeded)
	if log, _ := os.ReadFile(first.logFile); !strings.Contains(string(log), "has no use for --data-dir") {
		t.Errorf("--data-dir is ignored in silence:\n%s", log)
	}
}

func tryServeQueue(t *testing.T) {
	d, cluster := serveWith(t, "--workers", "1", "--queue-limit", "2", "--drain", "1ms")
	d.Do("PUT /v1/stacks/a", servicetest.Manifest(neverReady)).Job()
	d.awaitLog("job started")
	d.Do("PUT /v1/stacks/b", servicetest.Manifest("name: web")).Job()
	if status := d.Do("PUT /v1/stacks/c", servicetest.Manifest("name: web")).Status; status < 400 {
		t.Errorf("a third job got %d", status)
	}
	servicetest.Await(t, "the first VM", func() bool { return cluster.Count(pvesim.VMStarted) > 0 })
	began := time.Now()
	if d.end(syscall.SIGTERM); time.Since(began) >= time.Minute {
		t.Error("it drained for the default time")
	}
	cluster.Holds("a/stuck")
}

func tryServeTimes(t *testing.T) {
	d, _ := serveWith(t, "--timeout", "100ms")
	stuck := d.Ends(d.Do("PUT /v1/stacks/shop", servicetest.Manifest(neverReady)).Job(), jobs.Failed)
	d.end(syscall.SIGTERM)
	d.args = append(d.args, "--keep", "1ms")
	d.start()
	servicetest.Await(t, "the job to be forgotten", func() bool {
		return d.Do("GET /v1/jobs/"+stuck.ID, "").Status == http.StatusNotFound
	})
}

func tryServeParallel(t *testing.T) {
	d, cluster := serveWith(t, "--parallel", "1")
	d.Succeeds("PUT /v1/stacks/shop", servicetest.Manifest("name: web, count: 3"))
	var turns []int
	for _, effect := range cluster.Journal() {
		if effect.Kind == pvesim.VMReserved || effect.Kind == pvesim.VMStarted {
			turns = append(turns, effect.VMID)
		}
	}
	if len(slices.Compact(turns)) != 3 {
		t.Errorf("the VMs were made side by side: %v", turns)
	}
}

func tryServeWatch(t *testing.T) {
	const settle = watch.DefaultSettle + 200*time.Millisecond
	dir := t.TempDir()
	_, cluster := serveWith(t, "--watch", dir, "--settle", settle.String(), "--reconcile", "50ms",
		"--var-file", tempFile(t, "vars.yaml", "word: hello"))
	dropped := time.Now()
	for name, content := range map[string]string{
		"shop.yaml": servicetest.Manifest("name: web, vmid: 400, user_data_file: var.tmpl"),
		"var.tmpl":  sampleFiles()["var.tmpl"],
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	status := servicetest.AwaitStatus(t, dir, "shop", func(s watch.Status) bool { return s.Ended() })
	if waited := status.Created.Sub(dropped); status.State != jobs.Succeeded || waited < settle-time.Millisecond {
		t.Fatalf("after %s: %+v", waited, status)
	}
	must(t, cluster.RemoveVM(400))
	servicetest.Await(t, "the VM to be made again", func() bool { return cluster.Count(pvesim.VMStarted) == 2 })
}

func simTrials() map[string]func(*testing.T) {
	return map[string]func(*testing.T){"listen env-file scenario": func(t *testing.T) {
		p, address := newPipeline(t, servicetest.Client{}, map[string]string{"lone.yaml": loneNode}), freeAddress(t)
		sim := p.begin("sim --env-file sim.env --scenario lone.yaml --listen " + address)
		sim.awaitProgress("is serving at https://" + address)
		variables, err := os.ReadFile(filepath.Join(p.dir, "sim.env"))
		must(t, err)
		p.env = strings.Fields(string(variables))
		p.begin("push --name web").exits(0, "lone")
		must(t, sim.Process.Signal(syscall.SIGTERM))
		if sim.exits(0); sim.stdout.String() != "" {
			t.Errorf("the variables were printed too: %s", sim.stdout.String())
		}
	}}
}

// jobsAt returns a server with two jobs, and a pipeline that knows only its token.
func jobsAt(t *testing.T) (p pipeline, server, ended, running string) {
	s := servicetest.Start(t)
	ended = s.Ends(s.Do("PUT /v1/stacks/a", servicetest.Manifest("name: web, template: no")).Job(), jobs.Failed).ID
	running = s.Do("PUT /v1/stacks/b", servicetest.Manifest(neverReady)).Job().ID
	return newPipeline(t, servicetest.Client{Token: s.Token}, nil), " --server " + s.URL, ended, running
}

func jobsLsTrials() map[string]func(*testing.T) {
	return map[string]func(*testing.T){"server json stack state limit": func(t *testing.T) {
		p, server, ended, running := jobsAt(t)
		for flags, want := range map[string]string{
			"": running + " " + ended, "--stack a": ended, "--state failed": ended, "--limit 1": running,
		} {
			if got := strings.Join(listJobs(t, p, flags+server), " "); got != want {
				t.Errorf("%q: got %s, want %s", flags, got, want)
			}
		}
	}}
}

func jobsShowTrials() map[string]func(*testing.T) {
	return map[string]func(*testing.T){"server json follow": func(t *testing.T) {
		p, server, ended, _ := jobsAt(t)
		p.begin("jobs show --json "+ended+server).exits(0, `"state": "failed"`)
		p.begin("jobs show --follow " + ended + server).exits(1)
	}}
}

func jobsCancelTrials() map[string]func(*testing.T) {
	return map[string]func(*testing.T){"server json": func(t *testing.T) {
		p, server, _, running := jobsAt(t)
		p.begin("jobs cancel --json "+running+server).exits(0, `"state": "cancelled"`)
	}}
}

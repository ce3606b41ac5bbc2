//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
	"seedd/internal/service/watch"
)

// pipeline is a CI runner: it has a checkout and the server's token, and nothing of Proxmox.
type pipeline struct {
	t   *testing.T
	dir string
	env []string
}

func newPipeline(t *testing.T, server servicetest.Client, files map[string]string) pipeline {
	p := pipeline{
		t: t, dir: t.TempDir(), env: []string{"SEEDD_SERVER=" + server.URL, "SEEDD_API_TOKEN=" + server.Token},
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

// withoutServer returns the same checkout, which reaches the service's cluster by itself.
func (p pipeline) withoutServer(s *servicetest.Service) pipeline {
	p.env = []string{
		"PROXMOX_VE_ENDPOINT=" + s.Endpoint(), "PROXMOX_VE_API_TOKEN=" + s.Cluster.Token(),
		"PROXMOX_VE_FINGERPRINT=" + s.Fingerprint(),
	}
	return p
}

// dropInto copies the checkout into the watched directory as shop, and waits until that has succeeded.
func (p pipeline) dropInto(s *servicetest.Service) {
	if err := os.CopyFS(filepath.Join(s.Config.Watch, "shop"), os.DirFS(p.dir)); err != nil {
		p.t.Fatal(err)
	}
	servicetest.AwaitStatus(p.t, s.Config.Watch, "shop", func(status watch.Status) bool {
		return status.State == jobs.Succeeded
	})
}

// step is a running command.
type step struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr transcript
}

func (p pipeline) begin(line string) *step {
	s := &step{t: p.t, Cmd: seeddCommand(p.env, strings.Fields(line)...)}
	s.Dir, s.Stdout, s.Stderr = p.dir, &s.stdout, &s.stderr
	if err := s.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = s.Process.Kill() })
	return s
}

// exits checks the status, and that the output holds each of these texts.
func (s *step) exits(status int, texts ...string) (result report.Report) {
	s.t.Helper()
	_ = s.Wait()
	output := s.stdout.String() + s.stderr.String()
	servicetest.NoSecrets(s.t, "the output", []byte(output))
	if got := s.ProcessState.ExitCode(); got != status {
		s.t.Fatalf("%s: exit status %d, want %d\n%s", s.Args, got, status, output)
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			s.t.Errorf("%s: no %q in\n%s", s.Args, text, output)
		}
	}
	_ = json.Unmarshal([]byte(s.stdout.String()), &result) // only with --json
	return result
}

func (s *step) awaitProgress(text string) {
	servicetest.Await(s.t, text, func() bool { return strings.Contains(s.stderr.String(), text) })
}

func TestCommandsKeepTheirExitCodesThroughAServer(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	p := newPipeline(t, s.As(servicetest.CI), map[string]string{
		"two.yaml":     "stack: ci-1\n" + servicetest.Manifest("name: web, count: 2", "name: db"),
		"one.yaml":     "stack: ci-1\n" + servicetest.Manifest("name: web, count: 1", "name: db"),
		"drifted.yaml": "stack: ci-1\n" + servicetest.Manifest(`name: db, user_data: "#!/bin/sh\n"`),
		"missing.yaml": "stack: ci-1\n" + servicetest.Manifest("name: new, template: missing"),
	})
	p.begin("plan two.yaml --exit-code").exits(3, "web-2", "create")
	p.begin("up two.yaml").exits(0, "clone", "created")
	p.begin("up drifted.yaml").exits(1, "drifted")
	p.begin("up missing.yaml").exits(2, "missing.yaml:8:")
	p.begin("up --name shop --template debian-12 --user-data one.yaml --no-lint").exits(2, "may not use stack shop")
	p.begin("up one.yaml --prune").exits(2, "web-2", "--yes")
	p.begin("down one.yaml").exits(2, "--yes")
	s.Holds("ci-1/web-1", "ci-1/web-2", "ci-1/db")

	p.begin("up one.yaml --prune --yes").exits(0, "removed")
	p.begin("down drifted.yaml --yes").exits(0, "removed")
	s.Holds("ci-1/web-1")
	if listing := p.begin("ls --json").exits(0); len(listing.VMs) != 1 || listing.VMs[0].Stack != "ci-1" {
		t.Errorf("ls: %+v", listing)
	}
	p.begin("down --stack ci-1 --yes").exits(0)
	p.begin("ls --stack ci-1 --json").exits(0, `"vms": []`)
	s.Holds()

	p.begin("up two.yaml --sim").exits(0, "simulated")
	s.Holds()
	p.env = append(p.env, "SEEDD_API_TOKEN=wrong")
	p.begin("ls").exits(2, "SEEDD_API_TOKEN")
}

func TestOneManifestGivesTheSameSeedThroughEveryDoor(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	p := newPipeline(t, s.Client, map[string]string{
		"seedd.yaml": "stack: shop\nvars: {password: " + servicetest.Secret + "}\nvms:\n" +
			"  - {name: web, template: debian-12, user_data_file: base.tmpl, nics: [{address: 192.0.2.10/24}]}\n",
		"base.tmpl": "\xef\xbb\xbf#cloud-config\r\nruncmd: [echo {{.Name}} {{.Vars.password}} é]\r\n",
	})
	local := p.withoutServer(s)
	seen := map[pvesim.Medium]bool{}
	for _, door := range []func(){
		func() { local.begin("up seedd.yaml").exits(0) },
		func() { p.begin("up seedd.yaml").exits(0) },
		func() { p.dropInto(s) },
	} {
		door()
		s.Holds("shop/web")
		vms := s.State().VMs
		seen[vms[len(vms)-1].Media[0]] = true
		s.Succeeds("DELETE /v1/stacks/shop", "")
	}
	if len(seen) != 1 {
		t.Errorf("seeds: %+v", seen)
	}
}

func TestACommandOutlastsARestartAndAnInterruptCancelsItsJob(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, servicetest.NewCluster(t, pvesim.Instant()), "--drain", "0s")
	up := newPipeline(t, d.Client,
		map[string]string{"m.yaml": servicetest.Manifest("name: stuck, wait: agent")}).begin("up m.yaml --stack shop")
	up.awaitProgress("wait")
	if status := d.end(syscall.SIGTERM); status != 0 {
		t.Errorf("the server's exit status: %d", status)
	}
	d.start()
	up.awaitProgress("the service was interrupted")
	_ = up.Process.Signal(syscall.SIGINT)
	up.exits(1)

	var page wire.JobPage
	if d.Do("GET /v1/jobs", "").Into(http.StatusOK, &page); len(page.Jobs) != 1 ||
		page.Jobs[0].State != jobs.Cancelled || page.Jobs[0].Attempts != 2 {
		t.Errorf("jobs: %+v", page.Jobs)
	}
}

func TestDownThroughAServerLooksAtTheManifestsVMID(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	p := newPipeline(t, s.Client, map[string]string{
		"m.yaml": "stack: shop\nvms: [{name: web, vmid: 500, template: debian-12}]",
		// Its file is not there, and down needs no seed.
		"later.yaml": "stack: shop\nvms: [{name: web, vmid: 500, user_data_file: gone.tmpl}]",
	})
	p.begin("up m.yaml").exits(0)
	must(t, s.Configure(500, map[string]string{"name": "renamed", "tags": "mine"}))
	p.begin("down later.yaml --yes").exits(0, "removed")
	s.Holds()
}

func TestPushPlacesOneSeedAtATimeWithParallelOne(t *testing.T) {
	t.Parallel()
	cluster := servicetest.NewCluster(t, pvesim.Fast())
	p := newPipeline(t, servicetest.Client{}, map[string]string{"m.yaml": "stack: shop\nvms: [{name: web, count: 4}]"})
	p.env = proxmoxVariables(cluster)
	p.begin("push m.yaml --parallel 1").exits(0)
	var uploads int
	for _, r := range cluster.Requests() {
		if !strings.HasSuffix(r.Path, "/upload") {
			continue
		}
		stored := slices.DeleteFunc(cluster.State().ISOs, func(v pvesim.VolumeState) bool {
			return v.Changed.After(r.Time)
		})
		if uploads++; len(stored) < uploads-1 {
			t.Errorf("upload %d began when %d seeds were stored", uploads, len(stored))
		}
	}
	if uploads != 4 {
		t.Errorf("%d uploads", uploads)
	}
}

package service_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"seedd/internal/dev/servicetest"
	"seedd/internal/dev/testenv"
	"seedd/internal/engine"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/internal/service"
	"seedd/internal/service/jobs"
	"seedd/internal/service/remote"
	"seedd/internal/service/watch"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// drop writes a manifest and returns its final status.
func drop(t *testing.T, s *servicetest.Service, name, content string, before watch.Status) watch.Status {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(s.Config.Watch, name+".yaml"), []byte(content), 0o644))
	return servicetest.AwaitStatus(t, s.Config.Watch, name,
		func(now watch.Status) bool { return now.Ended() && now.Digest != before.Digest })
}

func TestAnExpiredVMGoesAndDoesNotComeBack(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	drop(t, s, "shop", servicetest.Manifest("name: brief, ttl: 2s", "name: lasting"), watch.Status{})
	s.Stop()

	s = s.Serve(func(c *service.Config) { c.DataDir, c.Watch = s.Config.DataDir, s.Config.Watch })
	servicetest.Await(t, "the expiry", func() bool {
		return strings.Contains(string(s.Do("GET /v1/jobs?state=succeeded", "").Body), `"origin":"ttl"`)
	})
	drop(t, s, "later", servicetest.Manifest("name: web"), watch.Status{})
	s.Holds("shop/lasting", "later/web")
	if isos := s.State().ISOs; len(isos) != 2 {
		t.Errorf("seeds: %+v", isos)
	}
}

func TestTheWatchedDirectoryDestroysNothing(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	status := drop(t, s, "shop", servicetest.Manifest("name: web", "name: db"), watch.Status{})
	status = drop(t, s, "shop", servicetest.Manifest(`name: web, on_change: replace, user_data: "#!/bin/sh\n"`), status)
	if status.State != jobs.Failed || status.Report.Error.Code != report.NotConfirmed {
		t.Errorf("a replacement: %+v", status.Report)
	}
	status = drop(t, s, "shop", servicetest.Manifest("name: web"), status)
	if status.State != jobs.Succeeded || status.Report.VMs[1].Result != report.Extra {
		t.Errorf("fewer VMs: %+v", status.Report)
	}
	must(t, os.Remove(filepath.Join(s.Config.Watch, "shop.yaml")))
	drop(t, s, "broken", servicetest.Manifest("name: web")+servicetest.Secret, watch.Status{})
	if s.Holds("shop/web", "shop/db"); s.Count(pvesim.VMDestroyed) > 0 {
		t.Error("a VM was destroyed")
	}
}

func TestAGuestThatNeverAnswersDoesNotHoldItsStackForEver(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	s.Succeeds("PUT /v1/stacks/shop", servicetest.Manifest("name: stuck"))
	s.Stop()

	s = s.Serve(func(c *service.Config) { c.Timeout = time.Second })
	job := s.Ends(s.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: stuck, wait: agent")).Job(), jobs.Failed)
	if !strings.Contains(strings.Join(job.Report.Warnings, ""), "--timeout of seedd serve") || job.Attempts != 1 {
		t.Errorf("got %+v, %+v", job, job.Report)
	}
	if s.Stop(); !strings.Contains(s.Log(), `"state":"failed","code":"timeout"`) {
		t.Errorf("the log does not say why: %s", s.Log())
	}
}

func TestJobsThatNobodyWouldRepeatOutlastAClusterThatIsDown(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	release, err := s.HoldLock(pvesim.Lock{Storage: "ceph"})
	must(t, err)
	web := servicetest.Manifest("name: web")
	first, second := s.Do("PUT /v1/stacks/shop", web).Job(),
		s.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: db")).Job()
	unwanted := s.Do("PUT /v1/stacks/unwanted", servicetest.Manifest("name: stuck, wait: agent")).Job()
	s.Stop()
	release()
	s.Wait()
	must(t, s.SetNodeDown("pve1", true))

	must(t, os.WriteFile(filepath.Join(s.Config.Watch, "dropped.yaml"), []byte(web), 0o644))
	s = s.Serve(func(c *service.Config) { c.DataDir, c.Watch = s.Config.DataDir, s.Config.Watch })
	fresh := s.Ends(s.Do("PUT /v1/stacks/fresh", web).Job(), jobs.Failed)
	if fresh.Report.Error.Code != report.ClusterUnreachable {
		t.Errorf("a job whose caller is there: %+v", fresh.Report.Error)
	}
	for _, stack := range []string{"shop", "unwanted", "dropped"} {
		met := regexp.MustCompile(`"stack":"` + stack + `".*"event":"retrying".*refused`)
		servicetest.Await(t, stack+" to find the cluster down", func() bool { return met.MatchString(s.Log()) })
	}
	s.Do("DELETE /v1/jobs/"+unwanted.ID, "")
	s.Ends(unwanted, jobs.Cancelled)

	must(t, s.SetNodeDown("pve1", false))
	s.Ends(first, jobs.Succeeded)
	s.Ends(second, jobs.Succeeded)
	servicetest.AwaitStatus(t, s.Config.Watch, "dropped", watch.Status.Ended)
	s.Succeeds("DELETE /v1/stacks/unwanted", "")
	s.Holds("shop/web", "shop/db", "dropped/web")
}

func TestHTTPSIsVerifiedByTheClient(t *testing.T) {
	t.Parallel()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	ca, file := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		filepath.Join(t.TempDir(), "both.pem")
	must(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), ca...), 0o600))
	s := servicetest.Start(t, func(c *service.Config) { c.TLSCert, c.TLSKey = file, file })

	list := func(ca []byte) report.Report {
		client, err := remote.New(s.URL, servicetest.Admin, ca)
		must(t, err)
		defer client.Close()
		return client.Do(t.Context(), engine.Request{Command: engine.List, Scope: engine.EveryStack()},
			engine.Controls{})
	}
	if got := list(ca); !got.OK() {
		t.Error(got.Error)
	}
	if got := list(nil); got.OK() || got.Error.Code != report.UntrustedTLS {
		t.Errorf("without the certificate: %+v", got)
	}
}

func TestTheManualsCurlExampleRuns(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	testenv.Program(t, "jq")
	manual, err := os.ReadFile("../../docs/service.md")
	must(t, err)
	s := servicetest.Start(t)
	script := exec.Command(testenv.Program(t, "bash"), "-euo", "pipefail", "-c",
		string(regexp.MustCompile("(?s)```sh\n(.*?)```").FindSubmatch(manual)[1]))
	script.Dir, script.Env = t.TempDir(), []string{
		"PATH=" + os.Getenv("PATH"), "SEEDD_SERVER=" + s.URL, "SEEDD_API_TOKEN=" + servicetest.Admin,
	}
	if output, err := script.CombinedOutput(); err != nil || !strings.Contains(string(output), "event: end") {
		t.Fatalf("%v: %s", err, output)
	}
	if s.Holds(); s.Count(pvesim.VMStarted) != 1 {
		t.Error("no VM was started")
	}
}

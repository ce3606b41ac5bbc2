package pve_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/pvesim"
	"seedd/pve"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inMemory(t *testing.T, scenario pvesim.Scenario, cfg pve.Config,
	test func(*testing.T, *pvesim.Cluster, *pve.Client),
) {
	synctest.Test(t, func(t *testing.T) {
		sim := must(pvesim.New(scenario))
		defer sim.Close()
		cfg.Endpoints, cfg.Transport = []string{sim.Endpoint()}, sim.Transport()
		if cfg.Username == "" && cfg.Token == "" {
			cfg.Token = sim.Token()
		}
		test(t, sim, must(pve.New(cfg)))
	})
}

func listening(t *testing.T) *pvesim.Cluster {
	scenario := pvesim.Default()
	scenario.Latency = pvesim.Instant()
	sim := must(pvesim.New(scenario))
	t.Cleanup(sim.Close)
	if err := sim.Listen("127.0.0.1:0"); err != nil {
		t.Fatal(err)
	}
	return sim
}

func file(name string, content []byte) pve.File {
	return pve.File{
		Name: name, Size: int64(len(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256(content)),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil },
	}
}

func TestTheCertificateIsCheckedUnlessThatIsSwitchedOff(t *testing.T) {
	sim := listening(t)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, sim.CA(), 0o600); err != nil {
		t.Fatal(err)
	}
	other := strings.Repeat("AB", 32)
	for name, test := range map[string]struct {
		cfg     pve.Config
		trusted bool
	}{
		"by default":            {},
		"a CA file":             {pve.Config{CAFile: ca}, true},
		"one of two pins":       {pve.Config{Fingerprints: []string{other, strings.ToLower(sim.Fingerprint())}}, true},
		"a wrong pin, insecure": {pve.Config{Fingerprints: []string{other}, Insecure: true}, false},
		"insecure":              {pve.Config{Insecure: true}, true},
	} {
		test.cfg.Endpoints, test.cfg.Token = []string{sim.Endpoint() + "/api2/json/"}, sim.Token()
		client := must(pve.New(test.cfg))
		_, err := client.Version(t.Context())
		client.Close()
		refusal, _ := errors.AsType[*pve.Error](err)
		if (test.trusted && err != nil) ||
			(!test.trusted && (pve.KindOf(err) != pve.Untrusted || refusal.Fingerprint != sim.Fingerprint())) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// The server's two multipart traps depend on where TLS records end, so the sizes put the body's end all around one.
func TestUploadsOfEverySizeArriveIntactAndStartOneTask(t *testing.T) {
	sim := listening(t)
	client := must(pve.New(pve.Config{Endpoints: []string{sim.Endpoint()}, Token: sim.Token(), Insecure: true}))
	defer client.Close()
	var upids []pve.UPID
	for size := 3400; size < 4100; size += 17 {
		upids = append(upids, must(client.Upload(t.Context(), "pve2", "local",
			file(fmt.Sprint(size, ".iso"), bytes.Repeat([]byte("\r\n--"), size)[:size]))))
	}
	for _, upid := range upids {
		if _, err := client.Wait(t.Context(), upid); err != nil || upid.Node() != "pve1" {
			t.Fatalf("%s: %v", upid, err)
		}
	}
	tasks := must(client.RecentTasks(t.Context(), "pve1", pve.TaskUpload, 0))
	if len(tasks) != len(upids) || len(sim.State().ISOs) != len(upids) {
		t.Errorf("%d uploads made %d tasks and %d files", len(upids), len(tasks), len(sim.State().ISOs))
	}
}

func TestAFileThatCannotBeSentIsNoNetworkFault(t *testing.T) {
	sim := listening(t)
	client := must(pve.New(pve.Config{Endpoints: []string{sim.Endpoint()}, Token: sim.Token(), Insecure: true}))
	defer client.Close()
	short := file("short.iso", []byte("abc"))
	short.Size++
	for _, bad := range []pve.File{short, file("a name.iso", []byte("abc"))} {
		if _, err := client.Upload(t.Context(), "pve1", "local", bad); err == nil || pve.KindOf(err).Passes() {
			t.Errorf("%s: %v", bad.Name, err)
		}
	}
}

func TestATicketIsRenewedBeforeItExpires(t *testing.T) {
	user := pvesim.Default().Users[0]
	cfg := pve.Config{Username: user.ID, Password: user.Password}
	inMemory(t, pvesim.Default(), cfg, func(t *testing.T, sim *pvesim.Cluster, client *pve.Client) {
		for range 8 {
			must(client.DeleteVolume(t.Context(), "pve1", "local:iso/none.iso"))
			<-time.After(40 * time.Minute)
		}
		logins := 0
		for _, request := range sim.Requests() {
			if request.Status != http.StatusOK {
				t.Errorf("%s was answered with %d", request.Path, request.Status)
			} else if request.Path == "/access/ticket" {
				logins++
			}
		}
		if logins != 4 {
			t.Errorf("%d logins", logins)
		}
	})
}

func TestAFailedWriteIsSentOnceAndSaysWhetherItRan(t *testing.T) {
	for kind, mayHaveRun := range map[pvesim.FaultKind]bool{
		pvesim.LoseRequest: true, pvesim.LoseReply: true, pvesim.HopTimeout: true, pvesim.HopLate: true,
		pvesim.TaskListLock: true,
		pvesim.HopRefused:   false, pvesim.NoWorker: false,
	} {
		scenario := pvesim.Default()
		scenario.Faults = []pvesim.Fault{{Kind: kind, Nth: 1}}
		inMemory(t, scenario, pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, client *pve.Client) {
			_, err := client.Clone(t.Context(), pve.VMRef{Node: "pve1", VMID: 9000}, pve.CloneOptions{VMID: 100})
			if pve.MayHaveRun(err) != mayHaveRun || !pve.KindOf(err).Passes() || len(sim.Requests()) != 1 {
				t.Errorf("%s: %d requests, %#v", kind, len(sim.Requests()), err)
			}
		})
	}
}

func TestAWaitOutlastsANodeThatIsAwayAndAFailureBringsItsLog(t *testing.T) {
	scenario := pvesim.Default()
	scenario.Templates[0].Node = "pve2"
	scenario.Faults = []pvesim.Fault{{Kind: pvesim.DiskFull}, {Kind: pvesim.HopRefused, Path: "/status$", Times: 60}}
	inMemory(t, scenario, pve.Config{}, func(t *testing.T, _ *pvesim.Cluster, client *pve.Client) {
		_, err := client.Wait(t.Context(),
			must(client.Clone(t.Context(), pve.VMRef{Node: "pve2", VMID: 9000}, pve.CloneOptions{VMID: 100})))
		if pve.KindOf(err) != pve.Full || pve.MayHaveRun(err) || !strings.Contains(err.Error(), "clone of drive") {
			t.Error(err)
		}
	})
}

func TestSecretsStayOutOfLogsAndErrors(t *testing.T) {
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	for _, cfg := range []pve.Config{{Token: "seedd@pve!sim=hunter2"}, {Username: "seedd@pve", Password: "hunter2"}} {
		cfg.Logger, cfg.Headers = logger, http.Header{"X-Key": {"hunter2"}}
		inMemory(t, pvesim.Default(), cfg, func(t *testing.T, _ *pvesim.Cluster, client *pve.Client) {
			_, err := client.Version(t.Context())
			if pve.KindOf(err) != pve.Unauthorized || log.Len() == 0 ||
				strings.Contains(err.Error()+log.String(), "hunter2") {
				t.Errorf("%v\n%s", err, &log)
			}
		})
	}
	for _, cfg := range []pve.Config{{Endpoints: []string{"pve1"}, Token: "hunter2"},
		{Endpoints: []string{"https://root:hunter2@pve1"}}} {
		if _, err := pve.New(cfg); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	}
}

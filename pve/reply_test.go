package pve_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/pvesim"
	"seedd/pve"
)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func ok(body io.Reader) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
}

func clientOf(transport http.RoundTripper, endpoints ...string) *pve.Client {
	return must(pve.New(pve.Config{Endpoints: endpoints, Token: "ci@pve!t=secret", Transport: transport}))
}

type apiCall struct {
	route string // a pattern for the method and path
	// genuine lists the odd bodies that Proxmox can really give here.
	genuine []string
	do      func() error
}

func errOf[T any](_ T, err error) error { return err }

// everyCall holds each request that the client can make, but for the login.
func everyCall(ctx context.Context, c *pve.Client) []apiCall {
	const upid, iso = "UPID:pve1:1:1:1:qmstart:100:ci@pve:", "local:iso/a.iso"
	none, null := []string{`{"data":[]}`}, []string{`{"data":null}`}
	return []apiCall{
		{"GET /version$", nil, func() error { return errOf(c.Version(ctx)) }},
		{"GET /cluster/status", nil, func() error { return errOf(c.Quorate(ctx)) }},
		{"GET /cluster/resources$", nil, func() error { return errOf(c.Resources(ctx)) }},
		{"GET /cluster/resources.type=node", nil, func() error { return errOf(c.HasQuorum(ctx, "pve1")) }},
		{"GET /cluster/nextid.vmid=555", nil, func() error { return errOf(c.VMIDFree(ctx, 555)) }},
		{"GET /access/permissions", []string{`{"data":{}}`}, func() error { return errOf(c.Permissions(ctx, "")) }},
		{"GET .*/qemu$", none, func() error { return errOf(c.VMs(ctx, "pve1")) }},
		{`GET .*/network\?`, none, func() error { return errOf(c.Bridges(ctx, "pve1")) }},
		{`GET .*/storage($|\?)`, none, func() error { return errOf(c.Storages(ctx, "pve1")) }},
		{`GET .*/content($|\?)`, none, func() error { return errOf(c.ISOs(ctx, "pve1", "local")) }},
		{`GET .*/content\?`, none, func() error { return errOf(c.Disks(ctx, "pve1", "local", 100)) }},
		{"GET .*/content/", nil, func() error { return errOf(c.VolumeSize(ctx, "pve1", iso)) }},
		{`GET /nodes/\w+/tasks\?`, none, func() error { return errOf(c.RunningTasks(ctx, "pve1")) }},
		{`GET /nodes/\w+/tasks\?`, none, func() error { return errOf(c.RecentTasks(ctx, "pve1", "", 0)) }},
		{`GET .*/log($|\?[ls])`, none, func() error { return errOf(c.Log(ctx, upid)) }},
		{"GET .*/tasks/.*/status", nil, func() error { return errOf(c.Wait(ctx, upid)) }},
		{"GET .*/pending", nil, func() error { return errOf(c.Config(ctx, web)) }},
		{"GET .*/status/current", nil, func() error { return errOf(c.Status(ctx, web)) }},
		{"GET .*/snapshot$", nil, func() error { return errOf(c.SnapshotNames(ctx, web)) }},
		{"GET .*/network-get", nil, func() error { return errOf(c.GuestAddresses(ctx, web)) }},
		{"GET .*/exec-status", nil, func() error { return errOf(c.ExecStatus(ctx, web, 1)) }},
		{"POST .*/exec$", nil, func() error { return errOf(c.Exec(ctx, web, pve.Version{Major: 9}, "true")) }},
		{"POST .*/clone", nil, func() error { return errOf(c.Clone(ctx, web, pve.CloneOptions{})) }},
		{"POST .*/migrate", nil, func() error { return errOf(c.Migrate(ctx, web, "pve1", "")) }},
		{"POST .*/start", nil, func() error { return errOf(c.Start(ctx, web)) }},
		{"POST .*/stop", nil, func() error { return errOf(c.Stop(ctx, web, false)) }},
		{"POST .*/shutdown", nil, func() error { return errOf(c.Shutdown(ctx, web, time.Minute)) }},
		{"POST .*/upload", nil, func() error { return errOf(c.Upload(ctx, "pve1", "local", file("a.iso", nil))) }},
		{"POST .*/download-url", nil, func() error { return c.CheckHash(ctx, "pve1", iso, "00") }},
		{"POST .*/config", nil, func() error { return errOf(c.StartConfigure(ctx, web, "", pve.Change{})) }},
		{"PUT .*/config", null, func() error { return c.Configure(ctx, web, "", pve.Change{}) }},
		{"PUT .*/resize", nil, func() error { return errOf(c.Resize(ctx, web, "scsi0", 1<<30, "")) }},
		{`DELETE .*/qemu/\d+($|\?)`, nil, func() error { return errOf(c.Destroy(ctx, web)) }},
		{"DELETE .*/content/[^?]*$", nil, func() error { return errOf(c.DeleteVolume(ctx, "pve1", iso)) }},
	}
}

// callsAnswered makes the calls that are wanted, each with a new client that gets the body for every request.
func callsAnswered(t *testing.T, body string, wanted func(apiCall) bool, judge func(apiCall, error)) {
	for i, call := range everyCall(t.Context(), nil) {
		if !wanted(call) {
			continue
		}
		synctest.Test(t, func(t *testing.T) {
			client := clientOf(roundTripFunc(func(*http.Request) (*http.Response, error) {
				return ok(strings.NewReader(body))
			}), "pve1")
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			judge(call, everyCall(ctx, client)[i].do())
		})
	}
}

func TestAStrangeReplyIsAFailureOfEveryCall(t *testing.T) {
	for _, body := range []string{
		"", "null", "{}", "[]", `{"success":1}`, "<html>Please sign in</html>", `{"data":[{"key":"digest","val`,
		`{"data":null}`, `{"data":{}}`, `{"data":[]}`, `{"data":[{}]}`, `{"data":[null]}`, `{"data":""}`,
		`{"data":"ok"}`,
		`{"data":0}`, `{"data":1}`, `{"data":true}`, `{"data":{"error":"denied"}}`, `{"data":{"result":null}}`,
	} {
		strange := func(call apiCall) bool { return !slices.Contains(call.genuine, body) }
		callsAnswered(t, body, strange, func(call apiCall, err error) {
			if isWrite := !strings.HasPrefix(call.route, "GET"); err == nil || (isWrite && !pve.MayHaveRun(err)) {
				t.Errorf("%s, answered with %s: %v", call.route, body, err)
			}
		})
		callsAnswered(t, body, func(call apiCall) bool { return !strange(call) }, func(call apiCall, err error) {
			if err != nil {
				t.Errorf("%s, answered with %s: %v", call.route, body, err)
			}
		})
	}
}

func TestNoRecordedReplyIsTakenForStrange(t *testing.T) {
	shared := os.Getenv("SEEDD_SHARED")
	if shared == "" {
		t.Skip("SEEDD_SHARED does not name the recordings")
	}
	files := must(filepath.Glob(filepath.Join(shared, "pve-wire", "*.jsonl")))
	routes, judged := map[string]*regexp.Regexp{}, 0
	for _, call := range everyCall(t.Context(), nil) {
		routes[call.route] = regexp.MustCompile("^" + call.route)
	}
	for _, name := range append(files, must(filepath.Glob(filepath.Join(shared, "pve-wire", "*", "*.jsonl")))...) {
		lines := bufio.NewScanner(strings.NewReader(string(must(os.ReadFile(name)))))
		for lines.Buffer(nil, 1<<24); lines.Scan(); {
			var recorded struct {
				Name    string
				Request struct {
					Method, Path string
					Form         map[string]any
				}
				Response struct {
					Status int
					Body   string
				}
			}
			if json.Unmarshal(lines.Bytes(), &recorded) != nil || recorded.Response.Status != http.StatusOK ||
				recorded.Request.Form["background_delay"] != nil {
				continue
			}
			route := recorded.Request.Method + " " + strings.TrimPrefix(recorded.Request.Path, "/api2/json")
			matches := func(call apiCall) bool { return routes[call.route].MatchString(route) }
			callsAnswered(t, recorded.Response.Body, matches, func(call apiCall, err error) {
				// What follows the first request gets the same body, and so may fail.
				followUp := err != nil && !strings.HasPrefix(err.Error(), recorded.Request.Method+" ")
				if judged++; err != nil && !followUp && !strings.Contains(err.Error(), "/cluster/status") {
					t.Errorf("%s: %s: %v", recorded.Name, call.route, err)
				}
			})
		}
	}
	if t.Log(judged, "replies"); judged < 500 {
		t.Errorf("only %d replies were judged", judged)
	}
}

func TestAStrangeReplyPassesWhereProxmoxHasAnswered(t *testing.T) {
	inMemory(t, withWeb(), pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, client *pve.Client) {
		must(client.Version(t.Context()))
		check(sim.AddFault(pvesim.Fault{Kind: pvesim.StrangeReply, Times: 5}))
		if config := must(client.Config(t.Context(), web)); config.Current["name"] != "web" {
			t.Error(config)
		}
	})
}

func TestAFailureWithoutItsTextDoesNotMakeAFileAbsent(t *testing.T) {
	scenario := pvesim.Default()
	scenario.Files = []pvesim.File{{Storage: "local", Name: "there.iso", Data: "x"}}
	scenario.Faults = []pvesim.Fault{
		{Kind: pvesim.Refuse, Path: "/content/", Status: 500, Message: "Internal Server Error"},
	}
	inMemory(t, scenario, pve.Config{}, func(t *testing.T, _ *pvesim.Cluster, client *pve.Client) {
		if size, err := client.VolumeSize(t.Context(), "pve1", "local:iso/there.iso"); err == nil {
			t.Errorf("a file that is there has size %d", size)
		}
		if size, err := client.VolumeSize(t.Context(), "pve1", "local:iso/missing.iso"); size != 0 || err != nil {
			t.Error(size, err)
		}
	})
}

// endless never ends, and notes the most memory that the process held while it was read.
type endless struct {
	mu        sync.Mutex
	unweighed int
	peak      uint64
}

func (e *endless) Read(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.unweighed += len(p); e.unweighed > 1<<20 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		e.peak, e.unweighed = max(e.peak, stats.HeapInuse), 0
	}
	clear(p)
	return len(p), nil
}

func TestEndlessRepliesAreRefusedInLittleMemory(t *testing.T) {
	body := &endless{}
	client := clientOf(roundTripFunc(func(*http.Request) (*http.Response, error) { return ok(body) }), "pve1")
	var all sync.WaitGroup
	for range 24 {
		all.Go(func() {
			if _, err := client.Version(t.Context()); pve.KindOf(err) != pve.NotProxmox {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if t.Log(body.peak>>20, "MiB"); body.peak > 100<<20 {
		t.Errorf("the heap grew to %d MiB", body.peak>>20)
	}
}

func TestADiskThatVanishesWhileItIsOpenedFailsNoListing(t *testing.T) {
	const vanished = "qemu-img: Could not open '/mnt/%s': Could not open '/mnt/%[1]s': No such file or directory"
	scenario := withWeb()
	scenario.Faults = []pvesim.Fault{
		{Kind: pvesim.Refuse, Path: "/content", Status: 500, Times: 2,
			Message: fmt.Sprintf(vanished, "images/7/a.raw")},
		{Kind: pvesim.Refuse, Path: "/config", Status: 500, Message: fmt.Sprintf(vanished, "import/a.raw")},
	}
	inMemory(t, scenario, pve.Config{}, func(t *testing.T, _ *pvesim.Cluster, client *pve.Client) {
		if disks, err := client.Disks(t.Context(), "pve1", "ceph", 0); len(disks) == 0 {
			t.Error(disks, err)
		}
		change := pve.Change{Set: pve.Options{"scsi0": "ceph:0,import-from=local:import/a.raw"}}
		if _, err := client.StartConfigure(t.Context(), web, "", change); pve.KindOf(err) != pve.NoVolume {
			t.Error(err)
		}
	})
}

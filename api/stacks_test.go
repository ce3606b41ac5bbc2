package api_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"go.uber.org/goleak"

	"seedd/internal/dev/seedtest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var web = servicetest.Manifest("name: web")

func TestAStackIsPlannedMadeListedAndRemoved(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	shop := servicetest.Manifest("name: web, count: 2", "name: db")
	var got report.Report
	s.Do("POST /v1/stacks/shop/plan", shop).Into(http.StatusOK, &got)
	if len(got.VMs) != 3 || got.VMs[0].Action != report.Create {
		t.Errorf("plan: %+v", got)
	}
	s.Holds()

	var job jobs.Job
	s.Do("PUT /v1/stacks/shop?wait=120", shop).Into(http.StatusOK, &job)
	if job.State != jobs.Succeeded || job.Origin != "token:admin" {
		t.Errorf("job: %+v", job)
	}
	s.Succeeds("PUT /v1/stacks/blog",
		`{"vms": [{"name": "web", "template": "debian-12", "user_data": "#cloud-config\nhostname: a\n"}]}`)
	s.Holds("shop/web-1", "shop/web-2", "shop/db", "blog/web")

	var first, second wire.StackPage
	s.Do("GET /v1/stacks?limit=1", "").Into(http.StatusOK, &first)
	s.Do("GET /v1/stacks?limit=1&cursor="+first.Next, "").Into(http.StatusOK, &second)
	if first.Stacks[0].Stack != "blog" || len(second.Stacks[0].VMs) != 3 || second.Next != "" {
		t.Errorf("pages: %+v, %+v", first, second)
	}

	s.Succeeds("DELETE /v1/stacks/shop", "vms: [{name: web, count: 0}]")
	s.Succeeds("DELETE /v1/stacks/shop", "vms: [{name: db, user_data_file: not-needed}]")
	if s.Do("GET /v1/stacks/shop", "").Into(http.StatusOK, &got); len(got.VMs) != 2 {
		t.Errorf("after removing db: %+v", got)
	}
	s.Succeeds("DELETE /v1/stacks/shop", "")
	s.Holds("blog/web")
	s.Do("GET /v1/stacks/shop", "").Problem(http.StatusNotFound, wire.NoSuchStack)
}

func TestNothingIsDestroyedUnasked(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	s.Succeeds("PUT /v1/stacks/shop", servicetest.Manifest("name: web", "name: old"))
	s.Succeeds("PUT /v1/stacks/shop?replace=true", web)
	changed := servicetest.Manifest(`name: web, on_change: replace, user_data: "#cloud-config\nhostname: b\n"`)
	for _, request := range []string{
		"PUT /v1/stacks/shop", "PUT /v1/stacks/shop?prune=true",
		"PUT /v1/stacks/shop?prune=true&replace=true&confirm=web",
		"DELETE /v1/stacks/shop?confirm=old",
	} {
		if job := s.Ends(s.Do(request, changed).Job(), jobs.Failed); job.Report.Error.Code != report.NotConfirmed {
			t.Errorf("%s: %+v", request, job.Report)
		}
	}
	s.Do("DELETE /v1/stacks/shop?name=web", "").Problem(http.StatusUnprocessableEntity, report.InvalidInput)
	s.Do("DELETE /v1/stacks/shop", "\n").Problem(http.StatusUnprocessableEntity, report.InvalidInput)
	if n := s.Count(pvesim.VMDestroyed); n != 0 {
		t.Fatalf("%d VMs were destroyed", n)
	}
	s.Succeeds("PUT /v1/stacks/shop?prune=true&replace=true&confirm=web,old", changed)
	if s.Holds("shop/web"); s.Count(pvesim.VMDestroyed) != 2 {
		t.Error("web was not replaced")
	}
}

func TestBadInputIsRefusedWithEveryFaultBeforeAnyJobExists(t *testing.T) {
	t.Setenv("SEEDD_VAR_password", servicetest.Secret)
	s := servicetest.Start(t)
	file := filepath.Join(t.TempDir(), "user-data")
	if err := os.WriteFile(file, []byte("#cloud-config\nhostname: "+servicetest.Secret), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		request, body string
		faults        []string
	}{
		{"PUT /v1/stacks/shop", "stack: blog\n" + servicetest.Manifest("name: web, cores: many, memroy: 1"),
			[]string{"blog", "cores", "memory"}},
		{"PUT /v1/stacks/shop?file=" + file, "", []string{"empty"}},
		{"PUT /v1/stacks/shop", "\x00\x01{", []string{""}},
		{"PUT /v1/stacks/Shop", web, []string{"not a stack's name"}},
		{"PUT /v1/stacks/shop?prune=maybe&wait=2h", web, []string{"query.prune", "query.wait"}},
		{"PUT /v1/stacks/shop", servicetest.Manifest("name: web, user_data_file: " + file),
			[]string{"not allowed here"}},
		{"POST /v1/seeds?stack=shop", servicetest.Manifest("name: web, user_data_file: " + file),
			[]string{"not allowed here"}},
		{"POST /v1/seeds?stack=shop",
			servicetest.Manifest(`name: web, user_data: "## template: go\n#!/bin/sh\n{{.Vars.password}}"`),
			[]string{"password"}},
		{"POST /v1/seeds?stack=shop&storage=local", servicetest.Manifest("name: web, count: 2"),
			[]string{"push=true", "vm=NAME"}},
		{"POST /v1/seeds?stack=shop&vm=db&push=true", web, []string{"no such VM"}},
		{"POST /v1/stacks/shop/plan?file=shop.yaml", servicetest.Manifest("name: web, template: missing"),
			[]string{"shop.yaml:7:"}},
		{"DELETE /v1/stacks/shop?confirm=&wait=1&wait=2&a;b", "",
			[]string{"cannot be read", "query.confirm", "query.wait"}},
		{"GET /v1/jobs?limit=0&state=done", "", []string{"query.state", "query.limit"}},
	} {
		problem := s.Do(test.request, test.body).Problem(http.StatusUnprocessableEntity, report.InvalidInput)
		if len(problem.Findings) != len(test.faults) {
			t.Errorf("%s: want %q, got %v", test.request, test.faults, problem.Findings)
			continue
		}
		for i, want := range test.faults {
			if got := problem.Findings[i].String(); !strings.Contains(got, want) {
				t.Errorf("%s: want %q in %q", test.request, want, got)
			}
		}
	}
	s.Do("PUT /v1/stacks/shop", strings.Repeat("#", manifest.MaxSize+1)).Problem(http.StatusRequestEntityTooLarge,
		wire.TooLarge)
	s.Do("GET /v2/"+servicetest.Admin, "").Problem(http.StatusNotFound, wire.NotFound)
	s.Do("GET /v1/jobs/%ff", "").Problem(http.StatusNotFound, wire.NotFound)
	answer := s.Do("POST /v1/stacks/shop", web)
	answer.Problem(http.StatusMethodNotAllowed, wire.BadRequest)
	if fmt.Sprint(answer.Header["Allow"]) != "[GET PUT DELETE]" {
		t.Errorf("Allow: %v", answer.Header["Allow"])
	}

	var page wire.JobPage
	if s.Do("GET /v1/jobs", "").Into(http.StatusOK, &page); len(page.Jobs) > 0 {
		t.Errorf("jobs: %+v", page.Jobs)
	}
}

func TestABodyIsReadAsItWasMeantWhateverItsLabel(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	const (
		route = "POST /v1/seeds?stack=shop"
		yaml  = "# shop\nvms:\n  - name: web\n    user_data: |\n      #!/bin/sh\n      echo 🌱\n"
		json  = `{"vms": [{"name": "web", "user_data": "#!\/bin\/sh\necho \ud83c\udf31\n"}]}`
	)
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(yaml)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	want := s.Do(route, yaml).Header.Get("ETag")
	for _, body := range []string{
		yaml, json, "\xef\xbb\xbf" + json, strings.ReplaceAll(yaml, "\n", "\r\n"), string(wide),
	} {
		for _, label := range []string{"", "application/json", "application/yaml", "text/plain; charset=iso-8859-1"} {
			if got := s.Do(route, body, "Content-Type", label); got.Status != http.StatusOK ||
				got.Header.Get("ETag") != want {
				t.Errorf("%q as %q: status %d, and not the seed %s", body, label, got.Status, want)
			}
		}
	}
	for body, byCurl := range map[string]bool{
		strings.ReplaceAll(yaml, "\n", ""): true, "shop.yaml": true, "{}": false, yaml + "}": false,
	} {
		problem := s.Do(route, body).Problem(http.StatusUnprocessableEntity, report.InvalidInput)
		if strings.Contains(problem.Hint, "--data-binary") != byCurl {
			t.Errorf("%q: hint %q", body, problem.Hint)
		}
	}
}

func TestLintWarningsReachTheReportUnlessSwitchedOff(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	typo := servicetest.Manifest(`name: web, user_data: "#cloud-config\npakages: [git]\n"`)
	var plan report.Report
	s.Do("POST /v1/stacks/shop/plan", typo).Into(http.StatusOK, &plan)
	for _, got := range []report.Report{plan, s.Succeeds("PUT /v1/stacks/shop", typo)} {
		if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "packages") {
			t.Errorf("warnings: %q", got.Warnings)
		}
	}
	if got := s.Succeeds("PUT /v1/stacks/shop?no_lint=true", typo); len(got.Warnings) > 0 {
		t.Errorf("with no_lint: %q", got.Warnings)
	}
}

func TestASeedIsBuiltOrPlacedWithTheSameBytes(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	group := "stack: shop\n" + servicetest.Manifest("name: web, count: 2, template: null")
	built := s.Do("POST /v1/seeds?vm=web-2", group)
	files, err := seedtest.Read(built.Body)
	if err != nil || !bytes.Contains(files["user-data"], []byte(servicetest.Secret)) ||
		!bytes.Contains(files["meta-data"], []byte("web-2")) {
		t.Fatalf("status %d, files %q: %v", built.Status, files, err)
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(built.Body))
	if built.Header.Get("ETag") != `"`+sum+`"` ||
		!strings.Contains(built.Header.Get("Content-Disposition"), "seedd_shop_web-2_"+sum[:16]+".iso") {
		t.Errorf("headers: %v", built.Header)
	}
	if len(s.Requests()) > 0 {
		t.Error("building asked the cluster")
	}

	pushed := s.Succeeds("POST /v1/seeds?vm=web-2&push=true&nodes=pve2&storage=local", group)
	isos := s.State().ISOs
	if len(isos) != 1 || isos[0].SHA256 != sum || isos[0].Node != "pve2" || isos[0].ID != pushed.Files[0].VolID {
		t.Errorf("stored %+v, reported %+v", isos, pushed.Files)
	}
	s.Holds()
}

func TestAClusterThatFailsIsABadGateway(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	if err := s.AddFault(pvesim.Fault{Kind: pvesim.Refuse, Status: http.StatusBadRequest, Message: "no"}); err != nil {
		t.Fatal(err)
	}
	s.Do("GET /v1/stacks", "").Problem(http.StatusBadGateway, report.ProxmoxFailed)
	s.As("").Do("GET /readyz", "").Problem(http.StatusServiceUnavailable, wire.NotReady)
	if got := s.As("").Do("GET /healthz", ""); got.Status != http.StatusOK {
		t.Errorf("/healthz: %d", got.Status)
	}
}

func TestAPageReadsOnlyItsOwnVMsAndGivesTheirAddresses(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	addresses := map[string][]string{}
	for _, stack := range []string{"a", "b", "c", "d", "e"} {
		vm := s.Succeeds("PUT /v1/stacks/"+stack,
			servicetest.Manifest("name: web, wait: address", "name: stuck")).VMs[0]
		if addresses[stack] = vm.Addresses; stack != "c" {
			continue
		}
		// A stack that has lost its tags keeps its place.
		s.Succeeds("DELETE /v1/stacks/c", "vms: [{name: stuck}]")
		if err := s.Configure(vm.VMID, map[string]string{"tags": "seedd"}); err != nil {
			t.Fatal(err)
		}
	}
	var listed []string
	for page := (wire.StackPage{}); page.Next != "" || listed == nil; {
		before, request := len(s.Requests()), "GET /v1/stacks?limit=1&cursor="+page.Next
		page = wire.StackPage{}
		s.Do(request, "").Into(http.StatusOK, &page)
		ofVMs := slices.DeleteFunc(s.Requests()[before:], func(r pvesim.Request) bool {
			return !strings.HasSuffix(r.Path, "/pending") && !strings.HasSuffix(r.Path, "/config")
		})
		if len(ofVMs) == 0 || len(ofVMs) > 3 || len(page.Stacks) != 1 {
			t.Fatalf("%s read %d VMs for %+v", request, len(ofVMs), page)
		}
		stack := page.Stacks[0]
		got := stack.VMs[len(stack.VMs)-1].Addresses
		if listed = append(listed, stack.Stack); len(got) == 0 || !slices.Equal(got, addresses[stack.Stack]) {
			t.Errorf("%s has the addresses %q, want %q", stack.Stack, got, addresses[stack.Stack])
		}
	}
	if got := strings.Join(listed, ""); got != "abcde" {
		t.Errorf("the pages held %q", got)
	}
}

func TestASmallPageOfALargeClusterReadsNoNodesList(t *testing.T) {
	t.Parallel()
	scenario := pvesim.Default()
	scenario.Latency = pvesim.Instant()
	for i := range 40 {
		vm := identity.Mark{Stack: fmt.Sprintf("s%02d", i), Name: "web", VMID: 1000 + i, State: identity.Ready}
		holder := identity.Mark{Stack: vm.Stack, Name: "gone.data", VMID: 2000 + i, State: identity.Ready}
		holder.Holds = []identity.KeptDisk{{Name: "data", Node: "pve1", Volume: "ceph:vm-1-kept-data", Made: true}}
		scenario.VMs = append(scenario.VMs,
			pvesim.VM{ID: vm.VMID, Name: vm.Name, Running: i != 1, Config: map[string]string{
				"description": vm.String(), "tags": "seedd;seedd-" + vm.Stack,
			}},
			pvesim.VM{ID: holder.VMID, Name: identity.HolderName(vm.Stack, "gone"), Config: map[string]string{
				"description": holder.String(),
			}})
	}
	s := servicetest.Simulate(t, scenario).Serve()
	if err := s.Halt(1000, "io-error"); err != nil {
		t.Fatal(err)
	}
	var small, whole wire.StackPage
	before := len(s.Requests())
	s.Do("GET /v1/stacks?limit=2", "").Into(http.StatusOK, &small)
	requests := s.Requests()[before:]
	if len(requests) > 16 || slices.ContainsFunc(requests, func(r pvesim.Request) bool {
		return strings.HasSuffix(r.Path, "/qemu")
	}) {
		t.Errorf("two stacks took %d requests: %+v", len(requests), requests)
	}
	s.Do("GET /v1/stacks", "").Into(http.StatusOK, &whole)
	if diff := cmp.Diff(whole.Stacks[:2], small.Stacks); diff != "" || small.Next != "s01" {
		t.Fatalf("next is %q; %s", small.Next, diff)
	}
	if first := small.Stacks[0]; first.VMs[0].State != report.Broken || len(first.Files) != 1 {
		t.Errorf("the first stack is %+v", first)
	}
}

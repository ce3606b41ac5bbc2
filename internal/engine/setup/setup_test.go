package setup_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/dev/testenv"
	"seedd/internal/engine"
	"seedd/internal/engine/setup"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

const password = "root-password"

// site is a cluster with nobody but root, and the machine that setup runs on.
type site struct {
	*pvesim.Cluster
	t     *testing.T
	wish  setup.Wish
	admin pve.Config
	saved string
}

func bare(version pvesim.Version) pvesim.Scenario {
	s := pvesim.Default()
	s.Version, s.Latency = version, pvesim.Instant()
	s.Users, s.Tokens = []pvesim.User{{ID: "root@pam", Password: password}}, nil
	s.VMs = []pvesim.VM{{ID: 100, Name: "stranger"}}
	for i := range s.Storages {
		s.Storages[i].Content = slices.DeleteFunc(s.Storages[i].Content, func(c string) bool { return c == "import" })
	}
	return s
}

func at(t *testing.T, scenario pvesim.Scenario, test func(*site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cluster, err := pvesim.New(scenario)
		s := &site{Cluster: cluster, t: t}
		s.must(err)
		defer cluster.Close()
		s.wish = setup.Wish{User: "seedd@pve", Pool: "seedd", TokenName: "cli", Templates: []string{"9000"}}
		s.admin = pve.Config{
			Endpoints: cluster.Endpoints()[:1], Transport: cluster.Transport(),
			Username: "root@pam", Password: password,
		}
		test(s)
	})
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) run() *setup.Run {
	return &setup.Run{
		Wish: s.wish, Admin: s.admin, Token: s.saved,
		Agree: func(setup.Plan) error { return nil },
		Save:  func(token string) error { s.saved = token; return nil },
	}
}

func (s *site) setUp() setup.Plan {
	s.t.Helper()
	plan, err := s.run().Do(s.t.Context())
	s.must(err)
	return plan
}

// client logs in with a token, or without one as root.
func (s *site) client(token string) *pve.Client {
	client, err := pve.New(pve.Config{
		Endpoints: s.Endpoints()[:1], Transport: s.Transport(), Token: token, Username: "root@pam", Password: password,
	})
	s.must(err)
	return client
}

// outcome is all that setup may have changed, with the saved token's rights as the cluster judges them.
func (s *site) outcome() []string {
	s.t.Helper()
	root := s.client("")
	accounts, err := root.Accounts(s.t.Context())
	s.must(err)
	storages, err := root.Storages(s.t.Context(), "pve1")
	s.must(err)
	rights, err := s.client(s.saved).Permissions(s.t.Context(), "")
	s.must(err)
	return []string{
		fmt.Sprint(accounts.Users), fmt.Sprint(len(accounts.Rules)), fmt.Sprint(storages), fmt.Sprint(rights),
	}
}

func (s *site) writes() int {
	return len(slices.DeleteFunc(s.Requests(), func(r pvesim.Request) bool {
		return r.Method == http.MethodGet || r.Path == "/access/ticket"
	}))
}

func (s *site) refuses(code report.Code, words string) {
	s.t.Helper()
	before := s.writes()
	_, err := s.run().Do(s.t.Context())
	failure, _ := errors.AsType[*report.Error](err)
	if failure == nil || failure.Code != code || !strings.Contains(failure.Message+failure.Hint, words) {
		s.t.Errorf("got %#v, want %s with %q", failure, code, words)
	}
	if s.writes() > before {
		s.t.Errorf("%d writes came before %v", s.writes()-before, err)
	}
}

// send writes as root, with none of seedd's code but its login.
func (s *site) send(method, path string, params url.Values) {
	s.t.Helper()
	s.must(s.AddToken(pvesim.Token{ID: "root@pam!hand", Secret: "s", Unseparated: true}))
	req, err := http.NewRequest(method, s.Endpoint()+"/api2/json"+path, strings.NewReader(params.Encode()))
	s.must(err)
	req.Header.Set("Authorization", "PVEAPIToken=root@pam!hand=s")
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := s.Transport().RoundTrip(req)
	s.must(err)
	if resp.Body.Close(); resp.StatusCode != http.StatusOK {
		s.t.Fatalf("%s %s: %s", method, path, resp.Status)
	}
}

func TestTheTokenLivesAVMsWholeLifeAndReachesNothingElse(t *testing.T) {
	for _, version := range []pvesim.Version{pvesim.V7, pvesim.V8, pvesim.V9} {
		at(t, bare(version), func(s *site) {
			plan, ctx := s.setUp(), s.t.Context()
			client := s.client(s.saved)
			e := engine.New(client, 0)
			e.DefaultPool = "seedd"
			stack, err := manifest.Load(ctx, []byte("vms: [{name: web, count: 3, template: debian-12, cores: 2, "+
				"memory: 2G, disk: 10G, tags: a, wait: cloud-init, nics: [{vlan: 7}]}]"), manifest.Options{
				Stack: "shop",
			})
			s.must(err)
			for _, command := range []engine.Command{engine.Up, engine.Down} {
				req := engine.Request{Command: command, Scope: engine.Named(stack), Consent: engine.Yes()}
				if result := e.Do(ctx, req, engine.Controls{}); !result.OK() {
					s.t.Fatalf("%s on %s: %v", command, version, result.FirstError())
				}
			}
			if state := s.State(); len(state.VMs) != 3 || len(state.ISOs) != 0 {
				s.t.Errorf("%s: left %+v", version, state)
			}
			for _, path := range []string{
				"/", "/vms", "/vms/100", "/vms/9001", "/storage/local", "/nodes/pve1", "/access",
			} {
				if rights, err := client.Permissions(ctx, path); err != nil || len(rights[path]) > 0 {
					s.t.Errorf("%s: the token has %v, %v", version, rights, err)
				}
			}
			storages, err := client.Storages(ctx, "pve1")
			s.must(err)
			imports := slices.Equal(storages[1].Content, []string{"iso", "import"})
			if imports != (version != pvesim.V7) || imports != (len(plan.Warnings) == 0) {
				s.t.Errorf("%s: %+v, with the warnings %q", version, storages, plan.Warnings)
			}
		})
	}
}

func TestASecondRunMendsAndDuplicatesNothing(t *testing.T) {
	at(t, bare(pvesim.V9), func(s *site) {
		s.wish.Storages, s.wish.SeedStorage = []string{"local-lvm"}, "local"
		s.setUp()
		s.send(http.MethodGet, "/version", nil)
		whole, token, before := s.outcome(), s.saved, s.writes()
		s.wish.Storages, s.wish.SeedStorage, s.wish.Templates = nil, "", nil
		if plan := s.setUp(); len(plan.Changes) > 0 || s.writes() > before {
			s.t.Errorf("a second run did %q", plan.Changes)
		}

		s.send(http.MethodPut, "/access/roles/seedd-vms", url.Values{"privs": {"VM.Audit"}})
		s.send(http.MethodPut, "/storage/local", url.Values{"content": {"iso,vztmpl,backup"}})
		s.send(http.MethodPut, "/access/acl",
			url.Values{
				"path": {"/vms/9000"}, "roles": {"seedd-templates"}, "tokens": {"seedd@pve!cli"}, "delete": {"1"},
			})
		if plan := s.setUp(); len(plan.Changes) != 3 || s.saved != token {
			s.t.Errorf("mending did %q", plan.Changes)
		}
		s.saved += "mistyped"
		s.setUp()
		if diff := cmp.Diff(whole, s.outcome()); diff != "" {
			s.t.Errorf("(-first +mended):\n%s", diff)
		}
	})
}

// fuse lets a number of requests through, and ends the run before the last one's reply is read.
type fuse struct {
	http.RoundTripper
	left atomic.Int32
	kill func()
}

func (f *fuse) RoundTrip(req *http.Request) (*http.Response, error) {
	left := f.left.Add(-1)
	if left > 0 {
		return f.RoundTripper.RoundTrip(req)
	} else if left == 0 {
		if resp, err := f.RoundTripper.RoundTrip(req); err == nil {
			resp.Body.Close()
		}
	}
	f.kill()
	return nil, context.Canceled
}

// undisturbed returns the outcome of a run without accidents, and its requests.
func undisturbed(t *testing.T) (outcome []string, requests []pvesim.Request) {
	at(t, bare(pvesim.V9), func(s *site) {
		s.setUp()
		requests = s.Requests()
		outcome = s.outcome()
	})
	return outcome, requests
}

func TestARunThatIsKilledAtAnyRequestIsFinishedByTheNext(t *testing.T) {
	whole, requests := undisturbed(t)
	for n := range len(requests) {
		at(t, bare(pvesim.V9), func(s *site) {
			ctx, kill := context.WithCancel(s.t.Context())
			defer kill()
			run, f := s.run(), &fuse{RoundTripper: s.Transport(), kill: kill}
			f.left.Store(int32(n + 1))
			run.Admin.Transport = f
			_, _ = run.Do(ctx)
			s.setUp()
			if diff := cmp.Diff(whole, s.outcome()); diff != "" {
				s.t.Errorf("killed at request %d (-whole +got):\n%s", n+1, diff)
			}
		})
	}
}

func TestARunOutlastsAnyWriteThatIsLostOrOnlyPretended(t *testing.T) {
	whole, requests := undisturbed(t)
	seen := map[string]int{}
	for _, r := range requests {
		if r.Method == http.MethodGet {
			continue
		}
		seen[r.Method]++
		for _, kind := range []pvesim.FaultKind{pvesim.LoseRequest, pvesim.LoseReply, pvesim.Intercept} {
			if kind == pvesim.Intercept && r.Path == "/access/ticket" {
				continue // a first answer like that is not Proxmox's
			}
			at(t, bare(pvesim.V9), func(s *site) {
				s.must(s.AddFault(pvesim.Fault{
					Kind: kind, Method: r.Method, Nth: seen[r.Method], Message: `{"data":null}`,
				}))
				s.setUp()
				if diff := cmp.Diff(whole, s.outcome()); diff != "" {
					s.t.Errorf("%s at %s %s (-whole +got):\n%s", kind, r.Method, r.Path, diff)
				}
			})
		}
	}
}

func TestWhatCannotWorkIsRefusedBeforeTheFirstWrite(t *testing.T) {
	asUser := func(s *site, privileges ...string) {
		grants := []pvesim.Grant{{Path: "/", Privileges: privileges}}
		s.must(s.AddUser(pvesim.User{ID: "ops@pve", Password: password, Grants: grants}))
		s.admin.Username = "ops@pve"
	}
	for _, c := range []struct {
		change func(*site)
		code   report.Code
		words  string
	}{
		{func(s *site) { s.admin.Password = "wrong" }, report.AuthFailed, "refused the login of root@pam"},
		{func(s *site) { asUser(s, "VM.Audit") }, report.MissingPrivilege, "--print"},
		{func(s *site) { asUser(s, "Sys.Audit", "User.Modify", "VM.Audit", "Datastore.Audit", "SDN.Use") },
			report.MissingPrivilege, "Sys.Modify"},
		{func(s *site) { s.wish.Storages = []string{"local"} }, report.InvalidInput, "choose among ceph, local-lvm"},
		{func(s *site) { s.wish.SeedStorage = "ceph" }, report.InvalidInput, "takes ISOs"},
		{func(s *site) { s.wish.ImageStorage = "ceph" }, report.InvalidInput, "choose among cephfs, local"},
		{func(s *site) { s.wish.ImageStorage, s.wish.NoImport = "local", true }, report.InvalidInput, "to import"},
		{func(s *site) { s.wish.Bridges = []string{"vmbr9"} }, report.InvalidInput, "choose among vmbr0"},
		{func(s *site) { s.wish.Templates = []string{"100"} }, report.InvalidInput, "no template"},
		{func(s *site) { s.must(s.Split("pve1")) }, report.NoQuorum, "quorum"},
		{func(s *site) {
			grants := []pvesim.Grant{{Path: "/", Privileges: []string{"VM.Backup"}}}
			s.must(s.AddUser(pvesim.User{ID: "seedd@pve", Grants: grants}))
		}, report.InvalidInput, "would take away"},
	} {
		at(t, bare(pvesim.V9), func(s *site) {
			c.change(s)
			s.refuses(c.code, c.words)
		})
	}
}

func TestNoImportLeavesTheStoragesAloneAndSaysWhatThatCosts(t *testing.T) {
	at(t, bare(pvesim.V9), func(s *site) {
		s.wish.NoImport = true
		if plan := s.setUp(); len(plan.Warnings) != 1 || strings.Contains(s.outcome()[2], "import") {
			s.t.Errorf("warned of %q, and left %s", plan.Warnings, s.outcome()[2])
		}
	})
}

// The script runs in a real shell, whose pveum only prints its arguments. The test then sends each to the cluster.
func TestTheScriptGrantsWhatARunDoes(t *testing.T) {
	wish := setup.Wish{
		User: "seedd@pve", Pool: "seedd", TokenName: "cli",
		Templates: []string{"9000"}, Storages: []string{"ceph"}, SeedStorage: "cephfs",
	}
	lines, err := wish.Script()
	if err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(testenv.Program(t, "sh"), "-ec",
		`pveum() { echo "$@"; }`+"\n"+strings.Join(lines, "\n")).Output()
	if err != nil {
		t.Fatal(err)
	}
	at(t, bare(pvesim.V9), func(s *site) {
		for line := range strings.Lines(string(out)) {
			s.pveum(strings.Fields(line))
		}
		s.wish = wish
		if plan := s.setUp(); len(plan.Changes) != 1 || !strings.Contains(plan.Changes[0], "import") {
			s.t.Errorf("after the script, a run still did %q", plan.Changes)
		}
	})
}

func (s *site) pveum(args []string) {
	s.t.Helper()
	params := url.Values{}
	for i, arg := range args {
		if name, isFlag := strings.CutPrefix(arg, "--"); isFlag {
			params.Set(name, args[i+1])
		}
	}
	method, path, key := http.MethodPost, "/access/"+args[0]+"s", args[0]+"id"
	switch args[0] + " " + args[1] {
	case "user token":
		var err error
		s.saved, err = s.client("").AddToken(s.t.Context(), args[3], args[4], "")
		s.must(err)
		return
	case "pool add":
		path = "/pools"
	case "role modify":
		method, path = http.MethodPut, path+"/"+args[2]
	case "acl modify":
		method, path, key = http.MethodPut, "/access/acl", "path"
	}
	if args[0] != "role" || args[1] != "modify" {
		params.Set(key, args[2])
	}
	s.send(method, path, params)
}

package service_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"seedd/internal/dev/databasetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/engine"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/internal/report/wire"
	"seedd/internal/service"
	"seedd/internal/service/jobs"
	"seedd/internal/service/watch"
)

func reconciling(c *service.Config) { c.Reconcile = 100 * time.Millisecond }

func troubles(client servicetest.Client) []wire.Trouble {
	var watched wire.Watched
	client.Do("GET /v1/watch", "").Into(http.StatusOK, &watched)
	return watched.Troubles
}

func awaitMetric(t *testing.T, s *servicetest.Service, line string) {
	t.Helper()
	servicetest.Await(t, line, func() bool { return bytes.Contains(s.Do("GET /metrics", "").Body, []byte(line+"\n")) })
}

func TestDropInsGetTheVarsOfTheOperatorsFiles(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "secrets.yaml")
	must(t, os.WriteFile(outside, []byte("word: "+servicetest.Secret), 0o600))
	s := servicetest.Start(t, func(c *service.Config) {
		c.VarFiles = []string{filepath.Join(c.Watch, "vars.yaml"), outside}
		must(t, os.WriteFile(c.VarFiles[0], []byte("{word: loses, site: north}"), 0o644))
	})
	text := servicetest.Manifest(
		`name: web, on_change: reseed, user_data: "## template: go\n#!/bin/sh\necho {{.Vars.site}} {{.Vars.word}}\n"`)
	hasSeedOf := func(site, word string) {
		t.Helper()
		built := s.Do("POST /v1/seeds?stack=shop", "vars: {site: "+site+", word: "+word+"}\n"+text)
		if isos := s.State().ISOs; len(isos) != 1 || `"`+isos[0].SHA256+`"` != built.Header.Get("ETag") {
			t.Errorf("the seed is not that of %s: %+v", site, isos)
		}
	}
	status := drop(t, s, "shop", text, watch.Status{})
	hasSeedOf("north", servicetest.Secret)
	s.Do("PUT /v1/stacks/other", text).Problem(http.StatusUnprocessableEntity, report.InvalidInput)
	thief := drop(t, s, "thief", servicetest.Manifest("name: web, user_data_file: "+outside), watch.Status{})
	if !strings.Contains(thief.Report.Error.Message, "outside the watched directory") {
		t.Errorf("%+v", thief.Report.Error)
	}

	must(t, os.Remove(outside))
	servicetest.AwaitStatus(t, s.Config.Watch, "shop", func(now watch.Status) bool {
		return now.ID == "" && strings.Contains(now.Report.Error.Message, "the var file secrets.yaml")
	})
	must(t, os.WriteFile(outside, []byte("word: new"), 0o600))
	servicetest.AwaitStatus(t, s.Config.Watch, "shop", func(now watch.Status) bool {
		return now.State == jobs.Succeeded && now.ID != status.ID
	})
	hasSeedOf("north", "new")
	if _, err := os.Stat(filepath.Join(s.Config.Watch, "vars.status.json")); err == nil {
		t.Error("the var file was taken for a manifest")
	}
}

func TestReconcilingMendsWhatNeedsNoDestroyAndReportsTheRest(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t, reconciling)
	vms := func(db string) string {
		return servicetest.Manifest("name: db, on_change: replace"+db, "name: web, cores: 2, after: [db]",
			"name: cache", "name: brief, ttl: 1h")
	}
	status := drop(t, s, "shop", vms(""), watch.Status{})
	web := status.Report.VMs[1].VMID
	mended := func() bool {
		for _, vm := range s.State().VMs {
			if vm.ID == web {
				return vm.Config["cores"] == "2" || vm.Pending["cores"] == "2"
			}
		}
		return false
	}
	must(t, s.Configure(web, map[string]string{"cores": "1"}))
	servicetest.Await(t, "the cores", mended)

	byHand(t, s, engine.Up, servicetest.Manifest("name: extra"))
	status = drop(t, s, "shop", vms(`, user_data: "#!/bin/sh\n"`), status)
	byHand(t, s, engine.Down, servicetest.Manifest("name: brief"))
	byHand(t, s, engine.Down, servicetest.Manifest("name: cache"))
	must(t, s.Configure(web, map[string]string{"cores": "1"}))
	servicetest.Await(t, "the cores, beside a VM that needs replacing", mended)
	status = servicetest.AwaitStatus(t, s.Config.Watch, "shop", func(now watch.Status) bool {
		return now.State == jobs.Succeeded && now.Drift != nil && s.Count(pvesim.VMStarted) == 6
	})
	if rest := status.Drift.VMs; len(rest) != 2 || rest[0].Action != report.Replace || rest[1].Name != "extra" {
		t.Errorf("the rest: %+v", rest)
	}
	if !slices.Equal(status.Absent, []string{"brief"}) {
		t.Errorf("absent: %q", status.Absent)
	}
	if len(status.Report.VMs) != 2 {
		t.Errorf("the job tells of VMs that it left alone: %+v", status.Report.VMs)
	}
	awaitMetric(t, s, `seedd_watch_troubles{kind="drifted"} 1`)
	if s.Holds("shop/db", "shop/web", "shop/cache", "shop/extra"); s.Count(pvesim.VMDestroyed) != 2 {
		t.Error("the service destroyed a VM")
	}

	byHand(t, s, engine.Down, servicetest.Manifest("name: extra", "name: db"))
	servicetest.AwaitStatus(t, s.Config.Watch, "shop",
		func(now watch.Status) bool { return now.Ended() && now.Drift == nil })
	awaitMetric(t, s, `seedd_watch_troubles{kind="drifted"} 0`)
}

func TestAMendedVMLearnsTheRealAddressOfOneThatIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t, reconciling)
	vms := func(db string) string {
		return servicetest.Manifest("name: db, nics: [{address: auto, range: 192.0.2.100-192.0.2.199/24}]"+db,
			`name: web, user_data: "## template: go\n#!/bin/sh\necho {{index .Groups.db.Addresses 0}}\n"`)
	}
	status := drop(t, s, "shop", vms(""), watch.Status{})
	seed := status.Report.VMs[1].Seed.VolID
	drop(t, s, "shop", vms(", domain: example.org"), status)
	byHand(t, s, engine.Down, servicetest.Manifest("name: web"))
	status = servicetest.AwaitStatus(t, s.Config.Watch, "shop", func(now watch.Status) bool {
		return now.Ended() && now.Report.VMs[0].Name == "web"
	})
	if web := status.Report.VMs[0]; web.Result != report.Created || web.Seed.VolID != seed {
		t.Errorf("got %+v with %+v, want the seed %s", web, web.Seed, seed)
	}
}

func TestAStackAtRestGetsPlansAndNoJobs(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t, reconciling)
	status := drop(t, s, "shop", servicetest.Manifest("name: web"), watch.Status{})
	before := len(s.Requests())
	servicetest.Await(t, "some plans", func() bool { return len(s.Requests()) > before+100 })
	var page wire.JobPage
	if s.Do("GET /v1/jobs", "").Into(http.StatusOK, &page); len(page.Jobs) != 1 || page.Jobs[0].ID != status.ID {
		t.Errorf("%+v", page.Jobs)
	}
}

func TestEveryReplicaShowsABrokenManifestToThoseWhoMaySeeIt(t *testing.T) {
	t.Parallel()
	store := databasetest.Postgres(t)
	s := servicetest.Start(t, on(store))
	other := s.Serve(on(store), func(c *service.Config) { c.Watch = "" })
	good := drop(t, s, "ci-1", servicetest.Manifest("name: web"), watch.Status{})
	drop(t, s, "ci-1", "vms: [", good)
	drop(t, s, "shop", servicetest.Manifest("name: web, cores: many"), watch.Status{})
	failed := drop(t, s, "blog", servicetest.Manifest("name: web, template: missing"), watch.Status{})
	awaitMetric(t, other, `seedd_watch_troubles{kind="broken"} 2`)
	awaitMetric(t, other, `seedd_watch_troubles{kind="failed"} 1`)
	if got := troubles(other.Client); got[0].Job != failed.ID || !strings.Contains(got[2].Error.Message, "cores") {
		t.Errorf("%+v", got)
	}
	if got := troubles(other.As(servicetest.CI)); len(got) != 1 || got[0].Source != "ci-1.yaml" {
		t.Errorf("a scoped token sees %+v", got)
	}
	for _, name := range []string{"ci-1", "shop", "blog"} {
		must(t, os.Remove(filepath.Join(s.Config.Watch, name+".yaml")))
	}
	servicetest.Await(t, "no troubles", func() bool { return len(troubles(other.Client)) == 0 })
}

func TestASwappedCheckoutDestroysNothing(t *testing.T) {
	t.Parallel()
	for name, swap := range map[string]func(from, to string) error{
		"rename": func(from, to string) error {
			_ = os.Rename(to, from+".old")
			return os.Rename(from, to)
		},
		"symlink": func(from, to string) error {
			if err := os.Symlink(from, to+".next"); err != nil {
				return err
			}
			return os.Rename(to+".next", to)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "current")
			checkOut := func(files map[string]string) {
				next := filepath.Join(t.TempDir(), "checkout")
				must(t, os.MkdirAll(filepath.Join(next, ".git"), 0o755))
				for name, text := range files {
					must(t, os.WriteFile(filepath.Join(next, name+".yaml"), []byte(text), 0o644))
				}
				must(t, swap(next, dir))
				for name := range files {
					servicetest.AwaitStatus(t, dir, name, watch.Status.Ended)
				}
			}
			checkOut(nil)
			s := servicetest.Start(t, reconciling, func(c *service.Config) { c.Watch = dir })
			both := servicetest.Manifest("name: web, on_change: replace", "name: db")
			checkOut(map[string]string{"shop": both, "blog": both})
			checkOut(nil)
			checkOut(map[string]string{"shop": servicetest.Manifest("name: web, count: 0")})
			checkOut(map[string]string{"shop": strings.Replace(both, "echo", "true", 1), "blog": "vms: ["})
			checkOut(map[string]string{"shop": both, "blog": both})
			if s.Holds("shop/web", "shop/db", "blog/web", "blog/db"); s.Count(pvesim.VMStarted) != 4 {
				t.Error("a VM was stopped or made anew")
			}
		})
	}
}

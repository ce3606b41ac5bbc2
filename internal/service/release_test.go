package service_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/dev/databasetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/report/wire"
	"seedd/internal/service"
	"seedd/internal/service/database"
	"seedd/internal/service/jobs"
	"seedd/internal/service/watch"
)

// The first release wrote these files, and was killed during the second of three jobs. They never change.
const (
	release     = "../../testdata/release"
	endedJob    = "01a2ab8a-5731-79be-9839-eba45384d4e6" // of the watched blog.yaml
	runningJob  = "01a2ab8a-5ef6-79f5-b5a0-73d3aa7edcb0"
	queuedJob   = "01a2ab8a-5f06-7595-a02f-2e1ebf0efa41" // prunes what the running one makes
	runningBody = `vms: [{name: old, template: debian-12, user_data: "#!/bin/sh\n"}]`
)

func readFile(t *testing.T, path ...string) []byte {
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return content
}

// releasedStore returns a copy of the folder's database: a SQLite file, or a dump of seedd's tables in PostgreSQL.
func releasedStore(t *testing.T, dir string) databasetest.Store {
	if !strings.HasSuffix(dir, "postgres") {
		store := databasetest.Store{Dir: t.TempDir()}
		must(t, os.WriteFile(filepath.Join(store.Dir, database.File), readFile(t, dir, database.File), 0o600))
		return store
	}
	store := databasetest.Postgres(t)
	db, err := sql.Open("pgx", store.URL)
	must(t, err)
	defer db.Close()
	intoOwnSchema := strings.NewReplacer("public.", "", "SELECT pg_catalog.set_config('search_path', '', false);", "")
	const lapse = `UPDATE seedd_jobs SET lease = 1` // whatever this machine's date
	_, err = db.Exec(intoOwnSchema.Replace(string(readFile(t, dir, "jobs.sql"))) + lapse)
	must(t, err)
	return store
}

func TestTheFirstReleasesDatabaseIsResumed(t *testing.T) {
	t.Parallel()
	store := releasedStore(t, release)
	s := servicetest.Start(t, func(c *service.Config) {
		c.DataDir, c.Database, c.Keep = store.Dir, store.URL, 100*365*24*time.Hour
		must(t, os.CopyFS(c.Watch, os.DirFS(filepath.Join(release, "watched"))))
		must(t, os.Remove(filepath.Join(c.Watch, "blog.status.json")))
	})
	s.Ends(jobs.Job{ID: queuedJob}, jobs.Succeeded)
	job := s.Do("PUT /v1/stacks/shop", runningBody, "Idempotency-Key", "build-17").Job()
	if job.ID != runningJob || job.Attempts != 2 {
		t.Errorf("its idempotency key gave %+v", job)
	}
	status := servicetest.AwaitStatus(t, s.Config.Watch, "blog", watch.Status.Ended)
	if status.ID != endedJob || status.Report.VMs[0].VMID != 484989 {
		t.Errorf("the drop-in's status: %+v", status)
	}
	events := string(s.Do("GET /v1/jobs/"+endedJob+"/events", "").Body)
	if !strings.Contains(events, `"stage":"clone"`) {
		t.Errorf("events: %s", events)
	}
	if s.Holds("shop/web"); s.Count(pvesim.VMDestroyed) != 1 {
		t.Error("the two jobs did not run in order")
	}
}

// The statements are those by which the first release hands a job out, and keeps one.
func TestAReplicaOfTheFirstReleaseKeepsItsJobAndGetsNoOther(t *testing.T) {
	t.Parallel()
	db := releasedStore(t, filepath.Join(release, "service-postgres")).Open(t)
	_, err := db.Exec(t.Context(), `UPDATE seedd_jobs SET ticket = 9 WHERE state = 'queued' AND finished = 0`)
	if err == nil || !strings.Contains(err.Error(), "upgrade_this_replica") {
		t.Errorf("a ticket for a queued job: %v", err)
	}
	if kept, err := db.Exec(t.Context(), `UPDATE seedd_jobs SET lease = 2 WHERE ticket IN (7)`); !kept {
		t.Errorf("the running job's lease was not renewed: %v", err)
	}
}

func TestTheFirstReleasesStatusFileStillCounts(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t, func(c *service.Config) {
		must(t, os.CopyFS(c.Watch, os.DirFS(filepath.Join(release, "watched"))))
	})
	drop(t, s, "later", servicetest.Manifest("name: web"), watch.Status{})
	var page wire.JobPage
	if s.Do("GET /v1/jobs", "").Into(http.StatusOK, &page); len(page.Jobs) != 1 {
		t.Errorf("blog.yaml was applied again: %+v", page.Jobs)
	}
	if status := servicetest.AwaitStatus(t, s.Config.Watch, "blog", watch.Status.Ended); status.ID != endedJob {
		t.Errorf("its status: %+v", status)
	}
}

// A release's binary wrote each folder, with jobs of every state, gave the answers that lie in it, and was killed.
func TestEveryJobOfAReleaseReadsAsItDid(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"service", "service-postgres", "second/service", "second/service-postgres"} {
		t.Run(name, func(t *testing.T) { t.Parallel(); readRelease(t, filepath.Join(release, name)) })
	}
}

func readRelease(t *testing.T, dir string) {
	store := releasedStore(t, dir)
	s := servicetest.Start(t, func(c *service.Config) {
		c.DataDir, c.Database, c.Keep = store.Dir, store.URL, 100*365*24*time.Hour
		must(t, os.CopyFS(c.Watch, os.DirFS(filepath.Join(dir, "watched"))))
	})
	var want, got struct{ Jobs []map[string]any }
	must(t, json.Unmarshal(readFile(t, dir, "jobs.json"), &want))
	queued, running := jobs.Job{ID: want.Jobs[0]["id"].(string)}, want.Jobs[2]["id"].(string)
	servicetest.Await(t, "the resumed job's VM", func() bool { return s.Count(pvesim.VMStarted) == 1 })
	s.Do("DELETE /v1/jobs/"+running, "")
	s.Ends(queued, jobs.Succeeded)
	drop(t, s, "later", servicetest.Manifest("name: web"), watch.Status{})
	s.Holds("shop/web", "later/web")

	if s.Do("GET /v1/jobs", "").Into(http.StatusOK, &got); len(got.Jobs) != len(want.Jobs)+1 {
		t.Fatalf("a drop-in was applied again: %v", got.Jobs)
	}
	var events []byte
	for i, job := range want.Jobs {
		if job["finished"] == nil {
			continue
		}
		if diff := cmp.Diff(job, got.Jobs[i+1]); diff != "" {
			t.Error(diff)
		}
		events = append(events, s.Do(fmt.Sprintf("GET /v1/jobs/%s/events", job["id"]), "").Body...)
	}
	words := strings.Fields(strings.ReplaceAll(string(events), ": open\n", ""))
	if diff := cmp.Diff(strings.Fields(string(readFile(t, dir, "events.txt"))), words); diff != "" {
		t.Error(diff)
	}
	statuses, _ := filepath.Glob(filepath.Join(dir, "watched", "*.status.json"))
	for _, path := range statuses {
		var stored watch.Status
		decoder := json.NewDecoder(bytes.NewReader(readFile(t, path)))
		decoder.DisallowUnknownFields()
		must(t, decoder.Decode(&stored))
		if stored.ID == "" {
			continue // it has no job, and its faults are worded anew
		}
		if diff := cmp.Diff(readFile(t, path), readFile(t, s.Config.Watch, filepath.Base(path))); diff != "" {
			t.Error(diff)
		}
	}
}

package service_test

import (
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

// releasedStore returns the release's database. For PostgreSQL, its rows go into the release's tables there.
func releasedStore(t *testing.T, dir string, store databasetest.Store) databasetest.Store {
	content, err := os.ReadFile(filepath.Join(dir, database.File))
	must(t, err)
	store.Dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(store.Dir, database.File), content, 0o600))
	if store.URL == "" {
		return store
	}
	from, err := sql.Open("sqlite", filepath.Join(store.Dir, database.File))
	must(t, err)
	defer from.Close()
	to, err := sql.Open("pgx", store.URL)
	must(t, err)
	defer to.Close()
	schema, err := os.ReadFile("database/migrations/001_first.sql")
	must(t, err)
	types := strings.NewReplacer("{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "{bytes}", "BYTEA")
	_, err = to.Exec(types.Replace(string(schema)) + `CREATE TABLE seedd_schema (version INTEGER PRIMARY KEY);
		ALTER TABLE seedd_jobs ALTER seq RESTART 100`)
	must(t, err)
	for _, table := range []string{"schema", "jobs", "payloads", "events", "expiries", "dropins"} {
		_, err := database.Select(t.Context(), from, func(rows *sql.Rows, _ *struct{}) error {
			columns, _ := rows.Columns()
			var values []any
			for i := range columns {
				values, columns[i] = append(values, new(*string)), fmt.Sprint("$", i+1)
			}
			must(t, rows.Scan(values...))
			if table == "payloads" {
				values[1] = []byte(**values[1].(**string))
			}
			_, err := to.Exec(fmt.Sprintf(`INSERT INTO seedd_%s OVERRIDING SYSTEM VALUE VALUES (%s)`,
				table, strings.Join(columns, ", ")), values...)
			return err
		}, `SELECT * FROM seedd_`+table)
		must(t, err)
	}
	_, err = to.Exec(`UPDATE seedd_jobs SET lease = 1`) // lapsed, whatever this machine's date
	must(t, err)
	return store
}

func TestTheFirstReleasesDatabaseIsResumed(t *testing.T) { databasetest.Each(t, resumeRelease) }

func resumeRelease(t *testing.T, store databasetest.Store) {
	store = releasedStore(t, release, store)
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
	db := releasedStore(t, release, databasetest.Postgres(t)).Open(t)
	_, err := db.Exec(t.Context(), `UPDATE seedd_jobs SET ticket = 9 WHERE id = $1 AND finished = 0`, queuedJob)
	if err == nil || !strings.Contains(err.Error(), "upgrade_this_replica") {
		t.Errorf("a ticket for a queued job: %v", err)
	}
	if kept, err := db.Exec(t.Context(), `UPDATE seedd_jobs SET lease = 2 WHERE ticket IN (2)`); !kept {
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

// The released binary wrote this folder, with a job of every kind and state, and gave the answers that lie in it.
func TestEveryJobOfTheFirstReleaseReadsAsItDid(t *testing.T) { databasetest.Each(t, readRelease) }

func readRelease(t *testing.T, store databasetest.Store) {
	dir := filepath.Join(release, "service")
	read := func(path ...string) []byte {
		content, err := os.ReadFile(filepath.Join(path...))
		must(t, err)
		return content
	}
	store = releasedStore(t, dir, store)
	s := servicetest.Start(t, func(c *service.Config) {
		c.DataDir, c.Database, c.Keep = store.Dir, store.URL, 100*365*24*time.Hour
		must(t, os.CopyFS(c.Watch, os.DirFS(filepath.Join(dir, "watched"))))
	})
	var want, got struct{ Jobs []map[string]any }
	must(t, json.Unmarshal(read(dir, "jobs.json"), &want))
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
	if diff := cmp.Diff(strings.Fields(string(read(dir, "events.txt"))), words); diff != "" {
		t.Error(diff)
	}
	for _, name := range []string{"bare.status.json", "lost.status.json"} {
		if diff := cmp.Diff(read(dir, "watched", name), read(s.Config.Watch, name)); diff != "" {
			t.Error(diff)
		}
	}
}

package service_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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

func TestTheFirstReleasesDatabaseIsResumed(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t, func(c *service.Config) {
		c.DataDir, c.Keep = t.TempDir(), 100*365*24*time.Hour
		content, err := os.ReadFile(filepath.Join(release, database.File))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(c.DataDir, database.File), content, 0o600))
		must(t, os.CopyFS(c.Watch, os.DirFS(filepath.Join(release, "watched"))))
		must(t, os.Remove(filepath.Join(c.Watch, "blog.status.json")))
	})
	s.Ends(jobs.Job{ID: queuedJob}, jobs.Succeeded)
	if job := s.Do("PUT /v1/stacks/shop", runningBody, "Idempotency-Key", "build-17").Job(); job.ID != runningJob || job.Attempts != 2 {
		t.Errorf("its idempotency key gave %+v", job)
	}
	if status := servicetest.AwaitStatus(t, s.Config.Watch, "blog", watch.Status.Ended); status.ID != endedJob || status.Report.VMs[0].VMID != 484989 {
		t.Errorf("the drop-in's status: %+v", status)
	}
	if events := string(s.Do("GET /v1/jobs/"+endedJob+"/events", "").Body); !strings.Contains(events, `"stage":"clone"`) {
		t.Errorf("events: %s", events)
	}
	if s.Holds("shop/web"); s.Count(pvesim.VMDestroyed) != 1 {
		t.Error("the two jobs did not run in order")
	}
}

func TestTheFirstReleasesStatusFileStillCounts(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t, func(c *service.Config) { must(t, os.CopyFS(c.Watch, os.DirFS(filepath.Join(release, "watched")))) })
	drop(t, s, "later", servicetest.Manifest("name: web"), watch.Status{})
	var page wire.JobPage
	if s.Do("GET /v1/jobs", "").Into(http.StatusOK, &page); len(page.Jobs) != 1 {
		t.Errorf("blog.yaml was applied again: %+v", page.Jobs)
	}
	if status := servicetest.AwaitStatus(t, s.Config.Watch, "blog", watch.Status.Ended); status.ID != endedJob {
		t.Errorf("its status: %+v", status)
	}
}

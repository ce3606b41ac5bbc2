package service_test

import (
	"context"
	"strings"
	"testing"

	"seedd/internal/dev/databasetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/internal/service/jobs"
)

// byHand runs a command as the command line does, beside the service.
func byHand(t *testing.T, s *servicetest.Service, command engine.Command, text string) {
	t.Helper()
	stack, err := manifest.Load(context.Background(), []byte(text), manifest.Options{Stack: "shop"})
	must(t, err)
	req := engine.Request{Command: command, Scope: engine.Named(stack), Consent: engine.Yes()}
	if result := s.Engine().Do(t.Context(), req, engine.Controls{}); !result.OK() {
		t.Fatal(result.FirstError())
	}
}

func TestAResumedJobDestroysOnlyWhatItFirstPlannedTo(t *testing.T) {
	t.Parallel()
	web := servicetest.Manifest("name: web")
	replaced := servicetest.Manifest(`name: web, on_change: replace, user_data: "#!/bin/sh\n"`)
	for request, body := range map[string]string{
		"DELETE /v1/stacks/shop": "", "DELETE /v1/stacks/shop?confirm=web": web,
		"PUT /v1/stacks/shop?prune=true":   servicetest.Manifest("name: web, count: 0"),
		"PUT /v1/stacks/shop?replace=true": replaced,
	} {
		t.Run(strings.ReplaceAll(request, "/", " "), func(t *testing.T) {
			databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
				s := servicetest.Start(t, on(store))
				interrupt := func() jobs.Job {
					byHand(t, s, engine.Up, web)
					release, err := s.HoldLock(pvesim.Lock{Storage: "ceph"})
					must(t, err)
					job := s.Do(request, body).Job()
					servicetest.Await(t, "the destroy",
						func() bool { return strings.Contains(s.Log(), `"stage":"destroy"`) })
					s.Stop()
					release()
					s.Wait()
					return job
				}

				job := interrupt()
				byHand(t, s, engine.Down, web)
				byHand(t, s, engine.Up, web)
				s = s.Serve(on(store))
				if job = s.Ends(job, jobs.Failed); job.Report.Error.Code != report.NotConfirmed {
					t.Errorf("%+v", job.Report.Error)
				}
				if s.Holds("shop/web"); s.Count(pvesim.VMDestroyed) != 1 {
					t.Error("the new VM was destroyed")
				}

				job = interrupt()
				s.Serve(on(store)).Ends(job, jobs.Succeeded)
			})
		})
	}
}

func TestAResumedReplaceRebuildsEachVMOnce(t *testing.T) {
	t.Parallel()
	store, web := databasetest.SQLite(t), servicetest.Manifest("name: web, count: 2")
	s := servicetest.Start(t, on(store))
	byHand(t, s, engine.Up, web)
	release, err := s.HoldLock(pvesim.Lock{Storage: "ceph"})
	must(t, err)
	job := s.Do("PUT /v1/stacks/shop?rebuild=web&replace=true", web).Job()
	servicetest.Await(t, "the destroy", func() bool { return strings.Contains(s.Log(), `"stage":"destroy"`) })
	s.Stop()
	release()
	s.Wait()
	// This makes the successor, as the job might have done before it was stopped.
	byHand(t, s, engine.Up, web)
	s = s.Serve(on(store))
	s.Ends(job, jobs.Succeeded)
	if s.Holds("shop/web-1", "shop/web-2"); s.Count(pvesim.VMDestroyed) != 2 {
		t.Errorf("%d VMs were destroyed", s.Count(pvesim.VMDestroyed))
	}
}

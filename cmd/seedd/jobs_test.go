//go:build unix

package main

import (
	"encoding/json"
	"slices"
	"strings"
	"syscall"
	"testing"

	"seedd/internal/dev/servicetest"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
)

func listJobs(t *testing.T, p pipeline, flags string) (ids []string) {
	t.Helper()
	var page wire.JobPage
	listing := p.begin("jobs ls --json " + flags)
	listing.exits(0)
	must(t, json.Unmarshal([]byte(listing.stdout.String()), &page))
	for _, job := range page.Jobs {
		ids = append(ids, job.ID)
	}
	return ids
}

func TestTheJobOfAKilledClientIsFoundFollowedAndCancelled(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	stuck := servicetest.Manifest("name: stuck, wait: agent")
	p := newPipeline(t, s.Client, map[string]string{"vms.yaml": stuck})
	p.begin("jobs ls").exits(0, "No job was found")
	client := p.begin("up --stack shop vms.yaml")
	client.awaitProgress("agent")
	must(t, client.Process.Kill())

	id := listJobs(t, p, "--state running")[0]
	p.begin("jobs show "+id).exits(0, "running", "token:admin")
	leaving, staying := p.begin("jobs show --follow "+id), p.begin("jobs show --follow "+id)
	leaving.awaitProgress("agent")
	must(t, leaving.Process.Signal(syscall.SIGINT))
	leaving.exits(1, "may still be running")
	p.begin("jobs show --json "+id).exits(0, `"running"`)

	p.begin("jobs cancel "+id).exits(0, "cancelled")
	staying.exits(1, "cancelled", "stuck")
	s.Holds("shop/stuck")
}

func TestJobsAreChosenAndTheirOutcomesTold(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	p := newPipeline(t, s.Client, nil)
	good := s.Ends(s.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: web")).Job(), jobs.Succeeded).ID
	bad := s.Ends(s.Do("PUT /v1/stacks/ci-1", servicetest.Manifest("name: web, template: no")).Job(), jobs.Failed).ID
	for flags, want := range map[string][]string{
		"": {bad, good}, "--limit 1": {bad}, "--stack shop": {good}, "--state failed": {bad}, "--limit 999": {bad,
			good},
	} {
		if got := listJobs(t, p, flags); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", flags, got, want)
		}
	}
	p.begin("jobs ls").exits(0, good, "invalid input")
	p.begin("jobs show -f "+good).exits(0, "created")
	p.begin("jobs show "+bad).exits(0, "does not exist")
	p.begin("jobs show -f "+bad).exits(1, "does not exist")
	p.begin("jobs cancel "+good).exits(1, "it had succeeded")
	for line, complaint := range map[string]string{
		"jobs ls --state done": "state", "jobs ls --stack=": "is empty", "jobs ls --limit 0": "more than zero",
		"jobs cancel ../stacks/shop": "not a job's id", "jobs stop": "unknown command",
		"jobs ls --state=": "is empty",
	} {
		p.begin(line).exits(2, complaint)
	}
	newPipeline(t, s.As(servicetest.CI), nil).begin("jobs show "+good).exits(2, "has no job")
	p.env = slices.DeleteFunc(p.env, func(v string) bool { return strings.HasPrefix(v, "SEEDD_SERVER") })
	p.begin("jobs ls").exits(2, "give --server")
	p.begin("jobs ls --server "+s.URL).exits(0, good)
	s.Holds("shop/web")
}

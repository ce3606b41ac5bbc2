package api_test

import (
	"bufio"
	"net/http"
	"strings"
	"testing"

	"seedd/internal/dev/servicetest"
	"seedd/internal/report/wire"
	"seedd/internal/service"
	"seedd/internal/service/jobs"
)

// stuck never ends by itself, since its guest has no agent.
var stuck = servicetest.Manifest("name: stuck, wait: agent")

// readUntil reads a job's live stream up to a line that holds text.
func readUntil(t *testing.T, s *servicetest.Service, job jobs.Job, text string) *bufio.Scanner {
	t.Helper()
	resp, err := s.Open("GET /v1/jobs/"+job.ID+"/events", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { resp.Body.Close() })
	lines := bufio.NewScanner(resp.Body)
	for lines.Scan() {
		if strings.Contains(lines.Text(), text) {
			return lines
		}
	}
	t.Fatalf("the stream ended without %s", text)
	return nil
}

func TestJobsQueueUpToTheLimitAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t, func(c *service.Config) { c.QueueLimit = 3 })
	running := s.Do("PUT /v1/stacks/shop", stuck).Job()
	unwanted := s.Do("PUT /v1/stacks/shop?wait=10ms", servicetest.Manifest("name: unwanted")).Job()
	last := s.Do("PUT /v1/stacks/shop?prune=true", web).Job()
	full := s.Do("PUT /v1/stacks/blog", web)
	if full.Problem(http.StatusTooManyRequests, wire.QueueFull); full.Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	readUntil(t, s, running, `"stage":"wait"`)

	var first, second wire.JobPage
	s.Do("GET /v1/jobs?state=queued&limit=1", "").Into(http.StatusOK, &first)
	s.Do("GET /v1/jobs?state=queued&limit=1&cursor="+first.Next, "").Into(http.StatusOK, &second)
	if first.Jobs[0].ID != last.ID || second.Jobs[0].ID != unwanted.ID || second.Next != "" {
		t.Errorf("pages: %+v, %+v", first, second)
	}

	for _, job := range []jobs.Job{unwanted, running} {
		s.Do("DELETE /v1/jobs/"+job.ID+"?wait=2m", "").Into(http.StatusOK, &job)
		if job.State != jobs.Cancelled || job.Report == nil {
			t.Errorf("cancelled: %+v", job)
		}
	}
	s.Ends(last, jobs.Succeeded)
	s.Holds("shop/web")
}

func TestARetryWithItsKeyIsTheSameJob(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	key := []string{"Idempotency-Key", "build-17"}
	first := s.Ends(s.Do("PUT /v1/stacks/ci-1", web, key...).Job(), jobs.Succeeded)
	if again := s.Do("PUT /v1/stacks/ci-1", web, key...).Job(); again.ID != first.ID {
		t.Errorf("got %+v", again)
	}
	s.Do("PUT /v1/stacks/ci-1", web+"# more", key...).Problem(http.StatusUnprocessableEntity, wire.KeyReused)
	s.Do("PUT /v1/stacks/ci-1?prune=true", web, key...).Problem(http.StatusUnprocessableEntity, wire.KeyReused)
	if other := s.As(servicetest.CI).Do("PUT /v1/stacks/ci-1", web, key...).Job(); other.ID == first.ID {
		t.Error("one token's key gave another's job")
	}
}

func TestEventsResumeAfterTheLastOneSeen(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	path := "GET /v1/jobs/" + s.Do("PUT /v1/stacks/shop", web).Job().ID + "/events"
	live := s.Do(path, "")
	whole := string(live.Body)
	for _, want := range []string{
		"id: 1\nevent: progress\n", `"stage":"clone"`, `"result":"created"`, "event: end\n", `"state":"succeeded"`,
	} {
		if !strings.Contains(whole, want) || live.Header.Get("Content-Type") != "text/event-stream" {
			t.Fatalf("no %q in %s", want, whole)
		}
	}
	resumed := string(s.Do(path, "", "Last-Event-ID", "2").Body)
	_, rest, _ := strings.Cut(whole, "id: 3\n")
	if want := ": open\n\nid: 3\n" + rest; resumed != want {
		t.Errorf("got %s\nwant %s", resumed, want)
	}
}

func TestLogsAndMetricsAccountForAJob(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	job := s.Ends(s.Do("PUT /v1/stacks/shop", web, "X-Request-Id", "pipeline-17").Job(), jobs.Succeeded)
	for _, want := range []string{
		`seedd_jobs_total{kind="up",state="succeeded"} 1`, `seedd_vms_total{result="created"} 1`,
		`seedd_open_jobs{state="running"} 0`,
		`seedd_stage_seconds_count{stage="start"} 1`, `seedd_job_wait_seconds_count{kind="up"} 1`,
		`seedd_http_requests_total{route="PUT /v1/stacks/{stack}",status="202"} 1`,
	} {
		servicetest.Await(t, want, func() bool { return strings.Contains(string(s.Do("GET /metrics", "").Body), want) })
	}
	if metrics := string(s.Do("GET /metrics", "").Body); strings.Contains(metrics, "shop") {
		t.Errorf("a metric names the stack: %s", metrics)
	}
	s.Stop()
	logged := map[string]bool{}
	for line := range strings.Lines(s.Log()) {
		_, message, _ := strings.Cut(line, `"msg":"`)
		message, _, _ = strings.Cut(message, `"`)
		logged[message] = logged[message] ||
			(strings.Contains(line, job.ID) && strings.Contains(line, `"request_id":"pipeline-17"`))
	}
	for _, message := range []string{"request", "job accepted", "job started", "job event", "job ended"} {
		if !logged[message] {
			t.Errorf("no %q with both ids in %s", message, s.Log())
		}
	}
}

func TestStoppingReleasesThoseWhoFollow(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	lines := readUntil(t, s, s.Do("PUT /v1/stacks/shop", stuck).Job(), `"stage":"wait"`)
	s.Stop()
	for lines.Scan() {
		if lines.Text() == "event: end" {
			t.Error("an interrupted job was said to have ended")
		}
	}
	if lines.Err() != nil {
		t.Errorf("the stream was cut: %v", lines.Err())
	}
}

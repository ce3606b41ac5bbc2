package servicetest

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"seedd/internal/report"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
)

// Client calls the API as curl would, and fails the test if an answer holds a secret.
type Client struct {
	TB         testing.TB
	URL, Token string
	HTTP       *http.Client
}

// Answer is a whole response.
type Answer struct {
	tb     testing.TB
	Status int
	Header http.Header
	Body   []byte
}

// As returns the client of another token.
func (c Client) As(token string) Client {
	c.Token = token
	return c
}

// Try sends a request such as "PUT /v1/stacks/shop", with headers as pairs of name and value.
func (c Client) Try(request, body string, headers ...string) (Answer, error) {
	resp, err := c.Open(request, body, headers...)
	if err != nil {
		return Answer{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if resp.Header.Get("Content-Type") != "application/x-iso9660-image" {
		NoSecrets(c.TB, "the answer to "+request, text)
	}
	return Answer{tb: c.TB, Status: resp.StatusCode, Header: resp.Header, Body: text}, err
}

// Open is Try for an answer that is read bit by bit.
func (c Client) Open(request, body string, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(c.TB.Context(), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return c.HTTP.Do(req)
}

// Do is Try for a request that must be answered.
func (c Client) Do(request, body string, headers ...string) Answer {
	c.TB.Helper()
	answer, err := c.Try(request, body, headers...)
	if err != nil {
		c.TB.Fatal(err)
	}
	return answer
}

// Ends waits for a job, which must end in this state.
func (c Client) Ends(job jobs.Job, want jobs.State) jobs.Job {
	c.TB.Helper()
	answer := c.Do("GET /v1/jobs/"+job.ID+"?wait=2m", "")
	if answer.Into(http.StatusOK, &job); job.State != want {
		c.TB.Fatalf("want the job %s, got %s", want, answer.Body)
	}
	return job
}

// Succeeds submits a job and returns its report.
func (c Client) Succeeds(request, body string) report.Report {
	c.TB.Helper()
	return *c.Ends(c.Do(request, body).Job(), jobs.Succeeded).Report
}

// Into decodes an answer that must have this status.
func (a Answer) Into(status int, out any) {
	a.tb.Helper()
	if err := json.Unmarshal(a.Body, out); err != nil || a.Status != status {
		a.tb.Fatalf("want status %d, got %d: %s (%v)", status, a.Status, a.Body, err)
	}
}

// Job returns the job of a 202.
func (a Answer) Job() (job jobs.Job) {
	a.tb.Helper()
	a.Into(http.StatusAccepted, &job)
	if got := a.Header.Get("Location"); got != "/v1/jobs/"+job.ID {
		a.tb.Errorf("Location: %s", got)
	}
	return job
}

// Problem returns the problem of an answer that must be one.
func (a Answer) Problem(status int, code report.Code) (problem wire.Problem) {
	a.tb.Helper()
	a.Into(status, &problem)
	if problem.Code != code || problem.Status != status || a.Header.Get("Content-Type") != wire.ProblemType ||
		problem.RequestID == "" || problem.RequestID != a.Header.Get("X-Request-Id") {
		a.tb.Errorf("want a problem with code %s, got %v %s", code, a.Header, a.Body)
	}
	return problem
}

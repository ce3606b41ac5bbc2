package remote

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/google/uuid"

	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/internal/report/wire"
)

// mostJobs is the largest page that a server gives.
const mostJobs = 500

// Jobs returns up to limit jobs, newest first. An empty stack or state means any.
func (c *Client) Jobs(ctx context.Context, stack string, state wire.State, limit int) ([]wire.Job, error) {
	query, all := url.Values{}, []wire.Job{}
	for name, value := range map[string]string{"stack": stack, "state": string(state)} {
		if value != "" {
			query.Set(name, value)
		}
	}
	for {
		var page wire.JobPage
		query.Set("limit", strconv.Itoa(min(limit-len(all), mostJobs)))
		err := c.call(ctx, request{method: http.MethodGet, path: "/v1/jobs", query: query}, &page)
		if err == nil && page.Jobs == nil {
			err = foreign("no list")
		}
		if err != nil {
			return nil, c.failure(ctx, "", err).Error
		}
		if all = append(all, page.Jobs...); page.Next == "" || len(all) >= limit {
			return all, nil
		}
		query.Set("cursor", page.Next)
	}
}

// Job returns a job as it is now.
func (c *Client) Job(ctx context.Context, id string) (wire.Job, error) {
	return c.onJob(ctx, http.MethodGet, id)
}

// Cancel asks a job to end, and returns it as it is then.
func (c *Client) Cancel(ctx context.Context, id string) (wire.Job, error) {
	return c.onJob(ctx, http.MethodDelete, id)
}

func (c *Client) onJob(ctx context.Context, method, id string) (job wire.Job, _ error) {
	if uuid.Validate(id) != nil {
		return job, report.Errorf(report.InvalidInput, "%q is not a job's id", id).Fix("copy one from seedd jobs ls")
	}
	err := c.call(ctx, request{method: method, path: "/v1/jobs/" + id}, &job)
	switch {
	case hasCode(err, wire.NotFound):
		return job, report.Errorf(report.InvalidInput, "%s has no job %s that this token may see", c.server, id).
			Fix("see seedd jobs ls; ended jobs are kept for a limited time")
	case err != nil:
		return job, c.failure(ctx, "", err).Error
	case job.ID == "":
		return job, foreign("no job")
	}
	return job, nil
}

// Follow passes on a job's events from its beginning, and returns it once it has ended. It never cancels the job.
func (c *Client) Follow(ctx context.Context, job wire.Job, events event.Sink) (wire.Job, error) {
	path := "/v1/jobs/" + job.ID
	f := follower{client: c, path: path + "/events", events: events}
	if err := persist(ctx, nil, restart, func(progress func()) error { return f.listen(ctx, progress) }); err != nil {
		outcome := c.failure(ctx, job.Stack, err)
		if outcome.Refused() { // which would claim that nothing was changed
			outcome.Error.Code = Unreachable
		}
		return job, outcome.Error.Fix("the job may still be running: see %s", c.server.JoinPath(path))
	}
	return f.ended, nil
}

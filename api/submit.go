package api

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"seedd/internal/engine"
	"seedd/internal/report/diag"
	"seedd/internal/report/wire"
	"seedd/internal/service/limits"
	"seedd/internal/service/runner"
)

const maxWait = time.Hour

// parseWait reads the parameter wait. A bare number is seconds.
func parseWait(text string) (time.Duration, diag.List) {
	if text == "" {
		return 0, nil
	}
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	wait, err := time.ParseDuration(text)
	if err != nil || wait < 0 || wait > maxWait {
		return 0, diag.List{runner.Fault("query.wait", "must be a duration such as 60s or 10m, and at most 1h", "")}
	}
	return wait, nil
}

type jobOut struct {
	Status   int
	Location string `header:"Location"`
	Body     wire.Job
}

// jobAnswers describes what submit answers, beside huma's own account of the 202.
func jobAnswers(api huma.API) map[string]*huma.Response {
	return map[string]*huma.Response{
		"200": answer("The job, which ended within the wait", "application/json", schemaOf[wire.Job](api)),
	}
}

func (s *server) submit(
	ctx context.Context, o runner.Order, req engine.Request, key string, wait time.Duration,
) (*jobOut, error) {
	c := callOf(ctx)
	if err := limits.CheckRequest(c.grant, req); err != nil {
		return nil, err
	}
	request := o.Job(req)
	request.Origin, request.RequestID, request.Key = wire.FromToken+c.grant.Name, c.id, key
	job, err := o.Submit(ctx, s.Queue, request)
	if err != nil {
		return nil, err
	}
	c.job = job.ID
	c.release()
	out := &jobOut{Status: http.StatusAccepted, Location: "/v1/jobs/" + job.ID, Body: s.await(ctx, job, wait)}
	if wait > 0 && out.Body.Ended() {
		out.Status = http.StatusOK
	}
	return out, nil
}

// await returns the job as it was last seen. The job is safe, so nothing that happens here is an error.
func (s *server) await(ctx context.Context, job wire.Job, wait time.Duration) wire.Job {
	if wait == 0 {
		return job
	}
	ctx, cancel := s.untilClosing(ctx)
	defer cancel()
	defer time.AfterFunc(wait, cancel).Stop()
	for seen, err := range s.Queue.Follow(ctx, job.ID) {
		if err == nil {
			job = seen
		}
	}
	return job
}

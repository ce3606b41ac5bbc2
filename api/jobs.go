package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"seedd/internal/report/event"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
)

func (s *server) jobRoutes(api huma.API) {
	const path = "/v1/jobs/{id}"
	route(s, api, huma.Operation{
		OperationID: "list-jobs", Method: http.MethodGet, Path: "/v1/jobs", Summary: "List jobs, newest first",
	}, s.jobs)
	route(s, api, huma.Operation{
		OperationID: "get-job", Method: http.MethodGet, Path: path, Summary: "Read a job",
	}, s.job)
	route(s, api, huma.Operation{
		OperationID: "cancel-job", Method: http.MethodDelete, Path: path, Summary: "Cancel a job",
	}, s.cancel)
	events := answer("Events named progress, then one named end that holds the job", "text/event-stream",
		&huma.Schema{AnyOf: []*huma.Schema{schemaOf[event.Event](api), schemaOf[wire.Job](api)}})
	route(s, api, huma.Operation{
		OperationID: "follow-job", Method: http.MethodGet, Path: path + "/events", Summary: "Follow a job",
		Responses: map[string]*huma.Response{"200": events},
	}, s.follow)
}

// visible returns a job. One of another token's stacks does not exist.
func (s *server) visible(ctx context.Context, id string) (wire.Job, error) {
	job, err := s.Queue.Get(ctx, id)
	if err != nil {
		return wire.Job{}, err
	}
	c := callOf(ctx)
	if !c.grant.Allows(job.Stack) {
		return wire.Job{}, jobs.ErrNotFound
	}
	c.job = job.ID
	return job, nil
}

type jobIn struct {
	ID   string `path:"id"`
	Wait string `query:"wait" doc:"Hold the answer until the job ends, for this long at most"`
}

func (s *server) job(ctx context.Context, in *jobIn) (*body[wire.Job], error) {
	wait, faults := parseWait(in.Wait)
	if faults != nil {
		return nil, faults
	}
	job, err := s.visible(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return &body[wire.Job]{s.await(ctx, job, wait)}, nil
}

func (s *server) cancel(ctx context.Context, in *jobIn) (*body[wire.Job], error) {
	wait, faults := parseWait(in.Wait)
	if faults != nil {
		return nil, faults
	}
	if _, err := s.visible(ctx, in.ID); err != nil {
		return nil, err
	}
	job, err := s.Queue.Cancel(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return &body[wire.Job]{s.await(ctx, job, wait)}, nil
}

type jobsIn struct {
	Stack  string     `query:"stack" doc:"Only this stack's jobs"`
	State  wire.State `query:"state" enum:"queued,running,succeeded,failed,cancelled"`
	Limit  int        `query:"limit" default:"50" minimum:"1" maximum:"500"`
	Cursor int64      `query:"cursor" minimum:"1" doc:"The next of the page before"`
}

func (s *server) jobs(ctx context.Context, in *jobsIn) (*body[wire.JobPage], error) {
	filter := jobs.Filter{Stacks: callOf(ctx).grant.Stacks, State: in.State, After: in.Cursor, Limit: in.Limit}
	if in.Stack != "" {
		if problem := mayUse(ctx, in.Stack); problem != nil {
			return nil, problem
		}
		filter.Stacks = []string{in.Stack}
	}
	found, next, err := s.Queue.List(ctx, filter)
	page := wire.JobPage{Jobs: found}
	if next != 0 {
		page.Next = strconv.FormatInt(next, 10)
	}
	return &body[wire.JobPage]{page}, err
}

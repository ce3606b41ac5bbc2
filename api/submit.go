package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"seedd/internal/manifest"
	"seedd/internal/manifest/textfile"
	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
	"seedd/internal/service/runner"
)

const (
	maxWait     = time.Hour
	maxLoadTime = 30 * time.Second
)

// manifestIn is a body that is read as it comes: curl calls YAML a form, and huma would believe it.
type manifestIn struct{ reader io.Reader }

// Resolve implements huma.Resolver.
func (in *manifestIn) Resolve(ctx huma.Context) []error {
	in.reader = ctx.BodyReader()
	return nil
}

func (in *manifestIn) read() ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(in.reader, manifest.MaxSize+1))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, wire.NewProblem(http.StatusRequestTimeout, report.Errorf(wire.BadRequest, "the body came too slowly"))
	case err != nil:
		return nil, wire.NewProblem(http.StatusBadRequest, report.Errorf(wire.BadRequest, "the body was cut short"))
	case len(text) > manifest.MaxSize:
		return nil, wire.NewProblem(http.StatusRequestEntityTooLarge,
			report.Errorf(wire.TooLarge, "the body is larger than %d MiB", manifest.MaxSize>>20).Fix("split the stack, or gzip large user-data"))
	}
	return text, nil
}

// load checks an order's manifest, which can reach no file and no variable of the server.
func (s *server) load(ctx context.Context, kind jobs.Kind, stack string, o runner.Order) (*manifest.Stack, error) {
	select {
	case s.loads <- struct{}{}:
		defer func() { <-s.loads }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, maxLoadTime)
	defer cancel()
	loaded, err := o.Load(ctx, kind, manifest.Options{Stack: stack, ForbidConfig: callOf(ctx).grant.Scoped()})
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, diag.List{fault("manifest", "rendering it takes more than "+maxLoadTime.String(), "split the stack, or simplify its templates")}
	}
	if findings, ok := errors.AsType[diag.List](err); ok && flattened(o.Manifest) {
		problem := invalid(findings)
		problem.Hint = "the body has no line ends: with curl, send a file as --data-binary @FILE, since -d strips them"
		return nil, problem
	}
	return loaded, err
}

// flattened reports whether a body is one line that is not JSON.
func flattened(body []byte) bool {
	text, _ := textfile.Decode(body)
	return !bytes.ContainsRune(text, '\n') && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
}

// waitTime is a duration in a query. A bare number is seconds.
type waitTime struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *waitTime) UnmarshalText(text []byte) error {
	written := string(text)
	if _, err := strconv.Atoi(written); err == nil {
		written += "s"
	}
	wait, err := time.ParseDuration(written)
	if err != nil || wait < 0 || wait > maxWait {
		return errors.New("must be a duration such as 60s or 10m, and at most 1h")
	}
	w.Duration = wait
	return nil
}

type jobOut struct {
	Status   int
	Location string `header:"Location"`
	Body     jobs.Job
}

// jobAnswers describes what submit answers, beside huma's own account of the 202.
func jobAnswers(api huma.API) map[string]*huma.Response {
	return map[string]*huma.Response{"200": answer("The job, which ended within the wait", "application/json", schemaOf[jobs.Job](api))}
}

func (s *server) submit(ctx context.Context, kind jobs.Kind, stack string, o runner.Order, key string, wait waitTime) (*jobOut, error) {
	c := callOf(ctx)
	job, err := o.Submit(ctx, s.Queue, jobs.Request{Kind: kind, Stack: stack, Origin: jobs.FromToken + c.grant.Name, RequestID: c.id, Key: key})
	if err != nil {
		return nil, err
	}
	c.job = job.ID
	out := &jobOut{Status: http.StatusAccepted, Location: "/v1/jobs/" + job.ID, Body: s.await(ctx, job, wait)}
	if wait.Duration > 0 && out.Body.Ended() {
		out.Status = http.StatusOK
	}
	return out, nil
}

// await returns the job as it was last seen. The job is safe, so nothing that happens here is an error.
func (s *server) await(ctx context.Context, job jobs.Job, wait waitTime) jobs.Job {
	if wait.Duration == 0 {
		return job
	}
	ctx, cancel := s.untilClosing(ctx)
	defer cancel()
	defer time.AfterFunc(wait.Duration, cancel).Stop()
	for seen, err := range s.Queue.Follow(ctx, job.ID) {
		if err == nil {
			job = seen
		}
	}
	return job
}

package remote

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/internal/report/wire"
)

// silence ends a connection that has lost its server, which otherwise sends something every 15 seconds.
const silence = time.Minute

// run submits a job and follows it to its end. Closing the request's stop cancels it, and so does the end of ctx.
func (c *Client) run(ctx context.Context, stack string, r request) report.Report {
	r.header.Set("Idempotency-Key", uuid.NewString())
	var job wire.Job
	if err := c.call(ctx, r, &job); err != nil {
		return c.failure(ctx, stack, err)
	}
	if uuid.Validate(job.ID) != nil {
		return c.failure(ctx, stack, foreign("no job"))
	}
	path := "/v1/jobs/" + job.ID
	defer c.cancelOnStop(ctx, path, r.stop, r.events)()

	job, err := c.Follow(ctx, job, r.events)
	if err != nil {
		return c.failure(ctx, stack, err)
	}
	return *job.Report
}

// cancelOnStop stands by to cancel a job, until dismiss is called.
func (c *Client) cancelOnStop(
	ctx context.Context, path string, stop <-chan struct{}, events event.Sink,
) (dismiss func()) {
	dismissed := make(chan struct{})
	var standing sync.WaitGroup
	standing.Go(func() {
		select {
		case <-stop:
		case <-dismissed:
			if ctx.Err() == nil {
				return
			}
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), firstContact)
		defer cancel()
		r := request{method: http.MethodDelete, path: path, stop: dismissed}
		if err := c.call(ctx, r, new(wire.Job)); err != nil {
			events.Emit(event.Event{
				Kind: event.Waiting, Detail: "the job, which could not be cancelled: " + err.Error(),
			})
		}
	})
	return func() { close(dismissed); standing.Wait() }
}

// follower reads a job's server-sent events, over as many connections as it takes.
type follower struct {
	client *Client
	path   string
	events event.Sink
	last   string
	ended  wire.Job
}

// listen returns nil once it has the ended job.
func (f *follower) listen(ctx context.Context, progress func()) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	watchdog := time.AfterFunc(silence, func() { hangUp(errors.New("the server fell silent")) })
	defer watchdog.Stop()
	body, err := f.client.open(ctx,
		request{method: http.MethodGet, path: f.path, header: http.Header{"Last-Event-Id": {f.last}}})
	if err != nil {
		return err
	}
	defer body.Close()
	defer progress()

	lines, fields := bufio.NewReader(body), map[string]string{}
	for f.ended.Report == nil {
		line, err := lines.ReadString('\n')
		if err != nil {
			return errors.Join(io.ErrUnexpectedEOF, context.Cause(ctx))
		}
		watchdog.Reset(silence)
		if line = strings.TrimRight(line, "\r\n"); line != "" {
			name, value, _ := strings.Cut(line, ": ")
			fields[name] = value
			continue
		}
		if err := f.deliver(fields); err != nil {
			return foreign("a damaged event")
		}
		clear(fields)
	}
	return nil
}

func (f *follower) deliver(fields map[string]string) error {
	data := []byte(fields["data"])
	switch fields["event"] {
	case wire.ProgressEvent:
		var e event.Event
		if err := json.Unmarshal(data, &e); err != nil {
			return err
		}
		f.last = fields["id"]
		if f.events != nil {
			f.events(e) // with the server's time, which Emit would replace
		}
	case wire.EndEvent:
		return json.Unmarshal(data, &f.ended)
	}
	return nil
}

package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"seedd/internal/report/wire"
)

type followIn struct {
	ID    string `path:"id"`
	After int    `header:"Last-Event-ID" minimum:"0" maximum:"2147483647" doc:"Resume after this event"`
}

func (s *server) follow(ctx context.Context, in *followIn) (*huma.StreamResponse, error) {
	if _, err := s.visible(ctx, in.ID); err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(request huma.Context) {
		_, w := humachi.Unwrap(request)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the events back
		ctx, cancel := s.untilClosing(ctx)
		defer cancel()
		stream := stream{server: s, out: w, job: in.ID, last: in.After}
		if err := stream.run(ctx); err != nil && ctx.Err() == nil {
			s.Log.Warn("event stream broke", "request_id", callOf(ctx).id, "job_id", in.ID, "error", err)
		}
	}}, nil
}

// stream sends one job's events. They come from the database, so a slow reader holds up nobody.
type stream struct {
	*server
	out  http.ResponseWriter
	job  string
	last int
}

func (s *stream) run(ctx context.Context) error {
	for {
		// The comment shows proxies and clients that a quiet job's stream is alive.
		if err := s.send(": open\n\n"); err != nil {
			return err
		}
		interval, cancel := context.WithTimeout(ctx, s.clientTimeout/2)
		err := s.relay(interval)
		quiet := errors.Is(interval.Err(), context.DeadlineExceeded)
		cancel()
		if err == nil || !quiet {
			return err
		}
	}
}

// relay returns nil once it has sent the end.
func (s *stream) relay(ctx context.Context) error {
	for job, err := range s.Queue.Follow(ctx, s.job) {
		if err == nil {
			err = s.catchUp(ctx)
		}
		if err != nil {
			return err
		}
		if job.Ended() {
			data, err := json.Marshal(job)
			if err != nil {
				return err
			}
			return s.send(fmt.Sprintf("event: %s\ndata: %s\n\n", wire.EndEvent, data))
		}
	}
	return nil
}

func (s *stream) catchUp(ctx context.Context) error {
	for {
		events, err := s.Queue.Events(ctx, s.job, s.last)
		if err != nil || len(events) == 0 {
			return err
		}
		var text strings.Builder
		for _, e := range events {
			data, err := json.Marshal(e.Event)
			if err != nil {
				return err
			}
			fmt.Fprintf(&text, "id: %d\nevent: %s\ndata: %s\n\n", e.Number, wire.ProgressEvent, data)
			s.last = e.Number
		}
		if err := s.send(text.String()); err != nil {
			return err
		}
	}
}

func (s *stream) send(text string) error {
	if _, err := io.WriteString(s.out, text); err != nil {
		return err
	}
	return http.NewResponseController(s.out).Flush()
}

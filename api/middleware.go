package api

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"seedd/internal/service/tokens"
)

const requestIDHeader = "X-Request-Id"

// call is what is known about the request in hand.
type call struct {
	id    string
	grant tokens.Grant
	job   string // the job that it made or read
	held  []*semaphore.Weighted
}

// hold takes a place until the request is answered, or calls release.
func (c *call) hold(ctx context.Context, places *semaphore.Weighted) error {
	err := places.Acquire(ctx, 1)
	if err == nil {
		c.held = append(c.held, places)
	}
	return err
}

func (c *call) tryHold(places *semaphore.Weighted) bool {
	got := places.TryAcquire(1)
	if got {
		c.held = append(c.held, places)
	}
	return got
}

func (c *call) release() {
	for _, places := range c.held {
		places.Release(1)
	}
	c.held = nil
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

// observe gives each request an id, a line in the log and a place in the metrics.
func (s *server) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, c := time.Now(), &call{id: requestID(r)}
		defer c.release()
		w.Header().Set(requestIDHeader, c.id)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		out := &response{ResponseWriter: w, clientTimeout: s.clientTimeout}
		next.ServeHTTP(out, r.WithContext(context.WithValue(r.Context(), callKey{}, c)))

		// The pattern stands for the path, where a client may have put anything, a token included.
		route, status, took := "unknown", cmp.Or(out.status, http.StatusOK), time.Since(began)
		pattern := chi.RouteContext(r.Context()).RoutePattern()
		if pattern != "" && status != http.StatusMethodNotAllowed {
			route = r.Method + " " + pattern
		}
		s.Metrics.Request(route, status, took)
		level := slog.LevelInfo
		if r.Method == http.MethodGet && status < http.StatusBadRequest {
			level = slog.LevelDebug
		}
		attrs := []any{
			"request_id", c.id, "route", route, "status", status, "ms", took.Milliseconds(), "client", r.RemoteAddr,
		}
		if c.grant.Name != "" {
			attrs = append(attrs, "token_name", c.grant.Name)
		}
		if c.job != "" {
			attrs = append(attrs, "job_id", c.job)
		}
		s.Log.Log(r.Context(), level, "request", attrs...)
	})
}

// requestID takes over the id that a proxy or a pipeline gave, if it is a harmless one.
func requestID(r *http.Request) string {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	if id := r.Header.Get(requestIDHeader); id != "" && len(id) <= 64 && strings.Trim(id, allowed) == "" {
		return id
	}
	return uuid.Must(uuid.NewV7()).String()
}

// survive answers a request whose handler has a bug.
func (s *server) survive(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			// huma panics when it cannot write an answer, which for a client that has gone is no bug.
			if cause := recover(); cause != nil && r.Context().Err() == nil {
				s.Log.Error("request panicked", "request_id", callOf(r.Context()).id, "cause", fmt.Sprint(cause),
					"trace", string(debug.Stack()))
				writeProblem(w, r, internal())
			}
		}()
		next.ServeHTTP(w, r)
	})
}

// response remembers the status, and drops a client that stops reading. A deadline for the whole answer would end
// every stream.
type response struct {
	http.ResponseWriter
	clientTimeout time.Duration
	status        int
}

func (r *response) WriteHeader(status int) {
	r.status = cmp.Or(r.status, status)
	r.ResponseWriter.WriteHeader(status)
}

func (r *response) Write(data []byte) (int, error) {
	_ = http.NewResponseController(r.ResponseWriter).SetWriteDeadline(time.Now().Add(r.clientTimeout))
	return r.ResponseWriter.Write(data)
}

func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }

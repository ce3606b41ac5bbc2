// Package api is the HTTP door of seedd serve. Its routes are described at /openapi.json and in docs/api.md.
package api

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"seedd/internal/engine"
	"seedd/internal/report"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
	"seedd/internal/service/metrics"
	"seedd/internal/service/statuspage"
	"seedd/internal/service/tokens"
)

const (
	defaultClientTimeout = 30 * time.Second
	// loadsAtOnce bounds the memory that rendering manifests can take.
	loadsAtOnce = 8
)

// Config is what the routes stand on.
type Config struct {
	Engine  *engine.Engine
	Queue   *jobs.Queue
	Tokens  *tokens.Set
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// Ready says why the service should get no traffic, if it should not. Anyone may read the reason.
	Ready func(context.Context) error
	// Closing, once closed, releases the requests that are waiting for a job or following one.
	Closing <-chan struct{}

	// clientTimeout is how long a client may take to send a request or to read a piece of the answer.
	clientTimeout time.Duration
}

type server struct {
	Config
	loads chan struct{}
}

// NewServer returns a server with every route and its limits on slow clients, ready to be given a listener.
func NewServer(config Config) *http.Server {
	config.clientTimeout = cmp.Or(config.clientTimeout, defaultClientTimeout)
	s := &server{Config: config, loads: make(chan struct{}, loadsAtOnce)}
	return &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: config.clientTimeout / 3,
		ReadTimeout:       config.clientTimeout,
		IdleTimeout:       4 * config.clientTimeout,
		ErrorLog:          slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
	}
}

func (s *server) routes() http.Handler {
	router := chi.NewRouter()
	router.Use(s.observe, s.survive)
	router.NotFound(s.authenticate(refuse(http.StatusNotFound, wire.NotFound, "there is no such route")).ServeHTTP)
	router.MethodNotAllowed(s.authenticate(wrongMethod(router)).ServeHTTP)

	guarded := router.With(s.authenticate)
	guarded.Method(http.MethodGet, "/metrics", s.Metrics)
	described := s.describe(guarded)
	s.stackRoutes(described)
	s.seedRoutes(described)
	s.jobRoutes(described)

	open := func(path string, handler http.Handler) {
		router.Method(http.MethodGet, path, handler)
		router.Method(http.MethodHead, path, handler)
	}
	open("/openapi.json", specification(described))
	open("/healthz", http.HandlerFunc(healthy))
	open("/readyz", http.HandlerFunc(s.ready))
	for _, path := range statuspage.Paths() {
		open(path, statuspage.Handler())
	}
	return router
}

func healthy(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain")
	_, _ = w.Write([]byte("ok\n"))
}

func (s *server) ready(w http.ResponseWriter, r *http.Request) {
	if err := s.Ready(r.Context()); err != nil {
		writeProblem(w, r, wire.NewProblem(http.StatusServiceUnavailable, report.Errorf(wire.NotReady, "%v", err)))
		return
	}
	healthy(w, r)
}

// untilClosing returns a context that also ends when the server is about to close.
func (s *server) untilClosing(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-s.Closing:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// body is an answer that is nothing but JSON.
type body[T any] struct{ Body T }

// route registers a handler, whose errors become problems.
func route[In, Out any](s *server, api huma.API, op huma.Operation, handler func(context.Context, *In) (*Out, error)) {
	huma.Register(api, complete(api, op), func(ctx context.Context, in *In) (*Out, error) {
		out, err := handler(ctx, in)
		if err != nil {
			return nil, s.explain(ctx, err)
		}
		return out, nil
	})
}

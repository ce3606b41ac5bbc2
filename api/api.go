// Package api is the HTTP door of seedd serve. Its routes are described at /openapi.json and in docs/service.md.
package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"
	"golang.org/x/sync/semaphore"

	"seedd/internal/engine"
	"seedd/internal/report"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
	"seedd/internal/service/metrics"
	"seedd/internal/service/statuspage"
	"seedd/internal/service/tokens"
	"seedd/pve"
)

const defaultClientTimeout = 30 * time.Second

// Config is what the routes stand on. Only a token is needed: a route is left out if what it needs is missing.
type Config struct {
	// Token may do everything. With nothing else, the server builds seeds.
	Token string
	// Proxmox adds plans and listings.
	Proxmox *pve.Client
	// Log defaults to slog.Default.
	Log *slog.Logger
	// Ready, if set, says why the service should get no traffic. Anyone may read the reason.
	Ready func(context.Context) error
	// Closing, once closed, releases the requests that are waiting for a job or following one.
	Closing <-chan struct{}

	// These are for seedd serve, which alone can make them.
	Engine   *engine.Engine // in place of Proxmox
	Tokens   *tokens.Set    // in place of Token
	Queue    *jobs.Queue    // adds the routes that change the cluster, and the status page
	Metrics  *metrics.Metrics
	Troubles func(context.Context) ([]wire.Trouble, error) // of the watched directory

	// clientTimeout is how long a client may take to send a request or to read a piece of the answer.
	clientTimeout time.Duration
}

type server struct {
	Config
	// These bound the memory that requests can take.
	largeBodies, loads, heavy *semaphore.Weighted
}

// New returns a server with its routes and its limits on slow clients, ready to be given a listener.
func New(config Config) (*http.Server, error) {
	s := &server{
		Config:      config,
		largeBodies: semaphore.NewWeighted(4), loads: semaphore.NewWeighted(1), heavy: semaphore.NewWeighted(1),
	}
	if err := s.fillIn(); err != nil {
		return nil, fmt.Errorf("api.Config: %w", err)
	}
	return &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: s.clientTimeout / 3,
		ReadTimeout:       s.clientTimeout,
		IdleTimeout:       4 * s.clientTimeout,
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}, nil
}

// NewServer is New without the error. If there is one, the server answers every request with it.
func NewServer(config Config) *http.Server {
	server, err := New(config)
	if err == nil {
		return server
	}
	return &http.Server{
		ReadTimeout: defaultClientTimeout,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}),
	}
}

func (c *Config) fillIn() error {
	switch {
	case (c.Token == "") == (c.Tokens == nil):
		return errors.New("set Token, or else Tokens")
	case c.Proxmox != nil && c.Engine != nil:
		return errors.New("set only one of Proxmox and Engine")
	case c.Proxmox != nil:
		c.Engine = engine.New(c.Proxmox, 0)
	}
	c.Log, c.clientTimeout = cmp.Or(c.Log, slog.Default()), cmp.Or(c.clientTimeout, defaultClientTimeout)
	if c.Metrics == nil {
		c.Metrics = metrics.New()
	}
	if c.Ready == nil {
		c.Ready = func(context.Context) error { return nil }
	}
	if c.Tokens != nil {
		return nil
	}
	c.Tokens = &tokens.Set{}
	return c.Tokens.AddAdmin(c.Token)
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
	s.watchRoutes(described)
	if s.Queue != nil {
		s.jobRoutes(described)
	}

	open := func(path string, handler http.Handler) {
		router.Method(http.MethodGet, path, handler)
		router.Method(http.MethodHead, path, handler)
	}
	open("/openapi.json", specification(described))
	open("/healthz", http.HandlerFunc(healthy))
	open("/readyz", http.HandlerFunc(s.ready))
	if s.Queue != nil {
		for _, path := range statuspage.Paths() {
			open(path, statuspage.Handler())
		}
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

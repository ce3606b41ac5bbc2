// Package service wires the queue and the watched directory to one engine, and stops them and the API in order.
package service

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"seedd/internal/engine"
	"seedd/internal/report"
	"seedd/internal/report/wire"
	"seedd/internal/service/database"
	"seedd/internal/service/expiry"
	"seedd/internal/service/jobs"
	"seedd/internal/service/limits"
	"seedd/internal/service/metrics"
	"seedd/internal/service/runner"
	"seedd/internal/service/tokens"
	"seedd/internal/service/watch"
)

const (
	// lastEvents is how long the followers of drained jobs get to hear how they ended.
	lastEvents = 500 * time.Millisecond
	// lastAnswers is how long any request then gets.
	lastAnswers = 5 * time.Second
)

// Config is the flags of seedd serve. Zero numbers take their defaults.
type Config struct {
	Engine *engine.Engine
	Log    *slog.Logger

	Listen, TLSCert, TLSKey string
	Token, TokensFile       string // without either, a token is kept in DataDir
	TokenName               string // what errors call Token
	DataDir, Database       string

	Watch             string
	VarFiles          []string
	Settle, Reconcile time.Duration

	Workers, QueueLimit int
	Keep, Timeout       time.Duration
}

// Service is open for connections, and answers them during Run.
type Service struct {
	URL string

	// What the API stands on.
	Queue   *jobs.Queue
	Tokens  *tokens.Set
	Metrics *metrics.Metrics
	Closing chan struct{} // closed when those who wait for a job have to be let go

	config   Config
	log      *slog.Logger
	db       *database.DB
	schedule expiry.Schedule
	watcher  *watch.Watcher // may be nil
	listener net.Listener
	health   *health
}

// Open checks the configuration and takes the database and the port. A diag.List means that it is wrong.
func Open(ctx context.Context, config Config) (_ *Service, err error) {
	access, err := prepare(config)
	if err != nil {
		return nil, err
	}
	s := &Service{Tokens: &access.tokens, Metrics: metrics.New(), Closing: make(chan struct{}),
		config: config, log: config.Log,
	}
	if s.db, err = database.Open(ctx, config.DataDir, config.Database); errors.Is(err, database.ErrBadURL) {
		return nil, wrong("--database", err)
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = s.db.Close()
		}
	}()
	if err := s.openQueue(ctx, config); err != nil {
		return nil, err
	}
	if err := access.addStoredToken(config); err != nil {
		return nil, err
	}
	s.health = &health{queue: s.Queue, ping: config.Engine.Ping, log: config.Log}
	s.listener, s.URL, err = access.listen(config)
	return s, err
}

func (s *Service) openQueue(ctx context.Context, config Config) (err error) {
	list := func(ctx context.Context, stack string) report.Report {
		req := engine.Request{Command: engine.List, Scope: engine.WholeStack(stack)}
		return config.Engine.Do(ctx, req, engine.Controls{})
	}
	s.schedule = expiry.Schedule{DB: s.db, List: list, Log: config.Log}
	work := runner.Runner{
		Engine: config.Engine, Applied: s.schedule.Applied, Timeout: config.Timeout,
		Log: config.Log, Tokens: s.Tokens, Limits: limits.Reserver{Engine: config.Engine, DB: s.db},
		Rendering: semaphore.NewWeighted(1), Since: time.Now().Truncate(time.Millisecond),
	}
	s.Queue = jobs.New(jobs.Config{
		DB: s.db, Run: work.Run, Log: config.Log, Observer: s.Metrics,
		Workers: config.Workers, Limit: config.QueueLimit, Keep: config.Keep,
	})
	s.Metrics.Watch(s.Queue, s.Troubles)
	if config.Watch != "" {
		s.watcher, err = watch.New(ctx, watch.Config{
			Dir: config.Watch, DB: s.db, Queue: s.Queue, Log: config.Log, Settle: config.Settle,
			VarFiles: config.VarFiles, Reconcile: config.Reconcile, Drift: work.Drift,
		})
	}
	return err
}

// Ready says why the service should get no traffic, if it should not.
func (s *Service) Ready(ctx context.Context) error { return s.health.check(ctx) }

// Troubles returns what is wrong in the watched directory.
func (s *Service) Troubles(ctx context.Context) ([]wire.Trouble, error) {
	return watch.Troubles(ctx, s.db)
}

// Run serves until drain is closed and the running jobs have ended, and then releases everything. If ctx ends
// first, those jobs are interrupted, to be resumed by the next start or by another replica.
func (s *Service) Run(ctx context.Context, drain <-chan struct{}, server *http.Server) error {
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	s.health.drain = drain

	// The doors outlive the jobs, so that those who wait hear the outcome.
	doorsCtx, closeDoors := context.WithCancel(context.WithoutCancel(ctx))
	var doors sync.WaitGroup
	var serveErr error
	doors.Go(func() {
		if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			serveErr = err
			interrupt()
		}
	})
	doors.Go(func() { s.schedule.Run(doorsCtx, s.Queue) })
	if s.watcher != nil {
		doors.Go(func() { s.watcher.Run(doorsCtx) })
	}
	s.log.Info("listening", "url", s.URL)

	err := s.Queue.Run(ctx, drain)
	closeDoors()
	s.closeServer(server)
	doors.Wait()
	s.log.Info("stopped")
	return errors.Join(err, serveErr, s.db.Close())
}

func (s *Service) closeServer(server *http.Server) {
	defer time.AfterFunc(lastEvents, func() { close(s.Closing) }).Stop()
	ctx, cancel := context.WithTimeout(context.Background(), lastEvents+lastAnswers)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close()
	}
}

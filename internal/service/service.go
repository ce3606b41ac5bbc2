// Package service wires the queue, the API and the watched directory to one engine, and stops them in order.
package service

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"seedd/api"
	"seedd/internal/engine"
	"seedd/internal/report"
	"seedd/internal/service/database"
	"seedd/internal/service/expiry"
	"seedd/internal/service/jobs"
	"seedd/internal/service/metrics"
	"seedd/internal/service/runner"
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
	DataDir, Database       string

	Watch  string
	Settle time.Duration

	Workers, QueueLimit int
	Keep, Timeout       time.Duration
}

// Service is open for connections, and answers them during Run.
type Service struct {
	URL string

	log      *slog.Logger
	db       *database.DB
	queue    *jobs.Queue
	schedule expiry.Schedule
	watcher  *watch.Watcher // may be nil
	listener net.Listener
	server   *http.Server
	health   *health
	closing  chan struct{}
}

// Open checks the configuration and takes the database and the port. A diag.List means that it is wrong.
func Open(ctx context.Context, config Config) (_ *Service, err error) {
	access, err := prepare(config)
	if err != nil {
		return nil, err
	}
	s := &Service{log: config.Log, closing: make(chan struct{})}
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
	counts := metrics.New()
	if err := s.openQueue(ctx, config, counts); err != nil {
		return nil, err
	}
	if err := access.addStoredToken(config); err != nil {
		return nil, err
	}
	s.health = &health{queue: s.queue, ping: config.Engine.Ping, log: config.Log}
	s.server, err = api.New(api.Config{
		Engine: config.Engine, Queue: s.queue, Tokens: &access.tokens, Metrics: counts, Log: config.Log,
		Ready: s.health.check, Closing: s.closing,
	})
	if err != nil {
		return nil, err
	}
	s.listener, s.URL, err = access.listen(config)
	return s, err
}

func (s *Service) openQueue(ctx context.Context, config Config, counts *metrics.Metrics) (err error) {
	list := func(ctx context.Context, stack string) report.Report {
		req := engine.Request{Command: engine.List, Scope: engine.WholeStack(stack)}
		return config.Engine.Do(ctx, req, engine.Controls{})
	}
	s.schedule = expiry.Schedule{DB: s.db, List: list, Log: config.Log}
	work := runner.Runner{
		Engine: config.Engine, Applied: s.schedule.Applied, Timeout: config.Timeout,
		Since: time.Now().Truncate(time.Millisecond),
	}
	s.queue = jobs.New(jobs.Config{
		DB: s.db, Run: work.Run, Log: config.Log, Observer: counts,
		Workers: config.Workers, Limit: config.QueueLimit, Keep: config.Keep,
	})
	counts.Watch(s.queue)
	if config.Watch != "" {
		s.watcher, err = watch.New(ctx, watch.Config{
			Dir: config.Watch, DB: s.db, Queue: s.queue, Log: config.Log, Settle: config.Settle,
		})
	}
	return err
}

// Run serves until drain is closed and the running jobs have ended, and then releases everything. If ctx ends
// first, those jobs are interrupted, to be resumed by the next start or by another replica.
func (s *Service) Run(ctx context.Context, drain <-chan struct{}) error {
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	s.health.drain = drain

	// The doors outlive the jobs, so that those who wait hear the outcome.
	doorsCtx, closeDoors := context.WithCancel(context.WithoutCancel(ctx))
	var doors sync.WaitGroup
	var serveErr error
	doors.Go(func() {
		if err := s.server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			serveErr = err
			interrupt()
		}
	})
	doors.Go(func() { s.schedule.Run(doorsCtx, s.queue) })
	if s.watcher != nil {
		doors.Go(func() { s.watcher.Run(doorsCtx) })
	}
	s.log.Info("listening", "url", s.URL)

	err := s.queue.Run(ctx, drain)
	closeDoors()
	s.closeServer()
	doors.Wait()
	s.log.Info("stopped")
	return errors.Join(err, serveErr, s.db.Close())
}

func (s *Service) closeServer() {
	defer time.AfterFunc(lastEvents, func() { close(s.closing) }).Stop()
	ctx, cancel := context.WithTimeout(context.Background(), lastEvents+lastAnswers)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		_ = s.server.Close()
	}
}

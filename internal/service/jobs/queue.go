// Package jobs is the service's durable queue: jobs of one stack run in the order accepted, and outlive a crash.
//
// Only a stack's oldest open job has a ticket, a River job that lets one worker on one replica run it. That worker
// renews a lease. When a lease lapses the job gets a new ticket, and whoever held the old one can no longer write.
package jobs

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/internal/service/database"
)

// Work is one attempt at a job.
type Work struct {
	Job
	Payload []byte
	Events  event.Sink
	Stop    <-chan struct{} // closed when the job is cancelled
}

// Observer hears about the jobs of this process. It must not block.
type Observer interface {
	// Started returns the sink for the events of this attempt.
	Started(Job) event.Sink
	Ended(Job)
}

// Config sets a queue up. Zero numbers take their defaults.
type Config struct {
	DB *database.DB
	// Run does a job. It starts afresh after any interruption, so it must converge.
	Run      func(context.Context, Work) report.Report
	Log      *slog.Logger
	Observer Observer // may be nil

	Workers int           // jobs that this process runs at once
	Limit   int           // jobs that may be queued or running
	Keep    time.Duration // how long an ended job can be read
	lease   time.Duration // how long a silent replica keeps its jobs
}

// The defaults of Config.
const (
	DefaultWorkers = 32
	DefaultLimit   = 1000
	DefaultKeep    = 7 * 24 * time.Hour
	defaultLease   = 30 * time.Second
)

// MaxWorkers is the most that Config.Workers can be.
const MaxWorkers = river.QueueNumWorkersMax

// Queue accepts, runs and remembers jobs. It is safe for concurrent use.
type Queue struct {
	config  Config
	db      *database.DB
	river   *river.Client[*sql.Tx]
	changes signals
	wake    chan struct{} // a job may be due for a ticket
	erased  atomic.Bool   // a payload was deleted since the last scrub

	mu   sync.Mutex
	held map[int64]*attempt // by ticket
}

// New returns a queue that accepts jobs at once, and works on them during Run.
func New(config Config) (*Queue, error) {
	config.Workers = cmp.Or(config.Workers, DefaultWorkers)
	config.Limit = cmp.Or(config.Limit, DefaultLimit)
	config.Keep = cmp.Or(config.Keep, DefaultKeep)
	config.lease = cmp.Or(config.lease, defaultLease)
	q := &Queue{config: config, db: config.DB, wake: make(chan struct{}, 1), held: map[int64]*attempt{}}

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(q.work))
	var err error
	q.river, err = river.NewClient(config.DB.River, &river.Config{
		Workers:           workers,
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: config.Workers}},
		Logger:            slog.New(warningsOnly{config.Log.Handler()}),
		FetchCooldown:     20 * time.Millisecond,
		FetchPollInterval: 250 * time.Millisecond,
		// A clone may take hours, and leases do the rescuing.
		JobTimeout:                  -1,
		MaxAttempts:                 1,
		CompletedJobRetentionPeriod: time.Minute,
	})
	return q, err
}

// Run works on jobs until drain is closed and the running ones have ended. If ctx ends first, it interrupts them
// and puts them back at the head of their stacks.
func (q *Queue) Run(ctx context.Context, drain <-chan struct{}) error {
	lasting := context.WithoutCancel(ctx)
	if !q.db.Shared {
		q.erased.Store(true) // a crash may have come before the scrub
		if err := q.rescue(lasting, "TRUE"); err != nil {
			return err
		}
	}
	if err := q.river.Start(ctx); err != nil {
		return err
	}
	tending, stopTending := context.WithCancel(lasting)
	var tender sync.WaitGroup
	tender.Go(func() { q.tend(tending) })
	tender.Go(func() { q.dispatch(tending) })
	select {
	case <-drain:
	case <-ctx.Done():
	}
	err := q.river.Stop(lasting)
	<-q.river.Stopped()
	stopTending()
	tender.Wait()
	return errors.Join(err, q.scrub(lasting))
}

// warningsOnly keeps River's routine messages out of the log.
type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (q *Queue) logFor(job Job) *slog.Logger {
	log := q.config.Log.With("job_id", job.ID, "kind", job.Kind, "stack", job.Stack)
	if job.RequestID != "" {
		log = log.With("request_id", job.RequestID)
	}
	return log
}

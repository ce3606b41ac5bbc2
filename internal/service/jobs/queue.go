// Package jobs is the service's durable queue: jobs of one stack run in the order accepted, and outlive a crash.
//
// A worker claims a stack's oldest open job, draws a ticket for it, and renews a lease. Each of its writes to the
// database needs that ticket, and each write to Proxmox a lease that its own clock shows to be good.
package jobs

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/internal/service/database"
	"seedd/internal/service/periodic"
)

// Work is one attempt at a job.
type Work struct {
	Job
	Payload []byte
	Events  event.Sink
	Stop    <-chan struct{} // closed when the job is cancelled
	// Doomed stores the names the first time that any attempt calls it, and returns those that were stored.
	Doomed func(ctx context.Context, names []string) ([]string, error)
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
const MaxWorkers = 10_000

// Queue accepts, runs and remembers jobs. It is safe for concurrent use.
type Queue struct {
	config  Config
	db      *database.DB
	changes signals
	wake    chan struct{} // a job or a worker may have become free
	erased  atomic.Bool   // a payload was deleted since the last scrub

	mu   sync.Mutex
	held map[int64]*attempt // by ticket
}

// New returns a queue that accepts jobs at once, and works on them during Run.
func New(config Config) *Queue {
	config.Workers = cmp.Or(config.Workers, DefaultWorkers)
	config.Limit = cmp.Or(config.Limit, DefaultLimit)
	config.Keep = cmp.Or(config.Keep, DefaultKeep)
	config.lease = cmp.Or(config.lease, defaultLease)
	return &Queue{config: config, db: config.DB, wake: make(chan struct{}, 1), held: map[int64]*attempt{}}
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
	tending, stopTending := context.WithCancel(lasting)
	var chores sync.WaitGroup
	repeat := func(complaint string, chore func(context.Context) error) {
		chores.Go(func() {
			periodic.Run(tending, q.config.lease/renewalsPerLease, q.config.Log, complaint, func() error {
				return q.briefly(lasting, chore)
			})
		})
	}
	repeat("cannot renew the leases of running jobs", q.renew)
	repeat("cannot maintain the queue", q.tidy)
	q.dispatch(ctx, drain)
	stopTending()
	chores.Wait()
	return q.scrub(lasting)
}

// briefly gives the database a third of a lease, even while the service is stopping.
func (q *Queue) briefly(ctx context.Context, use func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), q.config.lease/3)
	defer cancel()
	return use(ctx)
}

func (q *Queue) logFor(job Job) *slog.Logger {
	log := q.config.Log.With("job_id", job.ID, "kind", job.Kind, "stack", job.Stack)
	if job.RequestID != "" {
		log = log.With("request_id", job.RequestID)
	}
	return log
}

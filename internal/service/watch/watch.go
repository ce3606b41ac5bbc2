// Package watch is the door of the watched directory: it turns dropped files into jobs, and jobs into status files.
//
// Notifications only say when to look. Each pass compares the whole directory with what was last applied.
package watch

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"seedd/internal/service/database"
	"seedd/internal/service/jobs"
	"seedd/internal/service/runner"
)

// DefaultSettle is the default of Config.Settle.
const DefaultSettle = 500 * time.Millisecond

const (
	defaultRescan = 5 * time.Second
	// passGap lets a burst of notifications share one pass.
	passGap = 50 * time.Millisecond
)

// Config sets a watcher up. Zero durations take their defaults.
type Config struct {
	Dir   string
	DB    *database.DB
	Queue *jobs.Queue
	Log   *slog.Logger

	VarFiles []string // for every manifest; later ones win

	// Reconcile, unless zero, is how often Drift is asked about each manifest.
	Reconcile time.Duration
	Drift     func(ctx context.Context, order runner.Order, stack string) runner.Drift

	Settle time.Duration // how long files must stay as they are before they are applied
	rescan time.Duration // how often to look without being notified
}

// Watcher keeps one directory applied. Run's goroutine owns all of it.
type Watcher struct {
	Config
	dir        *directory
	notifier   *notifier
	dropIns    map[string]*dropIn // by source
	slots      map[string]*slot   // by name
	unreadable error              // why the last pass could not list the directory
	trouble    complaint
	shared     shared
	updates    chan update
	followers  sync.WaitGroup
}

// New reads what was applied before. The directory must exist.
func New(ctx context.Context, config Config) (*Watcher, error) {
	config.Settle, config.rescan = cmp.Or(config.Settle, DefaultSettle), cmp.Or(config.rescan, defaultRescan)
	dir, err := newDirectory(config.Dir, config.VarFiles)
	if err != nil {
		return nil, err
	}
	slots, err := loadSlots(ctx, config.DB)
	return &Watcher{
		Config: config, dir: dir, slots: slots, dropIns: map[string]*dropIn{}, updates: make(chan update),
	}, err
}

// Run watches until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	w.notifier = newNotifier(w.dir.path, w.Log)
	defer w.notifier.close()
	defer w.followers.Wait()

	due := time.Now()
	timer := time.NewTimer(0)
	defer timer.Stop()
	lookBy := func(at time.Time) {
		if at.Before(due) {
			due = at
			timer.Reset(time.Until(at))
		}
	}
	// News of a job needs no pass, which would make the work grow with the square of the directory's size.
	informed, gathered := map[string]*slot{}, (<-chan time.Time)(nil)
	reconcile, reviews := time.Tick(w.Reconcile), (<-chan review)(nil)
	for {
		select {
		case <-ctx.Done():
			w.publishLast(context.WithoutCancel(ctx))
			return
		case notice := <-w.notifier.events:
			if w.notifier.note(notice) {
				lookBy(time.Now().Add(passGap))
			}
		case err := <-w.notifier.errors:
			w.Log.Debug("file notifications were lost", "error", err)
			lookBy(time.Now().Add(passGap))
		case news := <-w.updates:
			if news.slot.learn(news.job); len(informed) == 0 {
				gathered = time.After(passGap)
			}
			informed[news.slot.name] = news.slot
		case <-gathered:
			w.publishNews(ctx, informed)
			clear(informed)
			w.shareTroubles(ctx)
		case <-reconcile:
			if reviews == nil {
				reviews = w.startReviews(ctx)
			}
		case r, more := <-reviews:
			if !more {
				reviews = nil
				w.shareTroubles(ctx)
			} else {
				r.slot.trouble.log(w.Log, w.mend(ctx, r), "name", r.slot.name)
			}
		case <-timer.C:
			due = w.pass(ctx)
			w.shareTroubles(ctx)
			timer.Reset(max(time.Until(due), passGap))
		}
	}
}

func (w *Watcher) publishNews(ctx context.Context, informed map[string]*slot) {
	w.each(informed, func(s *slot) error {
		if !s.stale {
			return nil
		}
		return w.publish(ctx, s)
	})
}

// publishLast gives the jobs that ended while the service was stopping their final status.
func (w *Watcher) publishLast(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, defaultRescan)
	defer cancel()
	for _, s := range w.slots {
		if s.following {
			if job, err := w.Queue.Get(ctx, s.Status.ID); err == nil {
				s.learn(job)
			}
		}
	}
	w.publishNews(ctx, w.slots)
}

// complaint logs a failure once, however many passes meet it.
type complaint struct{ last string }

func (c *complaint) log(log *slog.Logger, err error, attrs ...any) {
	switch {
	case err == nil:
		c.last = ""
	case err.Error() != c.last && !errors.Is(err, context.Canceled):
		c.last = err.Error()
		log.Warn("the watched directory is held up", append(attrs, "error", err)...)
	}
}

package jobs

import (
	"context"
	"log/slog"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"seedd/internal/dev/databasetest"
	"seedd/internal/report"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// replica is a running queue whose jobs last until the test ends them.
type replica struct {
	*Queue
	t         *testing.T
	begun     chan held
	drain     func()
	interrupt func()
	stopped   chan struct{}
}

// held is a job in a worker's hands.
type held struct {
	Work
	ctx context.Context
	end chan<- report.Report
}

var interrupted = report.Report{Error: report.Errorf(report.Interrupted, "interrupted")}

func start(t *testing.T, store databasetest.Store, config Config) *replica {
	t.Helper()
	r := &replica{t: t, begun: make(chan held, 100), stopped: make(chan struct{})}
	config.DB, config.Log = store.Open(t), slog.New(slog.NewTextHandler(t.Output(),
		&slog.HandlerOptions{Level: slog.LevelWarn}))
	if config.Run == nil {
		config.Run = r.hold
	}
	r.Queue = New(config)
	ctx, interrupt := context.WithCancel(context.Background())
	drain := make(chan struct{})
	r.interrupt, r.drain = interrupt, sync.OnceFunc(func() { close(drain) })
	go func() {
		defer close(r.stopped)
		if err := r.Run(ctx, drain); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(r.stop)
	return r
}

func (r *replica) hold(ctx context.Context, work Work) report.Report {
	end := make(chan report.Report, 1)
	r.begun <- held{Work: work, ctx: ctx, end: end}
	select {
	case outcome := <-end:
		return outcome
	case <-ctx.Done():
		return interrupted
	}
}

func (r *replica) stop() {
	r.interrupt()
	<-r.stopped
	r.db.Close()
}

// crash stops the replica without letting it record anything about its jobs.
func (r *replica) crash() {
	rename := func(from, to string) {
		if _, err := r.db.Exec(r.t.Context(), "ALTER TABLE "+from+" RENAME TO "+to); err != nil {
			r.t.Fatal(err)
		}
	}
	rename("seedd_jobs", "out_of_reach")
	r.interrupt()
	<-r.stopped
	rename("out_of_reach", "seedd_jobs")
	r.db.Close()
}

func (r *replica) submit(stack, payload string) Job {
	r.t.Helper()
	job, err := r.Submit(r.t.Context(), Request{Kind: Up, Stack: stack, Origin: "test", Payload: []byte(payload)})
	if err != nil {
		r.t.Fatal(err)
	}
	return job
}

// next returns the next job to begin, which must be want.
func (r *replica) next(want Job) held {
	r.t.Helper()
	got := <-r.begun
	if got.ID != want.ID {
		r.t.Fatalf("the job of %s with payload %q began out of turn", got.Stack, got.Payload)
	}
	return got
}

func (r *replica) endsAs(job Job, want State) Job {
	r.t.Helper()
	var err error
	for job, err = range r.Follow(r.t.Context(), job.ID) {
		continue
	}
	if err != nil || job.State != want {
		r.t.Fatalf("job ended as %s, want %s: %v", job.State, want, err)
	}
	return job
}

func (r *replica) awaitEvent(job Job) {
	for _, err := range r.Follow(r.t.Context(), job.ID) {
		if err != nil {
			r.t.Fatal(err)
		}
		if events, _ := r.Events(r.t.Context(), job.ID, 0); len(events) > 0 {
			return
		}
	}
}

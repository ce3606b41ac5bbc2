package jobs

import (
	"context"
	"database/sql"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/dev/databasetest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// stall keeps the database from writing for a while.
func (r *replica) stall(length time.Duration) {
	go func() {
		_ = r.db.Write(context.Background(), func(context.Context, *sql.Tx) error { <-time.After(length); return nil })
	}()
	synctest.Wait()
}

// writer returns a function that sends Proxmox a write, and reports whether it arrived.
func writer(t *testing.T) func(context.Context) bool {
	cluster, err := pvesim.New(pvesim.Default())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	client, err := pve.New(pve.Config{
		Endpoints: []string{"https://pve1:8006"}, Token: cluster.Token(), Transport: cluster.Transport(),
	})
	if err != nil {
		t.Fatal(err)
	}
	return func(ctx context.Context) bool {
		before := len(cluster.Requests())
		_, _ = client.Start(ctx, pve.VMRef{Node: "pve1", VMID: 404})
		return slices.ContainsFunc(cluster.Requests()[before:], func(r pvesim.Request) bool {
			return r.Method == http.MethodPost
		})
	}
}

func TestAWorkerStopsByItsOwnClock(t *testing.T) {
	store := databasetest.SQLite(t)
	synctest.Test(t, func(t *testing.T) {
		r, write := start(t, store, Config{}), writer(t)
		job := r.submit("a", "")
		running := r.next(job)
		<-time.After(2 * defaultLease)

		// The renewal that gets through was sent as the first stall began.
		r.stall(15 * time.Second)
		<-time.After(14 * time.Second)
		r.stall(time.Minute)
		<-time.After(4 * time.Second)
		if !write(running.ctx) {
			t.Error("a slow database stopped a job whose lease was good")
		}
		<-time.After(4 * time.Second)
		if write(running.ctx) || !errors.Is(running.ctx.Err(), context.Canceled) {
			t.Error("it went on with a lease that was nearly over")
		}

		resumed := r.next(job)
		if !write(resumed.ctx) || write(context.WithoutCancel(running.ctx)) {
			t.Error("only the second attempt may write")
		}
		resumed.end <- report.Report{}
		r.endsAs(job, Succeeded)
	})
}

func TestALeaseCountsFromBeforeItsClaim(t *testing.T) {
	store := databasetest.SQLite(t)
	synctest.Test(t, func(t *testing.T) {
		r, write := start(t, store, Config{}), writer(t)
		r.drain()
		<-r.stopped
		r.submit("a", "")
		r.stall(defaultLease)
		claimed, err := r.claim(t.Context())
		if err != nil || len(claimed) != 1 {
			t.Fatal(claimed, err)
		}
		running, release := r.Queue.hold(t.Context(), claimed[0])
		defer release()
		if write(running) {
			t.Error("it wrote under a claim that took a whole lease")
		}
	})
}

func TestEachJobGoesToOneOfTheReplicasThatAsk(t *testing.T) {
	for name, open := range map[string]func(testing.TB) databasetest.Store{
		"direct": databasetest.Postgres, "pgbouncer": databasetest.Pooled,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := open(t)
			var busy sync.Map
			config := Config{Workers: 3, Run: func(_ context.Context, work Work) report.Report {
				if _, taken := busy.Swap(work.Stack, true); taken {
					t.Errorf("two jobs of %s ran at once", work.Stack)
				}
				defer busy.Delete(work.Stack)
				work.Events.Emit(event.Event{Kind: event.Done})
				return report.Report{}
			}}
			replicas := []*replica{start(t, store, config), start(t, store, config), start(t, store, config)}
			var accepted []Job
			for i := range 40 {
				accepted = append(accepted, replicas[i%3].submit(string(rune('a'+i%10)), "\x00\xff"))
			}
			for _, job := range accepted {
				job = replicas[0].endsAs(job, Succeeded)
				if events, err := replicas[1].Events(t.Context(), job.ID, 0); job.Attempts != 1 || len(events) != 1 {
					t.Errorf("%d attempts, events %v: %v", job.Attempts, events, err)
				}
			}
		})
	}
}

// buggy is an observer that panics the first time that it hears of a job's start, and of one's end.
type buggy struct{ started, ended atomic.Bool }

func (b *buggy) Started(Job) event.Sink {
	if !b.started.Swap(true) {
		panic("bug")
	}
	return nil
}

func (b *buggy) Ended(Job) {
	if !b.ended.Swap(true) {
		panic("bug")
	}
}

func TestAPanicBesideAJobCostsNeitherTheJobNorItsWorker(t *testing.T) {
	t.Parallel()
	r := start(t, databasetest.SQLite(t), Config{Workers: 1, Observer: &buggy{}, lease: time.Second})
	first, second := r.submit("a", ""), r.submit("a", "")
	r.next(first).end <- report.Report{}
	r.endsAs(first, Succeeded)
	r.next(second)
}

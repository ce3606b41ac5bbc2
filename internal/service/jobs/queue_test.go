package jobs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"seedd/internal/dev/databasetest"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/internal/service/database"
)

func TestAStackRunsInOrderBesideOtherStacks(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		r := start(t, store, Config{})
		first, second := r.submit("a", "1"), r.submit("a", "2")
		running := r.next(first)
		other := r.submit("b", "")
		r.next(other).end <- report.Report{}
		r.endsAs(other, Succeeded)

		running.end <- report.Report{VMs: []report.VM{{Name: "web", Error: report.Errorf(report.Timeout, "slow")}}}
		job := r.endsAs(first, Failed)
		if job.Report.VMs[0].Error.Code != report.Timeout || job.Finished.Before(job.Started) {
			t.Errorf("got %+v", job)
		}
		if got := r.next(second); string(got.Payload) != "2" {
			t.Errorf("payload %q", got.Payload)
		}
	})
}

func TestCancel(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		r := start(t, store, Config{})
		first, second, third := r.submit("a", "1"), r.submit("a", "2"), r.submit("a", "3")
		running := r.next(first)
		if job, err := r.Cancel(t.Context(), second.ID); err != nil || job.State != Cancelled {
			t.Fatalf("a queued job: %+v, %v", job, err)
		}
		if job, err := r.Cancel(t.Context(), first.ID); err != nil || job.State != Running || !job.Cancelling {
			t.Fatalf("a running job: %+v, %v", job, err)
		}
		<-running.Stop
		if running.ctx.Err() != nil {
			t.Error("its running tasks were not awaited")
		}
		running.end <- interrupted
		r.endsAs(first, Cancelled)

		r.next(third).end <- report.Report{}
		r.endsAs(third, Succeeded)
		if job, err := r.Cancel(t.Context(), third.ID); err != nil || job.State != Succeeded {
			t.Errorf("an ended job: %+v, %v", job, err)
		}
	})
}

func TestAKeyRepeatsItsJobEvenWhenTheQueueIsFull(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		r := start(t, store, Config{Limit: 1})
		request := Request{Kind: Up, Stack: "a", Origin: "ci", Key: "k\xff\x00", Payload: []byte("1")}
		first, err := r.Submit(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := r.Submit(t.Context(), request); err != nil || again.ID != first.ID {
			t.Errorf("the same request: %+v, %v", again, err)
		}
		for name, test := range map[string]struct {
			change func(*Request)
			want   error
		}{
			"payload": {func(r *Request) { r.Payload = nil }, ErrKeyReused},
			"stack":   {func(r *Request) { r.Stack = "b" }, ErrKeyReused},
			"kind":    {func(r *Request) { r.Kind = Down }, ErrKeyReused},
			"origin":  {func(r *Request) { r.Origin = "other" }, ErrFull},
			"key":     {func(r *Request) { r.Key = "" }, ErrFull},
		} {
			other := request
			test.change(&other)
			if _, err := r.Submit(t.Context(), other); !errors.Is(err, test.want) {
				t.Errorf("another %s: got %v, want %v", name, err, test.want)
			}
		}
		if queued, running, err := r.Count(t.Context()); queued+running != 1 {
			t.Errorf("%d queued and %d running: %v", queued, running, err)
		}
	})
}

func TestAJobOutlivesACrashAndKeepsItsPlace(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		config := Config{lease: time.Hour} // on SQLite, a restart does not wait for it
		if store.URL != "" {
			config.lease = time.Second
		}
		r := start(t, store, config)
		first, second := r.submit("a", "1"), r.submit("a", "2")
		r.next(first).Events.Emit(event.Event{Kind: event.Queued, VM: "web"})
		r.awaitEvent(first)
		r.crash()

		r = start(t, store, config)
		resumed := r.next(first)
		if string(resumed.Payload) != "1" || resumed.Attempts != 2 {
			t.Errorf("resumed %+v", resumed.Work)
		}
		resumed.Events.Emit(event.Event{Kind: event.Done, VM: "web"})
		resumed.end <- report.Report{}
		r.endsAs(first, Succeeded)
		r.next(second)

		events, err := r.Events(t.Context(), first.ID, 1)
		if err != nil || len(events) != 2 || events[0].Kind != event.Retrying || events[1].Number != 3 {
			t.Errorf("events after the first: %+v, %v", events, err)
		}
	})
}

func TestDrainingLetsARunningJobFinish(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		r := start(t, store, Config{})
		job := r.submit("a", "")
		running := r.next(job)
		r.drain()
		running.Events.Emit(event.Event{Kind: event.Queued, VM: "web"})
		r.awaitEvent(job)
		running.end <- report.Report{}
		<-r.stopped
		r.endsAs(job, Succeeded)
	})
}

func TestAnInterruptedJobIsPutBackAtOnce(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		r := start(t, store, Config{lease: time.Hour})
		job := r.submit("a", "")
		r.next(job)
		r.interrupt()
		<-r.stopped
		if job, err := r.Cancel(t.Context(), job.ID); err != nil || job.State != Queued {
			t.Fatalf("got %+v, %v", job, err)
		}
		r.stop()

		r = start(t, store, Config{lease: time.Hour})
		resumed := r.next(job)
		<-resumed.Stop
		resumed.end <- interrupted
		r.endsAs(job, Cancelled)
	})
}

func TestAJobThatBringsWorkersDownEnds(t *testing.T) {
	t.Parallel()
	r := start(t, databasetest.SQLite(t), Config{Run: func(context.Context, Work) report.Report { panic("bug") }})
	if job := r.endsAs(r.submit("a", ""), Failed); job.Report.Error.Code != report.Internal {
		t.Errorf("a panic: %+v", job.Report.Error)
	}

	store := databasetest.SQLite(t)
	r = start(t, store, Config{})
	job := r.submit("a", "")
	r.next(job)
	if _, err := r.db.Exec(t.Context(), `UPDATE seedd_jobs SET attempts = $1`, maxAttempts); err != nil {
		t.Fatal(err)
	}
	r.crash()
	if job := start(t, store, Config{}).endsAs(job, Failed); job.Report.Error.Code != report.Interrupted {
		t.Errorf("endless crashes: %+v", job.Report.Error)
	}
}

func TestAPayloadLeavesTheDiskWhenItsJobEnds(t *testing.T) {
	t.Parallel()
	store := databasetest.SQLite(t)
	onDisk := func() bool {
		files, _ := filepath.Glob(filepath.Join(store.Dir, "*"))
		return slices.ContainsFunc(files, func(file string) bool {
			content, _ := os.ReadFile(file)
			return bytes.Contains(content, []byte("hunter2"))
		})
	}
	r := start(t, store, Config{})
	long, short := r.submit("a", strings.Repeat("hunter2 ", 5000)), r.submit("a", "hunter2")
	running := r.next(long)
	if !onDisk() {
		t.Fatal("an accepted job's payload is not on disk")
	}
	if _, err := r.Cancel(t.Context(), short.ID); err != nil {
		t.Fatal(err)
	}
	running.end <- report.Report{}
	r.endsAs(long, Succeeded)
	r.drain()
	<-r.stopped // the database is still open, and closing it would clean up by itself
	if onDisk() {
		t.Error("the payload is still on disk")
	}
}

func TestEndedJobsAreForgotten(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		r := start(t, store, Config{Keep: time.Hour})
		var all []Job
		for i := range 3 {
			all = append(all, r.submit("a", ""))
			running := r.next(all[i])
			running.Events.Emit(event.Event{Kind: event.Queued})
			if i < 2 {
				running.end <- report.Report{}
				r.endsAs(all[i], Succeeded)
			}
		}
		_, err := r.db.Exec(t.Context(), `UPDATE seedd_jobs SET finished = finished - 3600001 WHERE id = $1`, all[0].ID)
		if err := errors.Join(err, r.forget(t.Context())); err != nil {
			t.Fatal(err)
		}
		for i, want := range []error{ErrNotFound, nil, nil} {
			if _, err := r.Get(t.Context(), all[i].ID); !errors.Is(err, want) {
				t.Errorf("job %d: got %v, want %v", i, err, want)
			}
		}
		if events, err := r.Events(t.Context(), all[0].ID, 0); len(events) > 0 || err != nil {
			t.Errorf("its events: %v, %v", events, err)
		}
	})
}

func TestListPagesThroughTheMatchingStacks(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		r := start(t, store, Config{})
		for _, stack := range []string{"pr-1", "shop", "pr-2", "xpr-3", "shops", "pr-4"} {
			r.submit(stack, "")
		}
		var pages [][]string
		for filter := (Filter{Stacks: []string{"pr-*", "shop"}, Limit: 2}); ; {
			page, next, err := r.List(t.Context(), filter)
			if err != nil || len(page) != 2 {
				t.Fatal(page, err)
			}
			pages = append(pages, []string{page[0].Stack, page[1].Stack})
			if filter.After = next; next == 0 {
				break
			}
		}
		if got, want := fmt.Sprint(pages), "[[pr-4 pr-2] [shop pr-1]]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		for _, filter := range []Filter{{Limit: 9}, {Stacks: []string{"*"}, State: Failed, Limit: 9}} {
			if page, _, err := r.List(t.Context(), filter); len(page) > 0 || err != nil {
				t.Errorf("%+v: got %v, %v", filter, page, err)
			}
		}
	})
}

func TestReplicasShareOneOrder(t *testing.T) {
	t.Parallel()
	store := databasetest.Postgres(t)
	ran := make(chan string, 100)
	config := Config{Run: func(_ context.Context, work Work) report.Report {
		ran <- work.ID
		ran <- work.ID
		return report.Report{}
	}}
	replicas := []*replica{start(t, store, config), start(t, store, config)}
	var accepted []Job
	for i := range 10 {
		accepted = append(accepted, replicas[i%2].submit("a", ""))
	}
	for i, job := range accepted {
		if began, ended := <-ran, <-ran; began != job.ID || ended != job.ID {
			t.Fatalf("job %d ran out of turn", i)
		}
		replicas[0].endsAs(job, Succeeded)
	}
}

func TestALiveReplicaKeepsALongJobAndHearsOfItsCancel(t *testing.T) {
	t.Parallel()
	store, config := databasetest.Postgres(t), Config{lease: 2 * time.Second}
	worker := start(t, store, config)
	job := worker.submit("a", "")
	running := worker.next(job)
	bystander := start(t, store, config)

	// The job of a dead replica shows when a lease that began later has run out.
	_, err := bystander.db.Exec(t.Context(), `
		INSERT INTO seedd_jobs (id, kind, stack, state, origin, request_id, created, attempts, ticket, lease)
		VALUES ($1, 'up', 'b', 'running', 'test', '', 1, $2, -1, `+bystander.db.Now+` + 2500)`, orphanID, maxAttempts)
	if err == nil {
		_, err = bystander.db.Exec(t.Context(), `INSERT INTO seedd_payloads VALUES ($1, '')`, orphanID)
	}
	if err != nil {
		t.Fatal(err)
	}
	bystander.endsAs(Job{ID: orphanID}, Failed)

	if _, err := bystander.Cancel(t.Context(), job.ID); err != nil {
		t.Fatal(err)
	}
	<-running.Stop
	running.end <- interrupted
	if job := bystander.endsAs(job, Cancelled); job.Attempts != 1 {
		t.Errorf("it was taken away: %+v", job)
	}
}

const orphanID = "00000000-0000-7000-8000-000000000000"

func TestAWorkerThatLostItsTicketStopsAndWritesNothing(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		r := start(t, store, Config{lease: 3 * time.Second})
		job := r.submit("a", "")
		stale := r.next(job)
		if err := r.rescue(t.Context(), "TRUE"); err != nil {
			t.Fatal(err)
		}
		stale.Events.Emit(event.Event{Kind: event.Done, VM: "stale"})
		successor := r.next(job)
		<-stale.ctx.Done()
		successor.end <- report.Report{}
		r.endsAs(job, Succeeded)
		texts, err := database.Select(t.Context(), r.db, database.Column[string], `SELECT event FROM seedd_events`)
		if err != nil || strings.Contains(strings.Join(texts, ""), "stale") {
			t.Errorf("events: %q, %v", texts, err)
		}
	})
}

func TestAProbeFailsWhereAJobWouldAndLeavesNothing(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		r := start(t, store, Config{Limit: 1})
		for _, step := range []struct {
			statement string
			ready     bool
		}{
			{`ALTER TABLE seedd_payloads RENAME TO damaged`, false},
			{`ALTER TABLE damaged RENAME TO seedd_payloads`, true},
		} {
			if _, err := r.db.Exec(t.Context(), step.statement); err != nil {
				t.Fatal(err)
			}
			if err := r.Probe(t.Context()); (err == nil) != step.ready {
				t.Errorf("after %s: %v", step.statement, err)
			}
		}
		r.next(r.submit("a", ""))
		if err := r.Probe(t.Context()); err != nil {
			t.Errorf("a full queue: %v", err)
		}
		left, err := database.Select(t.Context(), r.db, database.Column[string],
			`SELECT id FROM seedd_jobs UNION ALL SELECT job FROM seedd_payloads`)
		if len(left) != 2 {
			t.Errorf("rows: %q, %v", left, err)
		}
	})
}

func TestAProbeFindsADamagedPage(t *testing.T) {
	t.Parallel()
	store := databasetest.SQLite(t)
	db := store.Open(t)
	offsets, err := database.Select(t.Context(), db, database.Column[int],
		`SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'seedd_payloads'`)
	path := filepath.Join(store.Dir, database.File)
	content, readErr := os.ReadFile(path)
	if err := errors.Join(err, db.Close(), readErr); err != nil {
		t.Fatal(err)
	}
	copy(content[offsets[0]:], "damage")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := New(Config{DB: store.Open(t)}).Probe(t.Context()); err == nil {
		t.Error("the probe passed")
	}
}

package watch

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"seedd/internal/dev/databasetest"
	"seedd/internal/report"
	"seedd/internal/service/jobs"
	"seedd/internal/service/runner"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a watcher whose jobs only note their first VM's user-data. The service's tests have a cluster behind it.
type rig struct {
	t      *testing.T
	dir    string
	store  databasetest.Store
	rescan time.Duration
	stop   func()

	mu  sync.Mutex
	ran []string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	// With so rare a rescan, a test passes only if notifications work.
	r := &rig{t: t, dir: filepath.Join(t.TempDir(), "drop"), store: databasetest.SQLite(t), rescan: time.Hour}
	r.must(os.Mkdir(r.dir, 0o755))
	return r
}

func (r *rig) start() *rig {
	db, log := r.store.Open(r.t), slog.New(slog.NewTextHandler(r.t.Output(),
		&slog.HandlerOptions{Level: slog.LevelWarn}))
	queue := jobs.New(jobs.Config{DB: db, Log: log, Run: r.run})
	watcher, err := New(r.t.Context(), Config{
		Dir: r.dir, DB: db, Queue: queue, Log: log, Settle: 100 * time.Millisecond, rescan: r.rescan,
	})
	r.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = queue.Run(ctx, nil) })
	running.Go(func() { watcher.Run(ctx) })
	r.stop = func() { cancel(); running.Wait(); db.Close() }
	r.t.Cleanup(r.stop)
	return r
}

func (r *rig) run(ctx context.Context, work jobs.Work) report.Report {
	req, err := runner.Open(ctx, work)
	stack, named := req.Scope.Manifest()
	if err != nil || !named {
		r.t.Error(err, req)
		return report.Report{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	note := strings.TrimSpace(strings.TrimPrefix(string(stack.VMs[0].Files.UserData), "#cloud-config\nhostname:"))
	r.ran = append(r.ran, string(work.Kind)+" "+work.Stack+" "+note)
	return report.Report{Stack: work.Stack}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

// put makes a file appear whole.
func (r *rig) put(name, content string) {
	r.t.Helper()
	temporary := filepath.Join(filepath.Dir(r.dir), "temporary")
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	r.must(os.WriteFile(temporary, []byte(content), 0o644))
	r.must(os.Rename(temporary, r.path(name)))
}

func (r *rig) link(target, name string) {
	r.t.Helper()
	r.must(os.Symlink(target, r.path(".link")))
	r.must(os.Rename(r.path(".link"), r.path(name)))
}

func userData(note string) string { return "#cloud-config\nhostname: " + note + "\n" }

func inline(note string) string {
	text, _ := json.Marshal(userData(note))
	return `{"vms": [{"name": "web", "template": "t", "user_data": ` + string(text) + "}]}\n"
}

func naming(file string) string {
	return "vms: [{name: web, template: t, user_data_file: '" + file + "'}]\n"
}

// await reads a status file as a user would, until it is as wanted.
func (r *rig) await(name string, wanted func(Status) bool) (status Status) {
	r.t.Helper()
	poll, giveUp := time.Tick(10*time.Millisecond), time.After(time.Minute)
	for {
		status = Status{}
		text, err := os.ReadFile(r.path(name + statusSuffix))
		if err == nil {
			r.must(json.Unmarshal(text, &status))
			if wanted(status) {
				return status
			}
		}
		select {
		case <-poll:
		case <-giveUp:
			r.t.Fatalf("the status of %s stayed %s", name, text)
		}
	}
}

// applied waits for a job to succeed that is none of the earlier ones.
func (r *rig) applied(name string, earlier ...Status) Status {
	r.t.Helper()
	return r.await(name, func(s Status) bool {
		return s.State == jobs.Succeeded && !slices.ContainsFunc(earlier, func(e Status) bool { return e.ID == s.ID })
	})
}

func (r *rig) refused(name, why string) {
	r.t.Helper()
	r.await(name, func(s Status) bool {
		return s.ID == "" && s.State == jobs.Failed && strings.Contains(s.Report.Error.Message, why)
	})
}

// catchUp returns once all that was dropped so far has been dealt with: a later file settles later.
func (r *rig) catchUp() {
	r.t.Helper()
	name := "probe-" + strings.ToLower(rand.Text())
	r.put(name+".yaml", inline("probe"))
	r.applied(name)
}

// onlyRan checks every job so far, in any order.
func (r *rig) onlyRan(want ...string) {
	r.t.Helper()
	r.catchUp()
	r.mu.Lock()
	defer r.mu.Unlock()
	got := slices.DeleteFunc(slices.Clone(r.ran), func(job string) bool { return strings.HasSuffix(job, " probe") })
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		r.t.Errorf("ran %q, want %q", got, want)
	}
}

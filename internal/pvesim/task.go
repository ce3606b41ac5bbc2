package pvesim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// archiveLength is about what a node's two index files hold.
const archiveLength = 1000

const statusUnknown = "unexpected status"

type task struct {
	upid, kind, id string
	proc           *proc
	pid, pstart    int
	began, ended   time.Time
	log            []string
	warnings       int
	exit           string // empty while it runs
	done           chan struct{}
}

func (w *world) newTask(n *node, who, kind, id string) *task {
	t := &task{
		kind: kind, id: id, proc: w.newProc(n, who), pid: w.nextPID(), began: time.Now(), done: make(chan struct{}),
	}
	t.pstart = 100000 + int(time.Since(w.born)/(10*ms))
	t.upid = fmt.Sprintf("UPID:%s:%08X:%08X:%08X:%s:%s:%s:", n.Name, t.pid, t.pstart, t.began.Unix(), kind, id, who)
	t.proc.task = t
	w.tasks[t.upid] = t
	n.active = append(n.active, t)
	return t
}

// run starts the task. Its parent, if it has one, learns of its end.
func (t *task) run(parent *worker, body func(*proc) error) {
	p := t.proc
	p.work(func() {
		exit := statusUnknown
		defer func() {
			t.end(exit)
			if parent != nil {
				parent.tasksEnded++
			}
		}()
		err := body(p)
		if p.killIn == 0 && !p.killed {
			exit = t.conclude(err)
		}
	})
}

func (t *task) conclude(err error) string {
	exit, prefix := "OK", "TASK "
	if err != nil {
		exit, prefix = strings.ReplaceAll(err.Error(), "\n", " "), "TASK ERROR: "
	} else if t.warnings > 0 {
		exit = "WARNINGS: " + strconv.Itoa(t.warnings)
	}
	t.log = append(t.log, prefix+exit)
	return exit
}

func (t *task) end(exit string) {
	if len(t.log) == 0 && t.proc.version < V9 {
		exit = "unable to read tail (got 0 bytes)"
	}
	t.exit, t.ended = exit, time.Now()
	close(t.done)
	n := t.proc.node
	n.active = slices.DeleteFunc(n.active, func(other *task) bool { return other == t })
	n.archive = append(n.archive, t)
	n.archive = n.archive[max(0, len(n.archive)-archiveLength):]
}

func (t *task) succeeded() bool { return t.exit == "OK" || strings.HasPrefix(t.exit, "WARNINGS: ") }

// fork starts a task on the call's node, and returns its UPID.
func (r *call) fork(kind, id string, body func(*proc) error) (any, error) {
	t, err := r.forkTask(kind, id, body)
	if err != nil {
		return nil, err
	}
	return t.upid, nil
}

func (r *call) forkForVM(kind string, body func(*proc) error) (any, error) {
	return r.fork(kind, r.params.get("vmid"), body)
}

func (r *call) forkTask(kind, id string, body func(*proc) error) (*task, error) {
	ended := r.worker.tasksEnded
	if err := r.sleep(r.vary(r.latency.Handshake)); err != nil {
		return nil, err
	}
	t := r.newTask(r.node, r.who, kind, id)
	// The exit signal of an earlier child interrupts the handshake, and the worker then kills the new one.
	if r.worker.tasksEnded != ended || r.suffers(NoWorker) {
		t.end(statusUnknown)
		return nil, die("got no worker upid - start worker failed")
	}
	t.proc.fault = r.fault
	t.run(r.worker, r.withTaskFault(t.proc, body))
	if r.suffers(TaskListLock) {
		return nil, firstError(r.sleep(lockWait),
			die("can't lock file '/var/log/pve/tasks/.active.lock' - got timeout"))
	}
	return t, nil
}

func (r *call) withTaskFault(p *proc, body func(*proc) error) func(*proc) error {
	const steps = 6
	switch {
	case r.suffers(FailTask):
		return func(*proc) error { return die("%s", r.fault.Message) }
	case r.suffers(WarnTask):
		p.warnf("%s", r.fault.Message)
	case r.suffers(KillTask) && r.fault.After > 0:
		r.later(r.fault.After, p.kill)
	case r.suffers(KillTask):
		p.killIn = 1 + r.ids.IntN(steps)
	}
	return body
}

// forkAndWait keeps the worker for up to the given seconds, and answers with the UPID only if the task outlasts them.
func (r *call) forkAndWait(kind, id string, seconds int, body func(*proc) error) (any, error) {
	t, err := r.forkTask(kind, id, body)
	if err != nil {
		return nil, err
	}
	switch err := r.pause(time.Duration(seconds)*time.Second, t.done); {
	case err != nil:
		return nil, err
	case t.exit == "":
		return t.upid, nil
	case !t.succeeded():
		return nil, die("%s", t.exit)
	}
	return nil, nil
}

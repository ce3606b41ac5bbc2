package pvesim

import (
	"fmt"
	"runtime"
	"time"
)

// proc is a process on a node: a request's handler or a task. It runs with the world's mutex held.
type proc struct {
	*world
	node  *node
	who   string // user@realm, or user@realm!token
	task  *task  // nil in a handler
	fault *Fault // what was injected into the request behind this process, if anything

	handles bool // it belongs to the API daemons, and ends with them

	signal      chan struct{}
	killed      bool
	interrupted bool
	// killIn, if positive, counts down the pauses until an injected kill.
	killIn int
}

var errInterrupted = die("received interrupt")

func (w *world) newProc(n *node, who string) *proc {
	return &proc{world: w, node: n, who: who, signal: make(chan struct{}, 1)}
}

// start runs body in the background. A killed process ends inside its current pause: deferred calls still run, as
// a kernel still drops its locks, and other cleanup does not.
func (p *proc) start(body func()) {
	if p.isClosed() {
		return
	}
	p.procs[p] = struct{}{}
	p.running.Go(func() {
		p.enter()
		defer p.leave()
		defer delete(p.procs, p)
		body()
	})
}

// work is start for a process that [Cluster.Wait] waits for.
func (p *proc) work(body func()) {
	if p.isClosed() {
		return
	}
	p.busy++
	p.start(func() {
		defer p.finishWork()
		body()
	})
}

func (p *proc) kill() {
	p.killed = true
	p.wake()
}

func (p *proc) interrupt() {
	p.interrupted = true
	p.wake()
}

func (p *proc) wake() {
	select {
	case p.signal <- struct{}{}:
	default:
	}
}

func (p *proc) sleep(d time.Duration) error { return p.pause(d, nil) }

// pause lets the rest of the cluster run for d, or until event. It fails if the process is asked to stop.
func (p *proc) pause(d time.Duration, event <-chan struct{}) error {
	if p.killIn > 0 {
		p.killIn--
		p.killed = p.killed || p.killIn == 0
	}
	if d > 0 && !p.killed && !p.interrupted {
		timer := time.NewTimer(d)
		p.leave()
		select {
		case <-timer.C:
		case <-event:
		case <-p.signal:
		}
		timer.Stop()
		p.enter()
	}
	if p.killed {
		runtime.Goexit()
	}
	if !p.interrupted {
		return nil
	}
	p.interrupted = false
	select {
	case <-p.signal:
	default:
	}
	return errInterrupted
}

// logf adds a line to the task's log. A handler has none.
func (p *proc) logf(format string, args ...any) {
	if p.task != nil {
		p.task.log = append(p.task.log, fmt.Sprintf(format, args...))
	}
}

// logMore continues the log's last line.
func (p *proc) logMore(text string) { p.task.log[len(p.task.log)-1] += text }

// warnf logs a warning that counts towards the task's exit status.
func (p *proc) warnf(format string, args ...any) {
	p.logf("WARN: "+format, args...)
	p.task.warnings++
}

func (p *proc) suffers(kind FaultKind) bool { return p.fault != nil && p.fault.Kind == kind }

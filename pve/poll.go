package pve

import (
	"context"
	"time"
)

const (
	shortestPoll = 10 * time.Millisecond
	longestPoll  = 4850 * time.Millisecond
	// A wait for a lock shows in the log once a second.
	longestLockPoll = time.Second
	logEvery        = longestLockPoll / 2
	// A long clone is looked at this soon, so that the next can follow it to the lock.
	firstLook = 100 * time.Millisecond
	// Neither the log nor the node's list shows every end, so the task's own status is read in between.
	statusEvery = 5
)

// poller asks whether one task has ended.
type poller struct {
	Watcher
	client *Client
	upid   UPID
	group  *taskGroup

	began    time.Time
	expected time.Duration
	polls    int
	ranUntil time.Duration // how long it was seen to run

	log     TaskLog
	grew    time.Time     // when the log last did
	logRead time.Duration // the task's age when its log was last read
	waited  time.Duration
}

func (c *Client) newPoller(upid UPID, watcher Watcher) *poller {
	p := &poller{Watcher: watcher, client: c, upid: upid, group: c.taskGroup(upid), began: time.Now()}
	p.expected = p.group.join()
	return p
}

func (p *poller) close() { p.group.leave() }

// delay returns the time until the next poll, which grows with the task's age.
func (p *poller) delay() time.Duration {
	age := time.Since(p.began)
	delay := age / 4
	switch {
	case p.polls == 0 && p.looksEarly():
		return firstLook
	case age < p.expected:
		delay = p.expected - age
	case p.expected == 0 && p.polls == 0:
		delay = 5 * shortestPoll
	case p.expected == 0 && age < logEvery && p.Progress == nil:
		delay = age / 16
	}
	if p.Lock != nil {
		delay = min(delay, longestLockPoll)
	}
	return min(max(delay, shortestPoll), longestPoll)
}

func (p *poller) looksEarly() bool {
	return p.Lock != nil && p.upid.Type() == TaskClone && (p.expected == 0 || p.expected >= logEvery)
}

// poll returns the exit status, or "" while the task runs.
func (p *poller) poll(ctx context.Context) (string, error) {
	p.polls++
	asked := time.Since(p.began)
	status, err := p.ask(ctx, asked)
	if status != "" {
		p.group.learn(p.ranUntil, p.ranUntil < p.expected, p.waited > 0)
	} else if err == nil {
		p.ranUntil = asked
	}
	return status, err
}

func (p *poller) ask(ctx context.Context, age time.Duration) (string, error) {
	switch {
	case p.polls%statusEvery == 0:
	case p.Progress != nil || (p.Lock != nil && age >= p.logRead+logEvery) || (p.polls == 1 && p.looksEarly()):
		p.logRead = age
		if err := p.readLog(ctx); err != nil || !p.log.ended() {
			return "", err
		} else if p.log.succeeded() {
			return "OK", nil
		}
	default:
		if status, listed := p.group.ask(ctx, p.client, p.upid); listed {
			return status, nil
		}
	}
	task, err := get[taskStatus](ctx, p.client, apiPath("nodes", p.upid.Node(), "tasks", p.upid, "status"), nil)
	if task.Status == "stopped" && task.ExitStatus == "" {
		return "unexpected status", nil
	}
	return task.ExitStatus, err
}

type taskStatus struct {
	Status     string `json:"status"`
	ExitStatus string `json:"exitstatus"`
}

func (s taskStatus) complete() bool { return s.Status == "running" || s.Status == "stopped" }

func (p *poller) readLog(ctx context.Context) error {
	lines, err := p.client.logFrom(ctx, p.upid, len(p.log))
	if err != nil {
		return err
	}
	if len(lines) > 0 {
		p.log, p.grew = append(p.log, lines...), time.Now()
	}
	if p.Lock != nil {
		state := p.log.lockState(time.Since(p.grew))
		p.waited = max(p.waited, state.Waited)
		p.Lock(LockState{Served: state.Served, Waited: p.waited})
	}
	if percent, ok := lines.percent(); ok && p.Progress != nil {
		// A copy is under no lock.
		p.Lock = nil
		p.Progress(percent)
	}
	return nil
}

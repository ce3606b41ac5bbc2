package pve

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Wait polls the node that runs the task until it ends, for as long as ctx lasts. It outlasts a node that
// is away, and never stops the task. A task that ends with warnings has succeeded, and they are returned.
func (c *Client) Wait(ctx context.Context, upid UPID) (warnings []string, err error) {
	return c.Follow(ctx, upid, nil)
}

// Follow is Wait for a task that copies disks: it calls progress whenever the log shows a new figure.
func (c *Client) Follow(ctx context.Context, upid UPID, progress func(percent int)) (warnings []string, err error) {
	if upid == "" {
		return nil, nil
	}
	poller := &poller{client: c, upid: upid, progress: progress}
	schedule := c.pace.begin(upid, progress != nil)
	var unread error // why the latest poll failed
	for {
		select {
		case <-time.After(schedule.next()):
		case <-ctx.Done():
			if unread != nil {
				return nil, fmt.Errorf("%s may still be running: %w", upid.describe(), endedAfter(ctx, unread))
			}
			return nil, fmt.Errorf("%s is still running: %w", upid.describe(), ctx.Err())
		}
		status, err := poller.poll(ctx)
		switch {
		case status != "":
			schedule.end()
			return c.verdict(ctx, upid, status)
		case ctx.Err() != nil:
		case err != nil && !KindOf(err).Passes():
			message := "its status cannot be read: " + err.Error()
			return nil, &Error{Call: upid.describe(), Message: message, Kind: Flaky, inDoubt: true}
		default:
			unread = err
		}
	}
}

// statusEvery is how often a followed task's status is read. Its log serves as the poll in between,
// since the log shows every end but a kill.
const statusEvery = 5

type poller struct {
	client   *Client
	upid     UPID
	progress func(int)
	polls    int
	lines    int
}

type taskStatus struct {
	Status     string `json:"status"`
	ExitStatus string `json:"exitstatus"`
}

func (s taskStatus) complete() bool { return s.Status == "running" || s.Status == "stopped" }

// poll returns the exit status, or "" while the task runs.
func (p *poller) poll(ctx context.Context) (string, error) {
	p.polls++
	if p.progress != nil && (p.polls%statusEvery != 0 || p.lines == 0) {
		log, err := p.client.logFrom(ctx, p.upid, p.lines)
		if err != nil {
			return "", err
		}
		if percent, ok := log.percent(); ok {
			p.progress(percent)
		}
		if log.ended() {
			p.progress = nil
		} else if p.lines += len(log); p.lines > 0 {
			return "", nil
		}
	}
	task, err := get[taskStatus](ctx, p.client, apiPath("nodes", p.upid.Node(), "tasks", p.upid, "status"), nil)
	if task.Status == "stopped" && task.ExitStatus == "" {
		return "unexpected status", nil
	}
	return task.ExitStatus, err
}

func (c *Client) verdict(ctx context.Context, upid UPID, status string) ([]string, error) {
	if status == "OK" {
		return nil, nil
	}
	// The status decides. Without the log there is only less to tell.
	log, _ := c.Log(ctx, upid)
	if strings.HasPrefix(status, "WARNINGS: ") {
		return log.warnings(), nil
	}
	return nil, taskError(upid, status, log.tail())
}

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
	return c.Watch(ctx, upid, Watcher{Progress: progress})
}

// Watcher hears what a running task's log shows. Either function may be nil.
type Watcher struct {
	Progress func(percent int)
	Lock     func(LockState)
}

// Watch is Wait with a watcher.
func (c *Client) Watch(ctx context.Context, upid UPID, watcher Watcher) (warnings []string, err error) {
	if upid == "" {
		return nil, nil
	}
	poller := c.newPoller(upid, watcher)
	defer poller.close()
	var unread error // why the latest poll failed
	for {
		select {
		case <-time.After(poller.delay()):
		case <-ctx.Done():
			if unread != nil {
				return nil, fmt.Errorf("%s may still be running: %w", upid.describe(), endedAfter(ctx, unread))
			}
			return nil, fmt.Errorf("%s is still running: %w", upid.describe(), ctx.Err())
		}
		status, err := poller.poll(ctx)
		switch {
		case status != "":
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

func (c *Client) verdict(ctx context.Context, upid UPID, status string) ([]string, error) {
	if status == "OK" {
		return nil, nil
	}
	// The status decides. Without the log there is only less to tell.
	log, _ := c.Log(ctx, upid)
	if strings.HasPrefix(status, "WARNINGS: ") {
		if warnings := log.warnings(); len(warnings) > 0 {
			return warnings, nil
		}
		return []string{upid.describe() + " ended with " + status + ", which its log does not show"}, nil
	}
	return nil, taskError(upid, status, log.tail())
}

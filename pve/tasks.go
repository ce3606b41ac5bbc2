package pve

import (
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Task is an entry in a node's task list.
type Task struct {
	UPID    UPID
	Began   time.Time
	OK      bool
	Running bool
	Died    bool // it ended without a verdict, so it cleaned nothing up
	// MissedPool says that a clone failed to join its pool. If it had moved to another node by then, its config
	// stays, without disks.
	MissedPool bool
	// Wrecked is the earlier name of MissedPool.
	Wrecked bool
}

type taskRow struct {
	UPID   UPID   `json:"upid"`
	Status string `json:"status"`
	Began  number `json:"starttime"`
}

func (r taskRow) complete() bool { return r.UPID.complete() }

func (r taskRow) running() bool { return r.Status == "" || strings.EqualFold(r.Status, "running") }

// RunningTasks lists the node's running tasks: the caller's own, and with Sys.Audit everybody's.
func (c *Client) RunningTasks(ctx context.Context, node string) ([]UPID, error) {
	params := url.Values{"source": {"active"}, "limit": {"1000"}}
	rows, err := getShared[list[taskRow]](ctx, c, apiPath("nodes", node, "tasks"), params)
	var running []UPID
	for _, row := range rows {
		if row.running() {
			running = append(running, row.UPID)
		}
	}
	return running, err
}

// RecentTasks lists the node's latest tasks, running or not, newest first. Zero values filter nothing.
func (c *Client) RecentTasks(ctx context.Context, node string, of TaskType, vmid int) ([]Task, error) {
	params := url.Values{"source": {"all"}, "limit": {"500"}}
	if of != "" {
		params.Set("typefilter", string(of))
	}
	if vmid != 0 {
		params.Set("vmid", strconv.Itoa(vmid))
	}
	rows, err := get[list[taskRow]](ctx, c, apiPath("nodes", node, "tasks"), params)
	tasks := make([]Task, len(rows))
	for i, row := range rows {
		missedPool := strings.Contains(row.Status, "add VM to pool failed")
		tasks[i] = Task{
			UPID: row.UPID, Began: time.Unix(int64(row.Began), 0),
			OK:      row.Status == "OK" || strings.HasPrefix(row.Status, "WARNINGS: "),
			Running: row.running(),
			Died:    died(row.Status), MissedPool: missedPool, Wrecked: missedPool,
		}
	}
	return tasks, err
}

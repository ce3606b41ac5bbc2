package pve

import (
	"context"
	"net/url"
	"strconv"
	"sync"
	"time"
)

const (
	// longestGuess bounds what a wrong estimate can cost.
	longestGuess = 2 * time.Second
	// The more tasks are awaited, the less a prompt answer matters, so each adds this to the time between two lists.
	listGap        = 20 * time.Millisecond
	longestListGap = time.Second / 2
)

// taskGroup is the tasks of one type on one node.
type taskGroup struct {
	mu       sync.Mutex
	awaited  int
	estimate time.Duration // when to poll first
	hits     int           // first polls in a row that found their task ended
	next     *taskListing  // not yet asked for
	listed   time.Time
}

type taskListing struct {
	done chan struct{}
	rows []taskRow
}

func (c *Client) taskGroup(upid UPID) *taskGroup {
	group, _ := c.taskGroups.LoadOrStore([2]string{upid.Node(), string(upid.Type())}, &taskGroup{})
	return group.(*taskGroup)
}

func (g *taskGroup) join() (estimate time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.awaited++
	return g.estimate
}

func (g *taskGroup) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.awaited--
}

// learn begins with how long a task was seen to run, which a late reply cannot stretch, and then moves by small steps.
// A poll that finds a task ended tells only an upper bound, so the estimate sinks, ever faster, until one misses.
func (g *taskGroup) learn(ranUntil time.Duration, endedInTime, waited bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.estimate == 0:
		g.estimate = max(ranUntil+ranUntil/8, 3*shortestPoll)
	case endedInTime:
		g.hits++
		g.estimate -= g.estimate * time.Duration(min(g.hits, 64)) / 256
	case !waited:
		g.estimate, g.hits = g.estimate+g.estimate/8, 0
	}
	g.estimate = min(max(g.estimate, shortestPoll), longestGuess)
}

// ask returns the task's exit status, or "" while it runs, from the node's next list of tasks. That costs one request
// for all of them, and none of the node's workers. A task that is alone, or not listed, must ask for itself.
func (g *taskGroup) ask(ctx context.Context, c *Client, upid UPID) (status string, listed bool) {
	g.mu.Lock()
	if g.awaited < 2 {
		g.mu.Unlock()
		return "", false
	}
	listing, first := g.next, g.next == nil
	if first {
		listing = &taskListing{done: make(chan struct{})}
		g.next = listing
	}
	due, limit := g.listed.Add(min(time.Duration(g.awaited)*listGap, longestListGap)), 50+4*g.awaited
	g.mu.Unlock()

	if first {
		g.fill(ctx, c, upid, due, limit)
	}
	select {
	case <-listing.done:
	case <-ctx.Done():
		return "", false
	}
	for _, row := range listing.rows {
		// Any other end is asked for again, since the list may cut its text short.
		if row.UPID == upid && row.running() {
			return "", true
		} else if row.UPID == upid && row.Status == "OK" {
			return row.Status, true
		}
	}
	return "", false
}

// fill reads the next listing once it is due. If that fails, each task asks for itself.
func (g *taskGroup) fill(ctx context.Context, c *Client, like UPID, due time.Time, limit int) {
	select {
	case <-time.After(time.Until(due)):
	case <-ctx.Done():
	}
	g.mu.Lock()
	listing := g.next
	g.next, g.listed = nil, time.Now()
	g.mu.Unlock()

	defer close(listing.done)
	params := url.Values{"source": {"all"}, "typefilter": {string(like.Type())}, "limit": {strconv.Itoa(limit)}}
	listing.rows, _ = get[list[taskRow]](ctx, c, apiPath("nodes", like.Node(), "tasks"), params)
}

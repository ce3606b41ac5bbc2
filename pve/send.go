package pve

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

const (
	// replyTimeout outlasts the two 30 s hops that a request may take inside the cluster.
	replyTimeout = 75 * time.Second
	lockWait     = 10 * time.Second
)

// send makes one attempt at one endpoint.
func (c *Client) send(ctx context.Context, to *endpoint, req request, credentials http.Header, parse parser) error {
	began := time.Now()
	resp, body, err := c.exchange(ctx, to, req, credentials) //nolint:bodyclose // exchange has read and closed it
	if err != nil {
		c.log.DebugContext(ctx, req.String(), "host", to.url.Host, "error", "no reply", "took", time.Since(began))
		return err
	}
	c.log.DebugContext(ctx, req.String(), "host", to.url.Host, "status", resp.StatusCode, "took", time.Since(began))
	if resp.StatusCode != hopNotConnected {
		c.awayNodes.Delete(req.node())
	}
	if resp.StatusCode == http.StatusOK {
		if !parse(body) {
			return c.strangeReply(req)
		}
		c.endpoints.answered.Store(true)
		return nil
	}
	c.endpoints.answered.Store(true)
	if resp.StatusCode == hopTimedOut && !req.repeatable() && time.Since(began) > lockWait {
		awaitLateWrite(ctx)
	}
	failure := replyError(req, resp, body)
	failure.took = time.Since(began)
	return failure
}

// exchange sends the request and reads the whole reply.
func (c *Client) exchange(ctx context.Context, to *endpoint, req request, credentials http.Header) (
	*http.Response, []byte, error,
) {
	attempt, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	departure := &departure{guarded: !req.repeatable(), cancel: cancel}
	if err := departure.check(ctx); err != nil {
		return nil, nil, err
	}
	timeout := c.replyTimeout(req)
	watchdog := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("no progress for %s", timeout)) })
	defer watchdog.Stop()
	wire, err := req.encode(departure.watch(attempt), to, func() { watchdog.Reset(timeout) })
	if err != nil {
		return nil, nil, err
	}
	for _, headers := range []http.Header{c.headers, credentials} {
		for name, values := range headers {
			wire.Header[name] = append(wire.Header[name], values...)
		}
	}

	var body []byte
	resp, err := c.http.Do(wire)
	if err == nil {
		defer resp.Body.Close()
		body, err = c.readBody(attempt, resp)
	}
	switch refusal := departure.refusal.Load(); {
	case err == nil:
		return resp, body, nil
	case refusal != nil:
		return nil, nil, *refusal
	case ctx.Err() != nil:
		return nil, nil, fmt.Errorf("%s: %w", req, ctx.Err())
	}
	return nil, nil, transportError(req, to, cmp.Or(context.Cause(attempt), err), departure.unsent())
}

// replyTimeout gives each endpoint a share of the first contact, so that a silent one does not hide the next.
func (c *Client) replyTimeout(req request) time.Duration {
	if c.endpoints.count == 1 || c.endpoints.answered.Load() || !req.repeatable() {
		return replyTimeout
	}
	return max(connectTimeout, (firstContact / time.Duration(c.endpoints.count)).Truncate(time.Second))
}

// departure follows an attempt up to its first byte.
type departure struct {
	guarded               bool
	cancel                context.CancelCauseFunc
	connecting, connected atomic.Bool
	refusal               atomic.Pointer[error] // a guard's
}

func (d *departure) check(ctx context.Context) error {
	if !d.guarded {
		return nil
	}
	return checkGuards(ctx)
}

func (d *departure) watch(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { d.connecting.Store(true) },
		GotConn: func(got httptrace.GotConnInfo) {
			d.connected.Store(true)
			if err := d.check(ctx); err != nil {
				d.refusal.Store(&err)
				d.cancel(err)
				// From here on, net/http writes the request before it looks at the context.
				got.Conn.Close()
			}
		},
	})
}

func (d *departure) unsent() bool { return d.connecting.Load() && !d.connected.Load() }

// awaitLateWrite gives a write that timed out in the queue of a node's workers the time to run after all, so that
// the caller's next look sees its effect. What blocks the workers is a wait for a lock.
func awaitLateWrite(ctx context.Context) {
	select {
	case <-time.After(lockWait):
	case <-ctx.Done():
	}
}

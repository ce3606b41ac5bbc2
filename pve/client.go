// Package pve is a small typed client for the part of the Proxmox VE API that seeding VMs needs.
//
// Reads are retried and move freely between endpoints. A write is sent once, and goes to another endpoint
// only if it never left: when it fails, [MayHaveRun] says whether to look before repeating it.
// A call that starts a task returns the task's [UPID], and [Client.Wait] awaits it.
//
// Proxmox tells its failures apart only by their text. This package reads that, and [KindOf] gives the result.
package pve

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	// replyTimeout outlasts the two 30 s hops that a request may take inside the cluster.
	replyTimeout = 75 * time.Second
	lockWait     = 10 * time.Second
	maxReplySize = 64 << 20

	readAttempts  = 9
	briefAttempts = 3
)

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	http      *http.Client
	endpoints *endpoints
	login     *login
	headers   http.Header
	log       *slog.Logger
	pace      pace
	shared    sharedReads
}

// New checks the configuration and returns a client. It sends nothing.
func New(cfg Config) (*Client, error) {
	endpoints, err := parseEndpoints(cfg.Endpoints)
	if err != nil {
		return nil, err
	}
	login, err := newLogin(cfg)
	if err != nil {
		return nil, err
	}
	transport, err := newTransport(cfg)
	if err != nil {
		return nil, err
	}
	log := cfg.Logger
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	// Following a redirect would hand the token to whoever it names.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{
		http:      &http.Client{Transport: transport, CheckRedirect: stay},
		endpoints: endpoints,
		login:     login,
		headers:   cfg.Headers,
		log:       log,
	}, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// get reads path into a T, retrying what may pass.
func get[T any](ctx context.Context, c *Client, path string, params url.Values) (T, error) {
	var data T
	err := c.read(ctx, request{method: http.MethodGet, path: path, params: params}, &data)
	return data, err
}

func (c *Client) read(ctx context.Context, req request, data any) error {
	attempts := 0
	return backoff.Retry(func() error {
		attempts++
		err := c.call(ctx, req, data)
		if err != nil && attempts >= c.readAttempts(err) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(50*time.Millisecond), backoff.WithMultiplier(2), backoff.WithMaxElapsedTime(0)), ctx))
}

func (c *Client) readAttempts(err error) int {
	switch kind := KindOf(err); {
	// A mistyped address should not take long to report, and a textless 500 is most often "not found".
	case kind == Unreachable && !c.endpoints.everAnswered(), kind == Unexplained:
		return briefAttempts
	case kind.Passes():
		return readAttempts
	}
	return 1
}

// startTask sends a write that answers with a task.
func (c *Client) startTask(ctx context.Context, method, path string, params url.Values) (UPID, error) {
	var upid UPID
	err := c.call(ctx, request{method: method, path: path, params: params}, &upid)
	return upid, err
}

// call sends a request, to the next endpoint for as long as it provably did not arrive.
func (c *Client) call(ctx context.Context, req request, data any) error {
	var err error
	for _, to := range c.endpoints.order(req) {
		err = c.callWithLogin(ctx, to, req, data)
		kind := KindOf(err)
		if kind == Unreachable || kind == Untrusted || kind == Dropped {
			c.endpoints.failed(to)
		}
		if kind != Unreachable && kind != Untrusted {
			break
		}
	}
	return err
}

// callWithLogin adds the credentials, and logs in again once if a ticket is refused.
func (c *Client) callWithLogin(ctx context.Context, to *endpoint, req request, data any) error {
	if req.anonymous {
		return c.send(ctx, to, req, nil, data)
	}
	for renewed := false; ; renewed = true {
		credentials, err := c.login.credentials(ctx, c)
		if err != nil {
			return err
		}
		err = c.send(ctx, to, req, credentials.header, data)
		if renewed || KindOf(err) != Unauthorized || !c.login.forget(credentials) {
			return err
		}
	}
}

// send makes one attempt at one endpoint.
func (c *Client) send(ctx context.Context, to *endpoint, req request, credentials http.Header, data any) error {
	if !req.repeatable() {
		if err := checkGuards(ctx); err != nil {
			return err
		}
	}
	attempt, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(replyTimeout, func() { cancel(errStalled) })
	defer watchdog.Stop()
	wire, err := req.encode(attempt, to, func() { watchdog.Reset(replyTimeout) })
	if err != nil {
		return err
	}

	began := time.Now()
	resp, body, err := c.exchange(wire, credentials) //nolint:bodyclose // exchange has read and closed it
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("%s: %w", req, ctx.Err())
	case err != nil:
		c.log.DebugContext(ctx, req.String(), "host", to.url.Host, "error", "no reply", "took", time.Since(began))
		return transportError(req, to, cmp.Or(context.Cause(attempt), err))
	}
	c.log.DebugContext(ctx, req.String(), "host", to.url.Host, "status", resp.StatusCode, "took", time.Since(began))
	c.endpoints.answered()
	if resp.StatusCode != http.StatusOK {
		if resp.StatusCode == hopTimedOut && !req.repeatable() && time.Since(began) > lockWait {
			linger(ctx)
		}
		return replyError(req, resp, body)
	}
	if err := decode(req, body, data); err != nil {
		return err
	}
	if upid, ok := data.(*UPID); ok && req.upload != nil {
		c.endpoints.identify(to, upid.Node())
	}
	return nil
}

// exchange adds the headers, sends the request and reads the whole reply.
func (c *Client) exchange(wire *http.Request, credentials http.Header) (*http.Response, []byte, error) {
	for _, headers := range []http.Header{c.headers, credentials} {
		for name, values := range headers {
			wire.Header[name] = append(wire.Header[name], values...)
		}
	}
	resp, err := c.http.Do(wire)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReplySize))
	return resp, body, err
}

// linger gives a write that timed out in the queue of a node's workers the time to run after all, so that
// the caller's next look sees its effect. What blocks the workers is a wait for a lock.
func linger(ctx context.Context) {
	select {
	case <-time.After(lockWait):
	case <-ctx.Done():
	}
}

var errStalled = fmt.Errorf("no progress for %s", replyTimeout)

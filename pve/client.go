// Package pve is a small typed client for the part of the Proxmox VE API that seeding VMs needs.
//
// Reads are retried and move freely between endpoints. A write is sent once, and goes to another endpoint
// only if it never left: when it fails, its [Error] says whether it ran. A call that starts a task returns
// the task's [UPID], and [Client.Wait] awaits it. No other package reads Proxmox's error text.
package pve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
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

// request is one API call.
type request struct {
	method string
	path   string // escaped, below /api2/json
	params url.Values
	upload *uploadBody
	// anonymous marks the login itself, which changes nothing and so may be repeated.
	anonymous bool
}

func (r request) String() string { return r.method + " " + r.path }

func (r request) repeatable() bool { return r.method == http.MethodGet || r.anonymous }

// apiPath joins segments, each escaped so that it stays one segment.
func apiPath(segments ...any) string {
	var b strings.Builder
	for _, s := range segments {
		b.WriteString("/" + url.PathEscape(fmt.Sprint(s)))
	}
	return b.String()
}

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

func (c *Client) send(ctx context.Context, to *endpoint, req request, credentials http.Header, data any) error {
	attempt, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(replyTimeout, func() { cancel(errStalled) })
	defer watchdog.Stop()

	wire, err := req.encode(attempt, to, func() { watchdog.Reset(replyTimeout) })
	if err != nil {
		return err
	}
	for _, headers := range []http.Header{c.headers, credentials} {
		for name, values := range headers {
			wire.Header[name] = append(wire.Header[name], values...)
		}
	}

	began := time.Now()
	resp, err := c.http.Do(wire)
	var body []byte
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxReplySize))
		resp.Body.Close()
	}
	if err != nil {
		c.log.DebugContext(ctx, req.String(), "host", to.url.Host, "error", "no reply", "took", time.Since(began))
		if ctx.Err() != nil {
			return fmt.Errorf("%s: %w", req, ctx.Err())
		}
		if errors.Is(context.Cause(attempt), errStalled) {
			err = errStalled
		}
		return transportError(req, to, err)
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

// linger gives a write that timed out in the queue of a node's workers the time to run after all, so that
// the caller's next look sees its effect. What blocks the workers is a wait for a lock.
func linger(ctx context.Context) {
	select {
	case <-time.After(lockWait):
	case <-ctx.Done():
	}
}

var errStalled = fmt.Errorf("no progress for %s", replyTimeout)

// encode builds the HTTP request. An upload calls progressed whenever bytes leave.
func (r request) encode(ctx context.Context, to *endpoint, progressed func()) (*http.Request, error) {
	target := to.url.String() + r.path
	if r.upload != nil {
		return r.upload.request(ctx, target, progressed)
	}
	// Proxmox refuses a body on GET and DELETE.
	if r.method == http.MethodGet || r.method == http.MethodDelete {
		if len(r.params) > 0 {
			target += "?" + r.params.Encode()
		}
		return http.NewRequestWithContext(ctx, r.method, target, nil)
	}
	wire, err := http.NewRequestWithContext(ctx, r.method, target, strings.NewReader(r.params.Encode()))
	if err == nil {
		wire.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return wire, err
}

func decode(req request, body []byte, data any) error {
	if data == nil {
		data = new(json.RawMessage)
	}
	envelope := struct {
		Data any `json:"data"`
	}{data}
	if err := json.Unmarshal(body, &envelope); err != nil {
		return &Error{Call: req.String(), Status: http.StatusOK, Kind: NotProxmox, Outcome: Unknown, Message: "the reply is not Proxmox's JSON"}
	}
	return nil
}

// Package pve is a small typed client for the part of the Proxmox VE API that seeding VMs needs.
//
// Reads are retried and move freely between endpoints. A write is sent once, and goes to another endpoint
// only if it never left: when it fails, [MayHaveRun] says whether to look before repeating it.
// A call that starts a task returns the task's [UPID], and [Client.Wait] awaits it.
//
// Proxmox tells its failures apart only by their text. This package reads that, and [KindOf] gives the result.
package pve

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	http       *http.Client
	endpoints  *endpoints
	login      *login
	headers    http.Header
	log        *slog.Logger
	taskGroups sync.Map // by node and type
	shared     sharedReads

	largeReplies *semaphore.Weighted
	awayNodes    sync.Map // of the nodes that a read gave up on, until they answer again
	brokenSSH    brokenSSH
	auditor      atomic.Bool // the caller has been seen to have Sys.Audit on /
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

		largeReplies: semaphore.NewWeighted(1),
	}, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// startTask sends a write that answers with a task.
func (c *Client) startTask(ctx context.Context, method, path string, params url.Values) (UPID, error) {
	var upid UPID
	err := c.call(ctx, request{method: method, path: path, params: params}, into(&upid))
	return upid, err
}

// call sends a request. If its node is out of reach because the contacted one has lost quorum, it sends it once more,
// through an endpoint that has.
func (c *Client) call(ctx context.Context, req request, parse parser) error {
	to, err := c.callAnyEndpoint(ctx, req, parse)
	refused := (KindOf(err) == NodeDown || KindOf(err) == NoQuorum) && req.node() != "" && req.upload == nil
	if refused && c.leftForQuorum(ctx, to) && KindOf(err) == NodeDown && !MayHaveRun(err) {
		_, err = c.callAnyEndpoint(ctx, req, parse)
	}
	return err
}

// callAnyEndpoint goes on to the next endpoint for as long as the request provably did not arrive.
func (c *Client) callAnyEndpoint(ctx context.Context, req request, parse parser) (to *endpoint, err error) {
	for _, to = range c.endpoints.order(req) {
		err = c.callWithLogin(ctx, to, req, parse)
		switch KindOf(err) {
		case Unreachable, Untrusted:
			c.endpoints.failed(to)
			continue
		case Dropped, NotProxmox:
			c.endpoints.failed(to)
		}
		break
	}
	return to, err
}

// callWithLogin adds the credentials, and logs in again once if a ticket is refused.
func (c *Client) callWithLogin(ctx context.Context, to *endpoint, req request, parse parser) error {
	if req.anonymous {
		return c.send(ctx, to, req, nil, parse)
	}
	for renewed := false; ; renewed = true {
		credentials, err := c.login.credentials(ctx, c)
		if err != nil {
			return err
		}
		err = c.send(ctx, to, req, credentials.header, parse)
		if renewed || KindOf(err) != Unauthorized || !c.login.forget(credentials) {
			return err
		}
	}
}

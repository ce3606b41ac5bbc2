package pve

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	readAttempts  = 9
	briefAttempts = 3
	// No attempt at a read begins later than this after the first.
	readTime = 2 * time.Minute
	// A node that cannot be connected to gets about a second, so that work on the others goes on.
	nodeAttempts = 5
	nodeTime     = time.Second
	// firstContact is how long a cluster that has never answered is waited for, at all of its endpoints together.
	firstContact = 50 * time.Second
)

// get reads path into a T, retrying what may pass.
func get[T payload](ctx context.Context, c *Client, path string, params url.Values) (T, error) {
	var data T
	err := c.read(ctx, request{method: http.MethodGet, path: path, params: params}, into(&data))
	return data, err
}

func (c *Client) read(ctx context.Context, req request, parse parser) error {
	return c.limitFirstContact(ctx, req, func(ctx context.Context) error {
		var failure error
		attempts, refusals := 0, refusals{}
		delays := backoff.NewExponentialBackOff(backoff.WithInitialInterval(50*time.Millisecond),
			backoff.WithMultiplier(2), backoff.WithMaxElapsedTime(readTime))
		err := backoff.Retry(func() error {
			err := c.call(ctx, req, parse)
			if attempts++; err == nil || !c.readAgain(req, err, attempts, &refusals) {
				return backoff.Permanent(err)
			}
			failure = err
			return err
		}, backoff.WithContext(delays, ctx))
		if failure != nil && ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return endedAfter(ctx, failure)
		}
		return err
	})
}

// refusals are the latest attempts in a row that could not connect to their node.
type refusals struct {
	count int
	took  time.Duration // they alone: the search for a better endpoint between them says nothing of the node
}

func (c *Client) readAgain(req request, err error, attempts int, refused *refusals) bool {
	failure, ok := errors.AsType[*Error](err)
	if ok && failure.Status == hopNotConnected && failure.Kind == NodeDown && req.node() != "" {
		_, away := c.awayNodes.Load(req.node())
		refused.took += failure.took
		if refused.count++; !away && refused.count < nodeAttempts && refused.took < nodeTime {
			return true
		}
		c.awayNodes.Store(req.node(), true)
		return false
	}
	switch *refused = (refusals{}); {
	case !ok, req.question && failure.Kind == NoQuorum:
		return false
	case failure.Kind == NotProxmox && failure.Status == http.StatusOK:
		return attempts < max(briefAttempts, c.endpoints.count)
	// A mistyped address should not take long to report, and a textless 500 is most often "not found".
	case failure.Kind == Unreachable && !c.endpoints.answered.Load(), failure.Kind == Unexplained:
		return attempts < briefAttempts
	}
	return failure.Kind.Passes() && attempts < readAttempts
}

var errSilent = errors.New("the cluster has never answered")

// limitFirstContact calls read, and ends it after firstContact unless the cluster has answered anything by then.
func (c *Client) limitFirstContact(ctx context.Context, req request, read func(context.Context) error) error {
	if c.endpoints.answered.Load() {
		return read(ctx)
	}
	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(firstContact, func() {
		if !c.endpoints.answered.Load() {
			cancel(errSilent)
		}
	}).Stop()
	err := read(limited)
	if err != nil && errors.Is(context.Cause(limited), errSilent) {
		message := fmt.Sprintf("no answer from %s within %s", hosts(c.endpoints.order(req)), firstContact)
		return &Error{Call: req.String(), Kind: Unreachable, Message: message}
	}
	return err
}

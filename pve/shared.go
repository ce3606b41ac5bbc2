package pve

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// sharedReads lets concurrent callers of one listing share a request. Each gets a reply that was
// asked for after its own call began, so sharing never makes an answer stale.
type sharedReads struct {
	byURL sync.Map // of *sharedRead
}

type sharedRead struct {
	turn    *semaphore.Weighted
	started atomic.Uint64

	// The last result and which request gave it, guarded by turn.
	serial uint64
	data   any
	err    error
	next   time.Time // when it may be asked for again
}

// space keeps a listing that is in constant demand to half a megabyte or one request a second, whichever is more.
// Callers gather meanwhile, so what a busy client's listings cost, here and on the node, hardly grows with the cluster.
func (r *sharedRead) space(began time.Time, size int) {
	const atOnce = 4 // after a rest
	gap := min(time.Duration(size/(16<<10))*32*time.Millisecond, time.Second)
	if rested := began.Add(-(atOnce - 1) * gap); r.next.Before(rested) {
		r.next = rested
	}
	r.next = r.next.Add(gap)
}

// getShared is get for listings. Callers must not change what it returns.
func getShared[T payload](ctx context.Context, c *Client, path string, params url.Values) (T, error) {
	return readShared[T](ctx, c, request{method: http.MethodGet, path: path, params: params})
}

func readShared[T payload](ctx context.Context, c *Client, req request) (data T, err error) {
	key := req.String() + "?" + req.params.Encode()
	entry, _ := c.shared.byURL.LoadOrStore(key, &sharedRead{turn: semaphore.NewWeighted(1)})
	read := entry.(*sharedRead)
	before := read.started.Load()
	err = c.limitFirstContact(ctx, req, func(ctx context.Context) error {
		if err := read.turn.Acquire(ctx, 1); err != nil {
			return fmt.Errorf("%s: %w", req, err)
		}
		defer read.turn.Release(1)
		if read.serial > before {
			data = read.data.(T)
			return read.err
		}
		if early := time.Until(read.next); early > 0 {
			select {
			case <-time.After(early):
			case <-ctx.Done():
				return fmt.Errorf("%s: %w", req, ctx.Err())
			}
		}
		serial, began := read.started.Add(1), time.Now()
		err := c.read(ctx, req, func(body []byte) bool {
			read.space(began, len(body))
			return into(&data)(body)
		})
		if ctx.Err() == nil {
			read.serial, read.data, read.err = serial, data, err
		}
		return err
	})
	return data, err
}

package pve

import (
	"context"
	"net/url"
	"sync"
	"sync/atomic"
)

// sharedReads lets concurrent callers of one listing share a request. Each gets a reply that was
// asked for after its own call began, so sharing never makes an answer stale.
type sharedReads struct {
	byURL sync.Map // of *sharedRead
}

type sharedRead struct {
	turn    chan struct{}
	started atomic.Uint64

	// The last result and which request gave it, guarded by turn.
	serial uint64
	data   any
	err    error
}

// getShared is get for listings. Callers must not change what it returns.
func getShared[T any](ctx context.Context, c *Client, path string, params url.Values) (T, error) {
	entry, _ := c.shared.byURL.LoadOrStore(path+"?"+params.Encode(), &sharedRead{turn: make(chan struct{}, 1)})
	read := entry.(*sharedRead)
	before := read.started.Load()
	select {
	case read.turn <- struct{}{}:
		defer func() { <-read.turn }()
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
	if read.serial > before {
		return read.data.(T), read.err
	}
	serial := read.started.Add(1)
	data, err := get[T](ctx, c, path, params)
	if ctx.Err() == nil {
		read.serial, read.data, read.err = serial, data, err
	}
	return data, err
}

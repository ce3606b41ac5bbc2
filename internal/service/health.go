package service

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"seedd/internal/service/jobs"
)

const (
	// resultLasts keeps a route that needs no token from loading the database or Proxmox.
	resultLasts  = 2 * time.Second
	probeTimeout = 5 * time.Second
)

// health answers /readyz. Its errors are public, so their causes go to the log.
type health struct {
	queue *jobs.Queue
	ping  func(context.Context) error
	log   *slog.Logger
	drain <-chan struct{}

	mu      sync.Mutex
	result  error
	checked time.Time
}

func (h *health) check(ctx context.Context) error {
	select {
	case <-h.drain:
		return errors.New("the service is stopping")
	default:
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.checked) > resultLasts {
		h.result = h.probe(context.WithoutCancel(ctx))
		h.checked = time.Now()
	}
	return h.result
}

func (h *health) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	part := "the database"
	err := h.queue.Probe(ctx)
	if err == nil {
		part, err = "Proxmox", h.ping(ctx)
	}
	if err == nil {
		return nil
	}
	h.log.Warn("not ready", "part", part, "error", err)
	return errors.New(part + " cannot be used; the service's log says why")
}

// Package periodic repeats the service's chores, and outlasts a round that fails or panics.
package periodic

import (
	"context"
	"log/slog"
	"time"

	"seedd/internal/queueing/parallel"
)

// Run calls round at each interval until ctx ends, and logs complaint for each one that fails.
func Run(ctx context.Context, interval time.Duration, log *slog.Logger, complaint string, round func() error) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := parallel.Safely(round); err != nil && ctx.Err() == nil {
			log.Error(complaint, "error", err)
		}
	}
}

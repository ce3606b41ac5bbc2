package retry

import (
	"context"
	"time"
)

// Pause waits for the duration, or fails as soon as ctx ends.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Package survive keeps a bug in one of the service's goroutines from ending all the others.
package survive

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"
)

// Call returns the error of f, or its panic as an error with the trace.
func Call(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("seedd has a bug: %v\n%s", cause, debug.Stack())
		}
	}()
	return f()
}

// Every calls round at each interval until ctx ends, and logs complaint for each one that fails or panics.
func Every(ctx context.Context, interval time.Duration, log *slog.Logger, complaint string, round func() error) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := Call(round); err != nil && ctx.Err() == nil {
			log.Error(complaint, "error", err)
		}
	}
}

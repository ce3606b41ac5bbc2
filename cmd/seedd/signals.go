package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// onSignals answers each signal with the next reaction, until ctx ends. A signal after that ends the process.
// It returns a function that stops catching them.
func onSignals(ctx context.Context, reactions ...func()) func() {
	signals := make(chan os.Signal, len(reactions))
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		for _, react := range reactions {
			select {
			case <-signals:
				react()
			case <-ctx.Done():
				return
			}
		}
	}()
	return func() { signal.Stop(signals) }
}

func onEach(ctx context.Context, signals <-chan os.Signal, react func()) {
	for {
		select {
		case <-signals:
			react()
		case <-ctx.Done():
			return
		}
	}
}

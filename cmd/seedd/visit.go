package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"seedd/internal/console"
	"seedd/internal/engine/guest"
)

// visit is what the commands share that go into one guest.
type visit struct {
	connection
	json    bool
	timeout time.Duration
}

func (v *visit) register(cmd *cobra.Command, jsonUsage string) {
	cmd.Flags().BoolVar(&v.json, "json", false, jsonUsage)
	cmd.Flags().DurationVar(&v.timeout, "timeout", 10*time.Minute, "wait at most this `DURATION` for the guest")
	v.registerVerbose(cmd)
}

// enter finds the guest, and says what is awaited until do returns.
func (v *visit) enter(cmd *cobra.Command, name string, do func(context.Context, *guest.Guest) error) error {
	if err := checkTimeout(v.timeout); err != nil {
		return err
	}
	client, release, err := v.client(cmd)
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithTimeout(cmd.Context(), v.timeout)
	defer cancel()
	progress := console.NewProgress(cmd.ErrOrStderr(), console.Style{})
	defer progress.Close()
	found, err := guest.Find(ctx, client, name, progress.Event)
	if err != nil {
		return err
	}
	return do(ctx, found)
}

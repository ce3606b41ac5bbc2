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
	if v.timeout <= 0 {
		return inputError("--timeout must be more than zero", "give a duration such as 90s or 2h")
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

func newLogs() *cobra.Command {
	var v visit
	cmd := &cobra.Command{
		Use:   "logs NAME",
		Short: "Show cloud-init's status and output in a VM, through its guest agent",
		Long: `Show what cloud-init status --long says, and ` + guest.OutputFile + `.
NAME is VM.STACK, or VM where that is unique. It needs no network in the guest.`,
		Example: `  seedd logs web
  seedd logs web-1.shop --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var logs guest.Logs
			err := v.enter(cmd, args[0], func(ctx context.Context, g *guest.Guest) (err error) {
				logs, err = g.Logs(ctx)
				return err
			})
			if err != nil {
				return refusal(cmd, err, v.json)
			}
			defer printWarnings(cmd, logs.Warnings...)
			if v.json {
				return writeJSON(cmd, logs)
			}
			console.Excerpt(cmd.OutOrStdout(), guest.OutputFile, logs.Output)
			console.Excerpt(cmd.OutOrStdout(), "cloud-init status", logs.Status)
			return nil
		},
	}
	v.register(cmd, "print both texts as JSON")
	return cmd
}

package main

import (
	"context"

	"github.com/spf13/cobra"

	"seedd/internal/console"
	"seedd/internal/engine/guest"
)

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
				return alsoAsJSON(cmd, err, v.json)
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

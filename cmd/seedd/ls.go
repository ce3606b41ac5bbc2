package main

import (
	"context"

	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/report"
)

func newLs() *cobra.Command {
	var r serverRunner
	var in input
	cmd := &cobra.Command{
		Use:   "ls [MANIFEST]",
		Short: "List the VMs that seedd has marked",
		Long:  "List the marked VMs of every stack, or of one that --stack or a manifest names. A half-made VM shows as incomplete.",
		Example: `  seedd ls
  seedd ls --stack shop --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			stack, err := in.stack, checkStack(in.stack)
			if len(args) > 0 || cmd.Flags().Changed("name") {
				stack, _, err = in.targets(cmd, args)
			}
			return r.run(cmd, err, func(ctx context.Context, to target, _ engine.Options) report.Report {
				return to.List(ctx, stack)
			})
		},
	}
	r.empty = "No VM with seedd's mark was found."
	r.register(cmd)
	in.register(cmd)
	hideVMFlags(cmd)
	cmd.Flags().Lookup("name").Hidden = true
	return cmd
}

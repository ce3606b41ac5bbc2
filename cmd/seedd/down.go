package main

import (
	"context"

	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/report"
)

func newDown() *cobra.Command {
	var r serverRunner
	var in input
	cmd := &cobra.Command{
		Use:   "down [MANIFEST]",
		Short: "Remove VMs, with their disks and seeds",
		Long: `Stop and destroy the VMs that a manifest names, or with --stack alone all of a stack's.
Only VMs that carry the stack's mark are touched. The manifest's vars and files are not needed.`,
		Example: `  seedd down web.yaml
  seedd down --stack shop --yes
  seedd down --name web`,
		RunE: func(cmd *cobra.Command, args []string) error {
			stack, vms, err := in.targets(cmd, args)
			return r.run(cmd, err, func(ctx context.Context, to target, opts engine.Options) report.Report {
				return to.Down(ctx, stack, vms, opts)
			})
		},
	}
	r.registerConsent(cmd)
	r.register(cmd)
	in.register(cmd)
	hideVMFlags(cmd)
	return cmd
}

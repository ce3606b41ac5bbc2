package main

import (
	"context"

	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/report"
)

// upFlags are what up and plan share.
type upFlags struct {
	serverRunner
	input
	prune, start bool
}

func (f *upFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.prune, "prune", false, "remove the stack's VMs that the manifest does not name")
	cmd.Flags().BoolVar(&f.start, "start", false, "start finished VMs that are stopped")
	f.serverRunner.register(cmd)
	f.input.register(cmd)
}

func newUp() *cobra.Command {
	var f upFlags
	cmd := &cobra.Command{
		Use:   "up [MANIFEST]",
		Short: "Create and update VMs until the cluster matches a manifest",
		Long: `Build, place and verify each VM's seed, clone the VM, attach the seed and start it.
What exists is left alone or changed in place, and what an interrupted run began is finished.`,
		Example: `  seedd up web.yaml
  seedd up --sim web.yaml
  seedd up web.yaml --var domain=example.org --prune --yes
  seedd up --name web --template debian-12 --user-data web.yaml --wait address`,
		RunE: func(cmd *cobra.Command, args []string) error {
			stack, err := f.loadFrom(&f.input, cmd, args)
			return f.run(cmd, err, func(ctx context.Context, to target, opts engine.Options) report.Report {
				opts.Prune, opts.Start = f.prune, f.start
				return to.Up(ctx, stack, opts)
			})
		},
	}
	f.registerConsent(cmd)
	f.register(cmd)
	return cmd
}

func newPlan() *cobra.Command {
	var f upFlags
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "plan [MANIFEST]",
		Short: "Show what up would do, and change nothing",
		Example: `  seedd plan web.yaml
  seedd plan web.yaml --prune --json
  seedd plan web.yaml --exit-code   # status 3 if there are changes`,
		RunE: func(cmd *cobra.Command, args []string) error {
			stack, err := f.loadFrom(&f.input, cmd, args)
			result := f.report(cmd, err, func(ctx context.Context, to target, opts engine.Options) report.Report {
				opts.Prune, opts.Start = f.prune, f.start
				return to.Plan(ctx, stack, opts)
			})
			if err := f.print(cmd, result); err != nil || !exitCode || !result.HasChanges() {
				return err
			}
			return exitChanges
		},
	}
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with status 3 if there are changes")
	f.register(cmd)
	return cmd
}

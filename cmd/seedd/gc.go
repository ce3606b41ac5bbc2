package main

import (
	"time"

	"github.com/spf13/cobra"

	"seedd/internal/engine"
)

func newGC() *cobra.Command {
	var s session
	gc := engine.Request{Command: engine.GC}
	var stack string
	var all bool
	cmd := &cobra.Command{
		Use:   "gc (--stack STACK | --all)",
		Short: "Remove expired VMs, and old seeds that nothing names",
		Long: `Remove the VMs whose ttl has passed, and the seeds that no VM, snapshot or pending change in the whole
cluster names. What cannot be proved unused is kept, with the reason.`,
		Example: `  seedd gc --all --dry-run
  seedd gc --stack runners --yes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := checkStack(stack)
			switch {
			case all == cmd.Flags().Changed("stack"), !all && stack == "":
				err = inputError("gc needs to know whose VMs and seeds it may take",
					"give either --stack STACK or --all")
			case gc.Grace < 0:
				err = inputError("--grace cannot be negative", "give a duration such as 24h")
			case gc.DryRun:
				warnIdle(cmd, "gc --dry-run", "yes", "parallel")
			}
			if gc.Scope = engine.WholeStack(stack); all {
				gc.Scope = engine.EveryStack()
			}
			return s.run(cmd, gc, err)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&stack, "stack", "", "take only this `STACK`'s VMs and seeds")
	flags.BoolVar(&all, "all", false, "take those of every stack")
	flags.BoolVar(&gc.DryRun, "dry-run", false, "only show what would be removed")
	flags.DurationVar(&gc.Grace, "grace", 24*time.Hour, "spare seeds that are younger than this `DURATION`")
	flags.BoolVar(&gc.Pushed, "pushed", false, "also take the files that push placed")
	s.registerConsent(cmd)
	s.register(cmd)
	return cmd
}

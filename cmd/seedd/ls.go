package main

import (
	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/manifest"
)

func newLs() *cobra.Command {
	s := session{empty: "No VM with seedd's mark was found."}
	var in input
	cmd := &cobra.Command{
		Use:   "ls [MANIFEST...]",
		Short: "List the VMs that seedd has marked",
		Long: `List the marked VMs of every stack, or of one that --stack or a manifest names.
A half-made VM shows as incomplete.`,
		Example: `  seedd ls
  seedd ls --stack shop --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			scope, err := engine.EveryStack(), error(nil)
			if len(args) > 0 || cmd.Flags().Changed("name") || cmd.Flags().Changed("stack") {
				scope, _, err = in.existing(cmd, args, manifest.Names)
				scope = engine.WholeStack(scope.Stack())
			}
			if in.stack != "" {
				warnIdle(cmd, "ls --stack", "name")
			}
			return s.run(cmd, engine.Request{Command: engine.List, Scope: scope, Addresses: true}, err)
		},
	}
	s.register(cmd)
	s.registerServer(cmd)
	in.register(cmd)
	tolerateAllBut(cmd, "name")
	tolerate(cmd, "parallel")
	cmd.Flags().Lookup("name").Usage = "the stack that up made for a VM of this `NAME`"
	return cmd
}

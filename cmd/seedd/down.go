package main

import (
	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/manifest"
)

func newDown() *cobra.Command {
	var s session
	var in input
	req := engine.Request{Command: engine.Down}
	cmd := &cobra.Command{
		Use:   "down [MANIFEST...]",
		Short: "Remove VMs, with their disks and seeds",
		Long: `Stop and destroy the VMs that a manifest names, or with --stack alone all of a stack's.
Only VMs that carry the stack's mark are touched. The manifest's vars and files are not needed.`,
		Example: `  seedd down web.yaml
  seedd down --stack shop --yes
  seedd down --name web`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req.Scope, req.Source, err = in.existing(cmd, args, manifest.Names)
			// It would read as a filter, and the whole stack would go.
			if flag := in.vmFlagInUse(); flag != "" && err == nil && !cmd.Flags().Changed("name") {
				err = inputError("--"+flag+" does not choose among a stack's VMs",
					"choose with --vm or --name, or leave it out to remove them all")
			}
			return s.run(cmd, req, err)
		},
	}
	cmd.Flags().BoolVar(&req.DeleteData, "delete-data", false, "also free the disks that have keep")
	registerOnly(cmd, &req.Only)
	s.registerConsent(cmd)
	s.register(cmd)
	s.registerServer(cmd)
	in.register(cmd)
	tolerateAllBut(cmd, "name", "vmid")
	return cmd
}

package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/manifest"
)

func newStart() *cobra.Command {
	return newPower(engine.Start, "Start VMs",
		"Start the VMs that are stopped, in the order of after, and wait for each as its manifest asks.")
}

func newStop() *cobra.Command {
	return newPower(engine.Stop, "Shut VMs down",
		"Ask each guest to shut down, against the order of after. One that has not after a minute is powered off.")
}

func newRestart() *cobra.Command {
	return newPower(engine.Restart, "Shut VMs down and start them again, one member of a group at a time",
		"Each VM gets a new process, with its pending changes. The roll ends at one that does not come back.")
}

func newPower(command engine.Command, short, long string) *cobra.Command {
	var s session
	var in input
	req := engine.Request{Command: command}
	cmd := &cobra.Command{
		Use: string(command) + " [MANIFEST...]", Short: short,
		Long: long + "\nThe manifest's vars and files are not needed. --stack alone means all of a stack's VMs.",
		Example: fmt.Sprintf("  seedd %s web.yaml\n  seedd %[1]s --stack shop --vm web\n  seedd %[1]s --name web",
			command),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req.Scope, req.Source, err = in.existing(cmd, args, manifest.Order)
			return s.run(cmd, req, err)
		},
	}
	registerOnly(cmd, &req.Only)
	s.register(cmd)
	s.registerServer(cmd)
	in.registerNames(cmd)
	return cmd
}

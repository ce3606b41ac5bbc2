package main

import (
	"github.com/spf13/cobra"

	"seedd/internal/console"
	"seedd/internal/engine/doctor"
	"seedd/internal/manifest"
)

func newDoctor() *cobra.Command {
	var c connection
	var in input
	var asJSON, optional bool
	cmd := &cobra.Command{
		Use:   "doctor [MANIFEST...]",
		Short: "Check the connection and the token, and print the fixes",
		Long: `Check the endpoint, TLS, the login, the version, the quorum, storages, templates, and the privileges that
creating, updating and removing the manifest's VMs takes. Print the pveum commands that grant what is missing.
Without a manifest, check for one plain VM. Nothing is changed.

Exit status: 0 no check failed; 1 one did; 2 the manifest or the connection variables are wrong.`,
		Example: `  seedd doctor
  seedd doctor web.yaml
  seedd doctor web.yaml --json | jq -r '.commands[]?'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := examine(cmd, args, &c, &in)
			switch {
			case err != nil:
				return alsoAsJSON(cmd, err, asJSON)
			case asJSON:
				err = writeJSON(cmd, result)
			default:
				console.Diagnosis(cmd.OutOrStdout(), result, optional, styleOf(cmd.OutOrStdout()))
			}
			if err == nil && !result.OK {
				return exitFailed
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the diagnosis as JSON")
	cmd.Flags().BoolVar(&optional, "optional", false, "also print what each optional grant buys, and its commands")
	c.register(cmd)
	in.register(cmd)
	tolerate(cmd, "parallel")
	return cmd
}

func examine(cmd *cobra.Command, args []string, c *connection, in *input) (result doctor.Report, err error) {
	var stack *manifest.Stack
	if len(args) > 0 || in.vmFlagInUse() != "" {
		stack, err = in.load(cmd, args, false)
	} else {
		warnIdle(cmd, "doctor without a manifest", append(renderFlags(), "stack")...)
	}
	if err != nil {
		return result, err
	}
	cfg, stopSim, err := c.config(cmd)
	if err != nil {
		return result, err
	}
	defer stopSim()
	cfg.Logger = c.logger(cmd)
	if stack != nil {
		stack = stack.WithPool(c.pool)
	}
	defer sayIfSlow(cmd, "an answer from the cluster")()
	if result, err = doctor.Examine(cmd.Context(), cfg, stack); err != nil {
		return result, inputError(err.Error(), "")
	}
	return result, nil
}

package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"seedd/internal/manifest"
	"seedd/internal/provision"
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
			return r.run(cmd, err, func(ctx context.Context, engine target, opts provision.Options) report.Report {
				return engine.Down(ctx, stack, vms, opts)
			})
		},
	}
	r.registerConsent(cmd)
	r.register(cmd)
	in.register(cmd)
	hideVMFlags(cmd)
	return cmd
}

// targets returns the VMs that are named, or nil if only a stack is.
func (in *input) targets(cmd *cobra.Command, args []string) (string, []manifest.VM, error) {
	if len(args) == 0 && in.stack != "" && !cmd.Flags().Changed("name") {
		return in.stack, nil, checkStack(in.stack)
	}
	stack, err := in.names(cmd, args)
	if err != nil {
		return "", nil, err
	}
	// A manifest that names no VM must not be taken for the whole stack.
	return stack.Name, append([]manifest.VM{}, stack.VMs...), nil
}

// hideVMFlags keeps the flags that a command only tolerates out of its help, so that up's command line works for it too.
func hideVMFlags(cmd *cobra.Command) {
	names := []string{"var", "var-file", "strict", "no-lint"}
	for _, flag := range vmFlags() {
		names = append(names, flag.name)
	}
	for _, name := range names {
		cmd.Flags().Lookup(name).Hidden = name != "name"
	}
}

func checkStack(stack string) error {
	if stack == "" || manifest.ValidStack(stack) {
		return nil
	}
	return inputError(fmt.Sprintf("%q cannot be a stack's name", stack), "use at most 40 lower-case letters, digits and inner hyphens")
}

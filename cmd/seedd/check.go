package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"seedd/internal/console"
	"seedd/internal/engine/explain"
	"seedd/internal/report/diag"
)

// checked is what check --json prints.
type checked struct {
	OK       bool      `json:"ok"`
	Stack    string    `json:"stack,omitempty"`
	VMs      []string  `json:"vms"`
	Findings diag.List `json:"findings"`
}

func newCheck() *cobra.Command {
	var in input
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check [MANIFEST...]",
		Short: "Find the faults in a manifest and its seed files, offline",
		Long: `Check reads a manifest, renders its templates and judges each seed file by the guest's rules.
It needs no cluster and no template, and prints no seed content.

Exit status: 0 no errors; 2 errors, or warnings with --strict.`,
		Example: `  seedd check shop.yaml
  seedd check --strict --json shop.yaml
  seedd check --name web --user-data web.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if asJSON {
				return checkAsJSON(cmd, &in, args)
			}
			stack, err := in.load(cmd, args, true)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s, no errors, %s\n",
				stack.Name, console.Counted(len(stack.VMs), "VM"), console.Counted(len(stack.Warnings), "warning"))
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	in.register(cmd)
	return cmd
}

func checkAsJSON(cmd *cobra.Command, in *input, args []string) error {
	result := checked{VMs: []string{}, Findings: diag.List{}}
	stack, err := in.load(cmd, args, true)
	if err == nil {
		result.OK, result.Stack = true, stack.Name
		result.Findings = append(result.Findings, stack.Warnings...)
		for _, vm := range stack.VMs {
			result.VMs = append(result.VMs, vm.Name)
		}
	} else if result.Findings = explain.Error(err).Findings; result.Findings == nil {
		return err
	}
	return errors.Join(writeJSON(cmd, result), err)
}

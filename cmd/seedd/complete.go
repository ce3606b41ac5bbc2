package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"seedd/internal/manifest/catalogue"
)

// completeFlags has the shell offer, for each flag, what the placeholder in its help calls for.
func completeFlags(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	words := func(choices ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	}
	files := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	byPlaceholder := map[string]cobra.CompletionFunc{
		"FILE":      files,
		"KEY":       files,
		"IMAGE":     cobra.FixedCompletions(catalogue.Names(), cobra.ShellCompDirectiveDefault),
		"FORMAT":    words("text", "json"),
		"SEED-FILE": words(seedFileNames()...),
		"DIR":       cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		"TOOL":      words("ansible", "ssh-config", "prometheus"),
		"STAGE":     words("none", "agent", "address", "cloud-init"),
		"STATE":     words("queued", "running", "succeeded", "failed", "cancelled"),
		"ACTION":    words("refuse", "reseed", "replace"),
	}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		for _, below := range cmd.Commands() {
			visit(below)
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if placeholder, _ := pflag.UnquoteUsage(flag); byPlaceholder[placeholder] != nil {
				// It fails only for a flag that does not exist, or has one already.
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, byPlaceholder[placeholder])
			}
		})
	}
	visit(root)
}

// addCompletion adds cobra's command, which by itself answers an unknown shell with its help and status 0.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.Example = "  source <(seedd completion bash)"
		cmd.RunE = func(*cobra.Command, []string) error {
			return inputError("no shell was named", "give bash, zsh, fish or powershell")
		}
	}
}

package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"seedd/internal/report/diag"
)

// idleNote is the annotation of a flag that a command only tolerates.
const idleNote = "seedd-idle"

// tolerate hides flags that have no effect on a command, but that scripts pass to every command alike.
func tolerate(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cmd.Flags().Lookup(name).Hidden = true
		_ = cmd.Flags().SetAnnotation(name, idleNote, nil) // it fails only for a flag that does not exist
	}
}

// uses reports whether the command has the flag, and does not merely tolerate it.
func uses(cmd *cobra.Command, name string) bool {
	flag := cmd.Flags().Lookup(name)
	if flag == nil {
		return false
	}
	_, idle := flag.Annotations[idleNote]
	return !idle
}

// warnIdle says which of these flags were given to a form of the command on which they have no effect.
func warnIdle(cmd *cobra.Command, form string, names ...string) {
	given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !cmd.Flags().Changed(name) })
	if len(given) > 0 {
		message := fmt.Sprintf("%s has no use for --%s", form, strings.Join(given, ", --"))
		printFindings(cmd, diag.List{{Severity: diag.Warning, Message: message}})
	}
}

// checkFlags refuses a command line that leaves in doubt what may be destroyed, and warns of idle flags.
func checkFlags(cmd *cobra.Command, line []string) error {
	if err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil || cmd.DisableFlagParsing {
		return err
	}
	var idle, stacks []string
	err := cmd.Flags().ParseAll(line, func(flag *pflag.Flag, value string) error {
		if _, isIdle := flag.Annotations[idleNote]; isIdle && !slices.Contains(idle, flag.Name) {
			idle = append(idle, flag.Name)
		}
		if flag.Name == "stack" {
			stacks = append(stacks, value)
		}
		return nil
	})
	if doesHarm(cmd) && len(slices.Compact(stacks)) > 1 {
		return inputError("--stack was given more than once", "give one stack at a time")
	}
	warnIdle(cmd, cmd.Name(), idle...)
	return err
}

func doesHarm(cmd *cobra.Command) bool {
	return cmd.Flags().Lookup("yes") != nil || cmd.Name() == "stop" || cmd.Name() == "restart"
}

func checkTimeout(timeout time.Duration) error {
	if timeout <= 0 {
		return inputError("--timeout must be more than zero", "give a duration such as 90s or 2h")
	}
	return nil
}

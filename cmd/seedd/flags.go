package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// unusedNote is the annotation that says why a command refuses a flag.
const unusedNote = "seedd-unused"

// refuse takes flags from a command that shares them with others but would ignore them. They still parse, so that
// whoever copies up's command line is told why.
func refuse(cmd *cobra.Command, why string, names ...string) {
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		flag.Hidden, flag.Annotations = true, map[string][]string{unusedNote: {why}}
	}
}

// refuseGiven is refuse for flags that only some forms of a command would ignore.
func refuseGiven(cmd *cobra.Command, form, hint string, names ...string) error {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return inputError(fmt.Sprintf("%s %s has no use for --%s", cmd.Name(), form, names[i]), hint)
	}
	return nil
}

// checkFlags refuses a command line of which some part would have no effect.
func checkFlags(cmd *cobra.Command, line []string) error {
	if cmd.DisableFlagParsing {
		return nil
	}
	var first error
	given := map[string]bool{}
	err := cmd.Flags().ParseAll(line, func(flag *pflag.Flag, value string) error {
		first = cmp.Or(first, checkFlag(cmd, flag, value, given[flag.Name]))
		given[flag.Name] = true
		return nil
	})
	return cmp.Or(err, first, cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func checkFlag(cmd *cobra.Command, flag *pflag.Flag, value string, again bool) error {
	_, repeatable := flag.Value.(pflag.SliceValue)
	switch why := flag.Annotations[unusedNote]; {
	case why != nil:
		return inputError(fmt.Sprintf("%s has no use for --%s", cmd.Name(), flag.Name), "leave it out: "+why[0])
	case again && !repeatable && flag.Value.Type() != "bool":
		return inputError(fmt.Sprintf("--%s was given more than once", flag.Name), "give it once")
	// An unset shell variable must not widen a choice. For serve, empty means none, and --stack has its own errors.
	case value == "" && cmd.Name() != "serve" && flag.Name != "stack":
		return inputError(fmt.Sprintf("--%s is empty", flag.Name), "give it a value, or leave it out")
	}
	return nil
}

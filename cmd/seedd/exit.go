package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"seedd/internal/console"
	"seedd/internal/engine/explain"
	"seedd/internal/report"
	"seedd/internal/report/diag"
)

// exitStatus ends a command that has already said what there is to say.
type exitStatus int

const (
	exitDone    exitStatus = 0
	exitFailed  exitStatus = 1
	exitInput   exitStatus = 2
	exitChanges exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// exitCode prints what a command returned and picks the process's status.
func exitCode(cmd *cobra.Command, err error) int {
	status, said := errors.AsType[exitStatus](err)
	if !said {
		status = conclude(cmd, refused(err))
	}
	return int(status)
}

// conclude prints a report's problems to standard error, and picks the exit status.
func conclude(cmd *cobra.Command, result report.Report) exitStatus {
	console.Problems(cmd.ErrOrStderr(), result, styleOf(cmd.ErrOrStderr()))
	switch {
	case result.Refused():
		return exitInput
	case !result.OK():
		return exitFailed
	}
	return exitDone
}

// refused is the report of a command that ended with err.
func refused(err error) report.Report {
	return report.Failure("", explain.Error(err))
}

// inputError is a fault in what the user typed, which ends the command with status 2.
func inputError(message, hint string) error {
	return report.Invalid(diag.List{{Severity: diag.Error, Message: message, Hint: hint}})
}

// usageError rewords what cobra says of a wrong command line.
func usageError(cmd *cobra.Command, err error) error {
	message := strings.Join(strings.Fields(err.Error()), " ")
	if clash := regexp.MustCompile(`\[([^]]+)\] were all set$`).FindStringSubmatch(message); clash != nil {
		message = "--" + strings.ReplaceAll(clash[1], " ", " and --") + " cannot go together"
	}
	return inputError(message, "see "+cmd.CommandPath()+" --help")
}

// alsoAsJSON returns err, after giving a script that asked for JSON the same as a report.
func alsoAsJSON(cmd *cobra.Command, err error, asJSON bool) error {
	if asJSON {
		return errors.Join(err, writeJSON(cmd, refused(err)))
	}
	return err
}

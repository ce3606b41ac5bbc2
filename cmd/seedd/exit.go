package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"seedd/internal/console"
	"seedd/internal/report/diag"
)

// exitStatus ends a command that has already said what there is to say.
type exitStatus int

const (
	exitFailed  exitStatus = 1
	exitInput   exitStatus = 2
	exitChanges exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// exitCode prints what a command returned and picks the process's status.
func exitCode(cmd *cobra.Command, err error) int {
	var status exitStatus
	var findings diag.List
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.As(err, &findings):
		printFindings(cmd, findings)
		return int(exitInput)
	}
	printFindings(cmd, diag.List{{Severity: diag.Error, Message: err.Error()}})
	return int(exitFailed)
}

func printFindings(cmd *cobra.Command, findings diag.List) {
	console.Findings(cmd.ErrOrStderr(), findings, styleOf(cmd.ErrOrStderr()))
}

// inputError is a fault in what the user typed, which ends the command with status 2.
func inputError(message, hint string) error {
	return diag.List{{Severity: diag.Error, Message: message, Hint: hint}}
}

// usageError rewords what cobra says of a wrong command line.
func usageError(cmd *cobra.Command, err error) error {
	message := strings.Join(strings.Fields(err.Error()), " ")
	if clash := regexp.MustCompile(`\[([^]]+)\] were all set$`).FindStringSubmatch(message); clash != nil {
		message = "--" + strings.ReplaceAll(clash[1], " ", " and --") + " cannot go together"
	}
	return inputError(message, "see "+cmd.CommandPath()+" --help")
}

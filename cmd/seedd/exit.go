package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"seedd/internal/diag"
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
		cmd.PrintErrln(findings)
		return int(exitInput)
	}
	cmd.PrintErrln("error:", err)
	return int(exitFailed)
}

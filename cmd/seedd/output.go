package main

import (
	"encoding/json"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"seedd/internal/console"
	"seedd/internal/report"
	"seedd/internal/report/diag"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func styleOf(out io.Writer) console.Style {
	terminal := isTerminal(out) && os.Getenv("TERM") != "dumb"
	return console.Style{Terminal: terminal, Color: terminal && os.Getenv("NO_COLOR") == ""}
}

// sayIfSlow tells a user what a command without a progress display waits for, unless done is called soon.
func sayIfSlow(cmd *cobra.Command, what string) (done func() bool) {
	return time.AfterFunc(5*time.Second, func() { cmd.PrintErrln("waiting for", what) }).Stop
}

func writeJSON(cmd *cobra.Command, result any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

func printWarnings(cmd *cobra.Command, warnings ...string) {
	console.Problems(cmd.ErrOrStderr(), report.Report{Warnings: warnings}, styleOf(cmd.ErrOrStderr()))
}

func printFindings(cmd *cobra.Command, findings diag.List) {
	console.Findings(cmd.ErrOrStderr(), findings, styleOf(cmd.ErrOrStderr()))
}

package main

import (
	"bufio"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"seedd/internal/console"
	"seedd/internal/report"
)

// prompter asks on standard error, and reads lines from standard input. It asks aloud only on a terminal.
type prompter struct {
	cmd      *cobra.Command
	lines    *bufio.Reader
	terminal bool
}

func newPrompter(cmd *cobra.Command) prompter {
	return prompter{cmd, bufio.NewReader(cmd.InOrStdin()), isTerminal(cmd.InOrStdin())}
}

// line returns "" at the end of the input, or of ctx.
func (p prompter) line(ctx context.Context, question string) string {
	return p.await(ctx, question, func() string {
		line, _ := p.lines.ReadString('\n')
		return strings.TrimRight(line, "\r\n")
	})
}

// secret is line without an echo.
func (p prompter) secret(ctx context.Context, question string) string {
	if !p.terminal {
		return p.line(ctx, question)
	}
	fd := int(os.Stdin.Fd())
	if state, err := term.GetState(fd); err == nil {
		// After Ctrl-C, the read is left waiting with the echo off.
		defer term.Restore(fd, state) //nolint:errcheck // nothing more can be done for the terminal
	}
	return p.await(ctx, question, func() string {
		text, _ := term.ReadPassword(fd)
		p.cmd.PrintErrln()
		return string(text)
	})
}

// agrees takes anything but a yes on a terminal for a refusal.
func (p prompter) agrees(ctx context.Context, question string) bool {
	if !p.terminal {
		return false
	}
	word := strings.ToLower(strings.TrimSpace(p.line(ctx, question+" [y/N] ")))
	return word == "y" || word == "yes"
}

func (p prompter) await(ctx context.Context, question string, read func() string) string {
	if p.terminal {
		p.cmd.PrintErr(question)
	}
	answer := make(chan string, 1)
	go func() { answer <- read() }()
	select {
	case text := <-answer:
		return text
	case <-ctx.Done():
		p.cmd.PrintErrln()
		return ""
	}
}

// ask gets consent on a terminal, and takes anything else for a refusal.
func ask(ctx context.Context, cmd *cobra.Command, doomed report.Report) bool {
	prompt := newPrompter(cmd)
	if prompt.terminal {
		console.Table(cmd.ErrOrStderr(), doomed, styleOf(cmd.ErrOrStderr()))
	}
	return prompt.agrees(ctx, "\nDestroy these for good?")
}

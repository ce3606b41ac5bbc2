package main

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"seedd/internal/console"
	"seedd/internal/engine"
	"seedd/internal/engine/explain"
	"seedd/internal/report"
)

// runner is what the commands that talk to a cluster share: the time limit, Ctrl-C, consent, progress and the report.
type runner struct {
	connection
	json    bool
	quiet   bool
	yes     bool
	timeout time.Duration
	// table, if set, prints the rows for people in place of the usual table.
	table func(io.Writer, report.Report)
	// empty is what to say of a run that went well and has no rows.
	empty string
}

// job is a command's work.
type job func(ctx context.Context, to *engine.Engine, opts engine.Options) report.Report

func (r *runner) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&r.json, "json", false, "print the report as JSON")
	flags.BoolVarP(&r.quiet, "quiet", "q", false, "show no progress, only the result")
	flags.DurationVar(&r.timeout, "timeout", time.Hour, "give up after this `DURATION`, such as 90s or 2h")
	r.connection.register(cmd)
}

func (r *runner) registerConsent(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&r.yes, "yes", "y", false, "destroy without asking")
}

// run does the job against the cluster and prints its report. If inputErr is set, that is the report.
func (r *runner) run(cmd *cobra.Command, inputErr error, do job) error {
	return r.print(cmd, r.report(cmd, inputErr, do))
}

func (r *runner) report(cmd *cobra.Command, inputErr error, do job) report.Report {
	if inputErr != nil {
		return refused(inputErr)
	}
	local, release, err := r.open(cmd)
	if err != nil {
		return refused(err)
	}
	defer release()
	return r.watch(cmd, func(ctx context.Context, opts engine.Options) report.Report { return do(ctx, local, opts) })
}

func refused(err error) report.Report {
	return report.Failure("", explain.Error(err))
}

// watch shows the work's progress. The first signal stops new work, and the second ends the wait for what is running.
func (r *runner) watch(cmd *cobra.Command, do func(context.Context, engine.Options) report.Report) report.Report {
	if r.timeout <= 0 {
		return refused(inputError("--timeout must be more than zero", "give a duration such as 90s or 2h"))
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), r.timeout)
	defer cancel()
	style := styleOf(cmd.ErrOrStderr())
	// Logged requests would tear a live display apart.
	style.Terminal, style.Quiet = style.Terminal && !r.verbose, r.quiet
	progress := console.NewProgress(cmd.ErrOrStderr(), style)
	defer progress.Close()

	stop := make(chan struct{})
	defer onSignals(ctx, func() { progress.Interrupted(); close(stop) }, cancel)()

	confirm := func(doomed report.Report) bool { return r.yes || ask(cmd, doomed, stop) }
	result := do(ctx, engine.Options{Events: progress.Event, Stop: stop, Confirm: confirm})
	if result.Error != nil && result.Error.Code == report.NotConfirmed {
		if result.Error.Hint = "answer y, or give --yes"; !isTerminal(cmd.InOrStdin()) {
			result.Error.Hint = "give --yes: standard input is not a terminal, so seedd cannot ask"
		}
	}
	return result
}

// onSignals answers each signal with the next reaction, until ctx ends. It returns a function that stops catching them.
func onSignals(ctx context.Context, reactions ...func()) func() {
	signals := make(chan os.Signal, len(reactions))
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		for _, react := range reactions {
			select {
			case <-signals:
				react()
			case <-ctx.Done():
				return
			}
		}
	}()
	return func() { signal.Stop(signals) }
}

// ask gets consent on a terminal, and takes anything else for a refusal.
func ask(cmd *cobra.Command, doomed report.Report, stop <-chan struct{}) bool {
	if !isTerminal(cmd.InOrStdin()) {
		return false
	}
	console.Table(cmd.ErrOrStderr(), doomed, styleOf(cmd.ErrOrStderr()))
	cmd.PrintErr("\nDestroy these for good? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-stop:
		return false
	}
}

// print writes the result to standard output and the problems to standard error, and picks the exit status.
func (r *runner) print(cmd *cobra.Command, result report.Report) error {
	out := cmd.OutOrStdout()
	switch {
	case r.json:
		if err := writeJSON(cmd, result); err != nil {
			return err
		}
	case r.table != nil:
		r.table(out, result)
	case len(result.VMs)+len(result.Files) == 0 && result.OK():
		cmd.PrintErrln(cmp.Or(r.empty, "Nothing to do."))
	default:
		console.Table(out, result, styleOf(out))
	}
	console.Problems(cmd.ErrOrStderr(), result, styleOf(cmd.ErrOrStderr()))
	switch {
	case result.Refused():
		return exitInput
	case !result.OK():
		return exitFailed
	}
	return nil
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func styleOf(out io.Writer) console.Style {
	terminal := isTerminal(out) && os.Getenv("TERM") != "dumb"
	return console.Style{Terminal: terminal, Color: terminal && os.Getenv("NO_COLOR") == ""}
}

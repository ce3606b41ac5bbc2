package main

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"seedd/internal/console"
	"seedd/internal/engine"
	"seedd/internal/report"
)

// session is what the commands that send a request share: its way, the time limit, Ctrl-C, consent and the report.
type session struct {
	connection
	server  *string // nil for a command that does not take --server
	json    bool
	quiet   bool
	yes     bool
	timeout time.Duration
	// table, if set, prints the rows for people in place of the usual table.
	table func(io.Writer, report.Report)
	// empty is what to say of a run that went well and has no rows.
	empty string
}

// doer is the engine, or a server that has one.
type doer interface {
	Do(context.Context, engine.Request, engine.Controls) report.Report
}

func (s *session) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&s.json, "json", false, "print the report as JSON")
	flags.BoolVarP(&s.quiet, "quiet", "q", false, "show no progress, only the result")
	flags.DurationVar(&s.timeout, "timeout", time.Hour, "give up after this `DURATION`, such as 90s or 2h")
	s.connection.register(cmd)
}

func (s *session) registerConsent(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&s.yes, "yes", "y", false, "destroy without asking")
}

// run carries the request out and prints its report. If inputErr is set, that is the report.
func (s *session) run(cmd *cobra.Command, req engine.Request, inputErr error) error {
	return s.print(cmd, s.report(cmd, req, inputErr))
}

func (s *session) report(cmd *cobra.Command, req engine.Request, inputErr error) report.Report {
	if s.yes {
		req.Consent = engine.Yes()
	}
	if err := cmp.Or(inputErr, req.Validate()); err != nil {
		return refused(err)
	}
	to, release, err := s.connect(cmd)
	if err != nil {
		return refused(err)
	}
	defer release()
	return s.watch(cmd, to, req)
}

func (s *session) connect(cmd *cobra.Command) (to doer, release func(), err error) {
	if s.serverURL() == "" {
		return s.open(cmd)
	}
	return s.dial(cmd)
}

// watch shows the work's progress. The first signal stops new work, and the second ends the wait for what is running.
func (s *session) watch(cmd *cobra.Command, to doer, req engine.Request) report.Report {
	if err := checkTimeout(s.timeout); err != nil {
		return refused(err)
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), s.timeout)
	defer cancel()
	style := styleOf(cmd.ErrOrStderr())
	// Logged requests would tear a live display apart.
	style.Terminal, style.Quiet = style.Terminal && !s.verbose, s.quiet
	progress := console.NewProgress(cmd.ErrOrStderr(), style)
	defer progress.Close()

	running, stop := context.WithCancel(ctx)
	defer stop()
	stopped := make(chan struct{})
	defer onSignals(ctx, func() { progress.Interrupted(); close(stopped); stop() }, cancel)()

	agreed := s.yes
	confirm := func(doomed report.Report) bool {
		agreed = ask(running, cmd, doomed)
		return agreed
	}
	result := to.Do(ctx, req, engine.Controls{Events: progress.Event, Stop: stopped, Ask: confirm})
	if result.Error != nil && result.Error.Code == report.NotConfirmed {
		switch {
		case agreed: // and the VMs have changed since, which the error says
		case !isTerminal(cmd.InOrStdin()):
			result.Error.Hint = "give --yes: standard input is not a terminal, so seedd cannot ask"
		case ctx.Err() != nil:
			result.Error.Hint = "answer before --timeout has passed, or give --yes"
		default:
			result.Error.Hint = "answer y, or give --yes"
		}
	}
	return result
}

// print writes the result to standard output and the problems to standard error, and picks the exit status.
func (s *session) print(cmd *cobra.Command, result report.Report) error {
	out := cmd.OutOrStdout()
	switch {
	case s.json:
		if err := writeJSON(cmd, result); err != nil {
			return err
		}
	case s.table != nil:
		s.table(out, result)
	case len(result.VMs)+len(result.Files)+len(result.Images) == 0 && result.OK():
		cmd.PrintErrln(cmp.Or(s.empty, "Nothing to do."))
	default:
		console.Table(out, result, styleOf(out))
	}
	if status := conclude(cmd, result); status != exitDone {
		return status
	}
	return nil
}

//go:build unix

package main

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/report"
)

// asker is an engine that only asks for consent.
type asker struct{}

func (asker) Do(_ context.Context, _ engine.Request, controls engine.Controls) report.Report {
	if controls.Ask(report.Report{}) {
		return report.Report{}
	}
	return report.Failure("", report.Errorf(report.NotConfirmed, "no consent"))
}

func TestAQuestionThatNobodyAnswersEndsWithTheTimeLimit(t *testing.T) {
	keyboard, terminal, err := pty.Open()
	must(t, err)
	defer terminal.Close()
	defer keyboard.Close()
	cmd := &cobra.Command{}
	cmd.SetContext(t.Context())
	cmd.SetIn(terminal)
	cmd.SetErr(io.Discard)
	s := session{timeout: time.Nanosecond}
	if got := s.watch(cmd, asker{}, engine.Request{}); got.OK() || !strings.Contains(got.Error.Hint, "--timeout") {
		t.Errorf("got %+v", got.Error)
	}
}

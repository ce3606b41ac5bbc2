package console

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"seedd/internal/report/diagnosis"
)

const commentWidth = 100

// Diagnosis prints what the doctor found.
// Among the commands, every other line is a shell comment, so they paste as a block.
func Diagnosis(out io.Writer, r diagnosis.Report, style Style) {
	for _, check := range r.Checks {
		status := string(check.Status)
		fmt.Fprintf(out, "%s%s%-12s%s\n",
			style.paint(colorOf(status), status), gap(status, 9), check.Name, text(check.Detail))
		if check.Hint != "" {
			fmt.Fprintf(out, "%21s%s\n", "", text(check.Hint))
		}
	}
	s := script{out, style}
	if len(r.Missing) > 0 {
		s.heading("Missing:")
		for _, grant := range r.Missing {
			fmt.Fprintf(out, "  %s: %s\n", text(grant.Path), text(strings.Join(grant.Privileges, ", ")))
			fmt.Fprintf(out, "    %s\n", style.paint(faint, "to "+text(strings.Join(grant.Why, ", "))))
		}
	}
	if len(r.Commands) > 0 {
		s.required(r)
	}
	s.optional(r)
}

type script struct {
	out   io.Writer
	style Style
}

func (s script) heading(title string) { fmt.Fprintf(s.out, "\n%s\n", s.style.paint(bold, title)) }

func (s script) comment(words string) {
	line := "#"
	for word := range strings.FieldsSeq(text(words)) {
		if len(line)+len(word) >= commentWidth && line != "#" {
			fmt.Fprintln(s.out, s.style.paint(faint, line))
			line = "#"
		}
		line += " " + word
	}
	fmt.Fprintln(s.out, s.style.paint(faint, line))
}

func (s script) commands(commands []string) {
	for _, command := range commands {
		fmt.Fprintln(s.out, text(command))
	}
}

func (s script) required(r diagnosis.Report) {
	s.heading("# Required. Run this as root on any node; an error that a role or pool exists already is harmless.")
	for _, note := range r.Notes {
		s.comment(note)
	}
	if len(r.Blanks) > 0 {
		s.comment("First set these shell variables, for what " + r.User + " cannot see yet:")
		for _, blank := range r.Blanks {
			s.comment(blank.Name + ": " + blank.Meaning)
		}
	}
	s.commands(r.Commands)
	if r.RunAgain {
		s.heading("# Then run seedd doctor again: what these grants make visible may need more.")
	}
}

func (s script) optional(r diagnosis.Report) {
	var granted []string
	for _, option := range r.Optional {
		if option.Granted {
			granted = append(granted, option.Name)
		}
	}
	if len(r.Commands) == 0 && slices.ContainsFunc(r.Optional, func(o diagnosis.Option) bool { return !o.Granted }) {
		s.heading("# seedd works without the grants below. To give one, run its commands as root on any node.")
		for _, note := range r.Notes {
			s.comment(note)
		}
	}
	for _, option := range r.Optional {
		if !option.Granted {
			s.heading("# Optional: " + option.Name)
			s.comment("With it, " + option.Buys + ".")
			s.commands(option.Commands)
		}
	}
	if len(granted) > 0 {
		fmt.Fprintln(s.out)
		s.comment("Optional grants in place: " + strings.Join(granted, ", ") + ".")
	}
}

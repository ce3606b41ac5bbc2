package console

import (
	"fmt"
	"io"
	"strings"

	"seedd/internal/report/diagnosis"
)

const commentWidth = 100

// Diagnosis prints a line for each check, and the fix for each that did not pass. The grants that seedd gets by without
// are only named, unless withOptions is set.
// Among the commands, every other line is a comment, so they paste as a block.
func Diagnosis(out io.Writer, r diagnosis.Report, withOptions bool, style Style) {
	line := func(status, name, detail string) {
		fmt.Fprintf(out, "%s%s%-12s%s\n", style.paint(colorOf(status), status), gap(status, 9), name, text(detail))
	}
	for _, check := range r.Checks {
		line(string(check.Status), check.Name, check.Detail)
		if check.Hint != "" && check.Status != diagnosis.Passed {
			fmt.Fprintf(out, "%21s%s\n", "", text(check.Hint))
		}
	}
	names := map[bool][]string{}
	for _, option := range r.Optional {
		names[option.Granted] = append(names[option.Granted], option.Name)
	}
	if granted := names[true]; len(granted) > 0 {
		line("ok", "optional", strings.Join(granted, ", "))
	}
	if lacking := names[false]; len(lacking) > 0 && !withOptions {
		line("off", "optional", strings.Join(lacking, ", ")+"; --optional shows what they buy")
	}
	s := script{out, style}
	if len(r.Commands) > 0 {
		s.required(r)
	}
	if len(names[false]) > 0 && withOptions {
		s.optional(r)
	}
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
	if len(r.Commands) == 0 {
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
}

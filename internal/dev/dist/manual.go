package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// manPages makes a page of each command's help, so that the binary carries no code for it.
func manPages(b binary) (map[string]string, error) {
	pages := map[string]string{}
	return pages, addManPages(pages, b, "cloud-init seeds and VMs on Proxmox VE")
}

// addManPages adds the page of a command, such as image pull, and those of the commands below it.
func addManPages(pages map[string]string, b binary, summary string, command ...string) error {
	help, err := output(nil, b.path, slices.Concat(command, []string{"--help"})...)
	if err != nil {
		return err
	}
	listed, err := output(nil, b.path, slices.Concat([]string{"__complete"}, command, []string{""})...)
	if err != nil {
		return err
	}
	var others []string
	if len(command) > 0 {
		others = []string{pageName(command[:len(command)-1])}
	}
	for _, line := range slices.Sorted(strings.Lines(listed)) {
		word, summary, found := strings.Cut(strings.TrimSpace(line), "\t")
		if !found || word == "help" || strings.HasPrefix(word, "-") {
			continue
		}
		below := slices.Concat(command, []string{word})
		others = append(others, pageName(below))
		if err := addManPages(pages, b, summary, below...); err != nil {
			return err
		}
	}
	pages["man/man1/"+pageName(command)+".1"] = manPage(b, pageName(command), summary, help, others...)
	return nil
}

func pageName(command []string) string {
	return strings.Join(append([]string{"seedd"}, command...), "-")
}

func manPage(b binary, name, summary, help string, others ...string) string {
	description, rest, _ := strings.Cut(help, "\nUsage:\n")
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1 %s \"seedd\"\n.nh\n.ad l\n", strings.ToUpper(name), b.committed.Format(time.DateOnly))
	fmt.Fprintf(&page, ".SH NAME\n%s \\- %s\n", roff(name), roff(summary))
	usage, rest, _ := strings.Cut(rest, "\n\n")
	fmt.Fprintf(&page, ".SH SYNOPSIS\n%s.SH DESCRIPTION\n%s", verbatim(usage), prose(description))
	for _, section := range regexp.MustCompile(`(?m)^(\S.*):\n((?:(?: .*)?\n)+)`).FindAllStringSubmatch(rest, -1) {
		switch title, body := strings.ToUpper(section[1]), strings.TrimRight(section[2], "\n"); title {
		case "EXAMPLES", "ALIASES":
			fmt.Fprintf(&page, ".SH %s\n%s", title, verbatim(body))
		default:
			fmt.Fprintf(&page, ".SH %s\n%s", title, definitions(body))
		}
	}
	fmt.Fprintf(&page, ".SH SEE ALSO\n.BR %s (1)\n", strings.Join(others, " (1),\n.BR "))
	return page.String()
}

// prose fills paragraphs, but for those that are indented.
func prose(text string) (out string) {
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		if regexp.MustCompile(`(?m)^\s`).MatchString(paragraph) {
			out += ".PP\n" + verbatim(paragraph)
		} else {
			out += ".PP\n" + roff(paragraph) + "\n"
		}
	}
	return out
}

func verbatim(text string) string {
	return ".nf\n" + roff(regexp.MustCompile(`(?m)^  `).ReplaceAllString(text, "")) + "\n.fi\n"
}

// definitions sets a table of flags or commands, each followed by its meaning.
func definitions(table string) (out string) {
	for line := range strings.SplitSeq(table, "\n") {
		line = strings.TrimSpace(line)
		gap := " "
		if strings.HasPrefix(line, "-") {
			gap = "  " // A flag's name and value have single spaces between them.
		}
		term, meaning, _ := strings.Cut(line, gap)
		out += fmt.Sprintf(".TP\n\\fB%s\\fR\n%s\n", roff(term), roff(strings.TrimSpace(meaning)))
	}
	return out
}

// roff keeps text as it is typed, so that an example can be pasted.
func roff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`).Replace(text)
	return regexp.MustCompile(`(?m)^\.`).ReplaceAllString(text, `\&.`)
}

package console

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/report"
	"seedd/internal/report/diag"
)

// problem is a warning or an error, and who has it.
type problem struct {
	severity      diag.Severity
	message, hint string
	general       string // the message without what is particular to one subject
	subjects      []string
}

type problems struct {
	list  []*problem
	index map[[3]string]*problem
}

// Problems prints a report's warnings and errors. One that several VMs share is printed once, and so is a fix.
func Problems(out io.Writer, r report.Report, style Style) {
	all := problems{index: map[[3]string]*problem{}}
	for _, warning := range r.Warnings {
		all.add(diag.Warning, warning, "", "", strings.NewReplacer())
	}
	for _, vm := range r.VMs {
		for _, warning := range vm.Warnings {
			all.add(diag.Warning, warning, "", vm.Name, particulars(vm.VMID, vm.Seed))
		}
	}
	for _, vm := range r.VMs {
		all.addError(vm.Error, vm.Name, particulars(vm.VMID, vm.Seed))
	}
	for _, file := range r.Files {
		all.addError(file.Error, file.Name, particulars(0, &file.Seed))
	}
	for _, image := range r.Images {
		// The failure that stopped a run is also the run's own.
		if r.Error == nil || (image.Error != nil && image.Error.Message != r.Error.Message) {
			all.addError(image.Error, "", strings.NewReplacer())
		}
	}
	if r.Error != nil && len(r.Error.Findings) > 0 {
		defer Findings(out, r.Error.Findings, style)
	} else {
		all.addError(r.Error, "", strings.NewReplacer())
	}
	all.print(out, style)
}

// particulars replaces what makes the same problem read differently for each VM.
func particulars(vmid int, seed *report.Seed) *strings.Replacer {
	var pairs []string
	if seed != nil && strings.Contains(seed.VolID, "/") {
		pairs = append(pairs, path.Base(seed.VolID), "SEED")
	}
	if vmid != 0 {
		pairs = append(pairs, "VM "+strconv.Itoa(vmid), "the VM", strconv.Itoa(vmid), "VMID")
	}
	return strings.NewReplacer(pairs...)
}

func (p *problems) addError(err *report.Error, subject string, general *strings.Replacer) {
	if err != nil {
		p.add(diag.Error, err.Message, err.Hint, subject, general)
	}
}

// add never generalises a hint, which may be a command to paste.
func (p *problems) add(severity diag.Severity, message, hint, subject string, general *strings.Replacer) {
	key := [3]string{string(severity), general.Replace(message), hint}
	known := p.index[key]
	if known == nil {
		known = &problem{severity: severity, message: message, general: key[1], hint: hint}
		p.index[key], p.list = known, append(p.list, known)
	} else if known.message != message {
		known.message = known.general
	}
	if subject != "" {
		known.subjects = append(known.subjects, subject)
	}
}

func (p *problems) print(out io.Writer, style Style) {
	first := map[string]int{}
	for i, one := range slices.Backward(p.list) {
		first[string(one.severity)+one.hint] = i
	}
	slices.SortStableFunc(p.list, func(a, b *problem) int {
		return first[string(a.severity)+a.hint] - first[string(b.severity)+b.hint]
	})
	for i, one := range p.list {
		finding := diag.Finding{Severity: one.severity, Message: one.message}
		if len(one.subjects) > 0 {
			finding.Message = nameList(one.subjects) + ": " + one.message
		}
		if i+1 == len(p.list) || p.list[i+1].hint != one.hint {
			finding.Hint = one.hint
		}
		Findings(out, diag.List{finding}, style)
	}
}

// Findings prints the faults of an input.
func Findings(out io.Writer, findings diag.List, style Style) {
	for _, f := range findings {
		label := style.paint(red, "error:")
		if f.Severity == diag.Warning {
			label = style.paint(yellow, "warning:")
		}
		if where := f.Position.String(); where != "" {
			label = text(where) + ": " + label
		}
		fmt.Fprintln(out, label, text(f.Message))
		if f.Hint != "" {
			fmt.Fprintln(out, " ", style.paint(bold, "fix:"), text(f.Hint))
		}
	}
}

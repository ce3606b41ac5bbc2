package console

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/report"
)

// Table prints a report's VMs and files, and a line that sums up a run or a plan.
// For a report without rows it prints nothing.
func Table(out io.Writer, r report.Report, style Style) {
	outcome := "RESULT"
	if isPlan(r) {
		outcome = "ACTION"
	}
	if imageTable(out, r.Images, style); len(r.Images) > 0 && len(r.VMs) > 0 {
		fmt.Fprintln(out)
	}
	grid(out, style, r.VMs, vmColumns(outcome))

	files := filesWorthARow(r)
	if len(files) > 0 && len(r.VMs) > 0 {
		fmt.Fprintln(out)
	}
	grid(out, style, files, []column[report.File]{
		{title: "DISK", cell: keptDisk},
		{title: "FILE", cell: func(f report.File) string { return f.VolID }},
		{title: "NODE", cell: func(f report.File) string { return strings.Join(f.Nodes, ",") }},
		{title: outcome, cell: fileOutcome, verdict: true},
		{title: "NOTE", cell: func(f report.File) string { return f.Reason }},
	})
	if line := summary(r); line != "" {
		fmt.Fprintf(out, "\n%s\n", text(line))
	}
}

func isPlan(r report.Report) bool {
	return slices.ContainsFunc(r.VMs, func(vm report.VM) bool { return vm.Action != "" }) ||
		slices.ContainsFunc(r.Files, func(f report.File) bool { return f.Action != "" })
}

func vmColumns(outcome string) []column[report.VM] {
	return []column[report.VM]{
		{title: "STACK", cell: func(vm report.VM) string { return vm.Stack }},
		{title: "NAME", cell: func(vm report.VM) string { return vm.Name }},
		{title: "VMID", cell: func(vm report.VM) string { return strings.TrimLeft(strconv.Itoa(vm.VMID), "0") }},
		{title: "NODE", cell: func(vm report.VM) string { return vm.Node }},
		{title: outcome, cell: vmOutcome, verdict: true},
		{title: "STATE", cell: func(vm report.VM) string { return string(vm.State) }, verdict: true},
		{title: "STATUS", cell: func(vm report.VM) string { return vm.Status }},
		{title: "TEMPLATE", cell: func(vm report.VM) string { return vm.Template }},
		{title: "EXPIRES", cell: expiry},
		{title: "ADDRESSES", cell: func(vm report.VM) string { return strings.Join(vm.Addresses, ",") }},
		{title: "VERIFIED", cell: verified},
		{title: "NOTE", cell: note},
	}
}

func vmOutcome(vm report.VM) string { return string(vm.Result) + string(vm.Action) }

func keptDisk(f report.File) string {
	if f.Disk == "" {
		return ""
	}
	return f.Disk + " of " + f.Name + "." + f.Stack
}

func fileOutcome(f report.File) string {
	if f.Result == report.Skipped {
		return "kept"
	}
	return string(f.Result) + string(f.Action)
}

func expiry(vm report.VM) string {
	if vm.Expires.IsZero() {
		return ""
	}
	return vm.Expires.Local().Format("2006-01-02 15:04 MST")
}

func verified(vm report.VM) string {
	if vm.Seed == nil {
		return ""
	}
	return vm.Seed.Verified
}

// note says why, and then what. The text of a failure is left to Problems.
func note(vm report.VM) string {
	parts := []string{failure(vm.Error)}
	if vm.RebootNeeded {
		parts = append(parts, "reboot needed")
	}
	// What a failed run set out to do would read as done.
	if vm.Error == nil || (vm.Result == "" && !strings.Contains(vm.Error.Message, vm.Reason)) {
		parts = append(parts, vm.Reason)
	}
	if vm.Error == nil {
		parts = append(parts, changes(vm)...)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func failure(err *report.Error) string {
	switch {
	case err == nil:
		return ""
	case err.Code == report.Drift, err.Code == report.DependencyFailed:
		return err.Message
	}
	return strings.ReplaceAll(string(err.Code), "_", " ")
}

func changes(vm report.VM) []string {
	var parts []string
	if len(vm.Loses) > 0 && vm.Action != "" {
		parts = append(parts, "loses "+strings.Join(vm.Loses, ", "))
	}
	parts = append(parts, vm.Changes...)
	if vm.Seed != nil && (vm.Action == report.Create || vm.Action == report.Replace) {
		storage, _, _ := strings.Cut(vm.Seed.VolID, ":")
		parts = append(parts, "seed on "+storage)
	}
	return parts
}

// filesWorthARow leaves out the seeds that went with their VMs, which the summary counts.
func filesWorthARow(r report.Report) []report.File {
	gone := map[string]bool{}
	for _, vm := range r.VMs {
		gone[vm.Name] = vm.Result == report.Removed
	}
	return slices.DeleteFunc(slices.Clone(r.Files), func(f report.File) bool {
		return f.Result == report.Removed && gone[f.Name] && f.Disk == ""
	})
}

func summary(r report.Report) string {
	var vms, files, disks tally
	reboots, idle := 0, isPlan(r) && !r.HasChanges() && r.OK()
	for _, vm := range r.VMs {
		if vmOutcome(vm) == "" { // a listing
			return ""
		}
		if vm.RebootNeeded {
			reboots++
		}
		idle = idle && !acts(vm.Action)
		vms.add(infinitive(vm.Action) + vmOutcome(vm))
	}
	for _, file := range r.Files {
		switch outcome := infinitive(file.Action) + fileOutcome(file); {
		case outcome == "":
			return ""
		case file.Disk != "":
			disks.add(outcome)
		default:
			files.add(outcome)
		}
	}
	var sentences []string
	if len(r.VMs) > 0 {
		sentences = append(sentences, fmt.Sprintf("%s: %s.", cmp.Or(r.Stack, "VMs"), &vms))
	}
	if counts := files.String(); counts != "" {
		sentences = append(sentences, "Seeds: "+counts+".")
	}
	if counts := disks.String(); counts != "" {
		sentences = append(sentences, "Disks with keep: "+counts+".")
	}
	if reboots > 0 {
		sentences = append(sentences, fmt.Sprintf("Reboot %s for the changes to take effect.", Counted(reboots, "VM")))
	}
	if idle {
		sentences = append(sentences, "Nothing to do.")
	}
	return strings.Join(sentences, " ")
}

// acts is also true of an action that only a newer server knows.
func acts(action report.Action) bool {
	idle := []report.Action{"", report.Keep, report.KeepDrift, report.KeepExtra, report.CannotPlan}
	return !slices.Contains(idle, action)
}

func infinitive(action report.Action) string {
	if acts(action) {
		return "to "
	}
	return ""
}

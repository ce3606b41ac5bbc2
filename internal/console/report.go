package console

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"seedd/internal/report"
)

// Table prints a report's rows.
func Table(out io.Writer, r report.Report, _ Style) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = cmp.Or(text(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	for i, vm := range r.VMs {
		var seed report.Seed
		if vm.Seed != nil {
			seed = *vm.Seed
		}
		var expires string
		if !vm.Expires.IsZero() {
			expires = vm.Expires.Format(time.RFC3339)
		}
		if vm.State != "" {
			if i == 0 {
				row("STACK", "NAME", "VMID", "NODE", "STATE", "STATUS", "TEMPLATE", "EXPIRES")
			}
			row(vm.Stack, vm.Name, strconv.Itoa(vm.VMID), vm.Node, string(vm.State), vm.Status, vm.Template, expires)
			continue
		}
		if i == 0 {
			row("NAME", "VMID", "NODE", "RESULT", "VERIFIED", "ADDRESSES", "NOTE")
		}
		row(vm.Name, strconv.Itoa(vm.VMID), vm.Node, string(vm.Result)+string(vm.Action), seed.Verified,
			strings.Join(vm.Addresses, " "), cmp.Or(strings.Join(vm.Changes, "; "), vm.Reason))
	}
	table.Flush()
	for _, file := range r.Files {
		row(file.VolID, string(file.Result)+string(file.Action), file.Reason)
	}
	table.Flush()
}

// Problems prints a report's warnings and errors.
func Problems(out io.Writer, r report.Report, _ Style) {
	for _, warning := range r.Warnings {
		fmt.Fprintln(out, "warning:", text(warning))
	}
	for _, vm := range r.VMs {
		for _, warning := range vm.Warnings {
			fmt.Fprintf(out, "warning: %s: %s\n", text(vm.Name), text(warning))
		}
		printError(out, vm.Name+": ", vm.Error)
	}
	for _, file := range r.Files {
		printError(out, file.VolID+": ", file.Error)
	}
	printError(out, "", r.Error)
}

func printError(out io.Writer, subject string, err *report.Error) {
	switch {
	case err == nil:
	case len(err.Findings) > 0:
		fmt.Fprintln(out, err.Findings)
	case err.Hint == "":
		fmt.Fprintf(out, "error: %s\n", text(subject+err.Message))
	default:
		fmt.Fprintf(out, "error: %s\n  fix: %s\n", text(subject+err.Message), text(err.Hint))
	}
}

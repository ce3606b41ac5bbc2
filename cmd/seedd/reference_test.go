package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"seedd/internal/dev/manualtest"
)

// leaves returns the commands that have none below them.
func leaves(parent *cobra.Command) (commands []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.HasSubCommands() && cmd.Name() != "completion" {
			commands = append(commands, leaves(cmd)...)
		} else {
			commands = append(commands, cmd)
		}
	}
	return commands
}

func TestReferenceOfCommands(t *testing.T) {
	var rows [][]string
	for _, cmd := range leaves(newRoot()) {
		rows = append(rows, []string{manualtest.Code(cmd.CommandPath()[len("seedd "):]), cmd.Short})
	}
	manualtest.Table(t, "cli.md", "commands", rows)
}

func TestReferenceOfFlags(t *testing.T) {
	var oneVM []string
	for _, flag := range vmFlags() {
		oneVM = append(oneVM, flag.name)
	}
	manualtest.Table(t, "cli.md", "flags", flagRows(t, "up", oneVM...))
	manualtest.Table(t, "service.md", "flags", flagRows(t, "serve", "sim", "scenario", "parallel", "verbose"))
}

func flagRows(t *testing.T, command string, except ...string) (rows [][]string) {
	cmd, _, err := newRoot().Find([]string{command})
	if err != nil {
		t.Fatal(err)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || slices.Contains(except, flag.Name) {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			usage += " (default: " + strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(flag.DefValue) + ")"
		}
		name := strings.TrimSpace("--" + flag.Name + " " + strings.ToUpper(value))
		rows = append(rows, []string{manualtest.Code(name), manualtest.Sentence(usage)})
	})
	return rows
}

func TestReferenceOfErrorCodes(t *testing.T) {
	const code = `Code = "(\w+)"`
	manualtest.Table(t, "troubleshooting.md", "codes",
		manualtest.Commented(t, code, "internal/report", "internal/service/remote"))
	manualtest.Table(t, "service.md", "codes", manualtest.Commented(t, code, "internal/report/wire"))
}

package main

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/report"
	"seedd/internal/report/inventory"
)

func newInventory() *cobra.Command {
	var s session
	var opts inventory.Options
	var stack, host string
	cmd := &cobra.Command{
		Use:   "inventory",
		Short: "List the VMs for Ansible, ssh or Prometheus",
		Long: `Print every marked VM with its address, in another tool's format.
If a node or a running VM's address is out of reach, it prints nothing and fails, lest a tool take a VM for removed.`,
		Example: `  seedd inventory --format ansible
  seedd inventory --format ssh-config --stack shop > ~/.ssh/seedd.conf
  seedd inventory --format prometheus --port 9100`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if opts.Format != inventory.Prometheus {
				warnIdle(cmd, "--format "+string(opts.Format), "port")
			}
			if opts.Format != inventory.Ansible {
				warnIdle(cmd, "--format "+string(opts.Format), "list", "host")
				host = ""
			}
			req := engine.Request{Command: engine.List, Scope: engine.EveryStack(), Addresses: true}
			if cmd.Flags().Changed("stack") {
				req.Scope = engine.WholeStack(stack)
			}
			return printInventory(cmd, s.report(cmd, req, cmp.Or(opts.Validate(), checkStack(stack))), opts, host)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar((*string)(&opts.Format), "format", "ansible", "the `TOOL`: ansible, ssh-config or prometheus")
	flags.StringVar(&stack, "stack", "", "only this `STACK`")
	flags.Uint16Var(&opts.Port, "port", inventory.DefaultPort, "the `PORT` of Prometheus's targets")
	flags.BoolVar(&opts.AllowMissing, "allow-missing", false, "leave out running VMs whose address is not known")
	flags.Bool("list", false, "print all hosts, as Ansible asks of a script; that is the default")
	flags.StringVar(&host, "host", "", "print only the variables of this `HOST`, as Ansible may ask of a script")
	flags.DurationVar(&s.timeout, "timeout", time.Hour, "give up after this `DURATION`, such as 90s or 2h")
	s.connection.register(cmd)
	s.registerServer(cmd)
	tolerate(cmd, "parallel")
	cmd.MarkFlagsMutuallyExclusive("list", "host")
	return cmd
}

func printInventory(cmd *cobra.Command, listing report.Report, opts inventory.Options, host string) error {
	text, missing, err := inventory.Write(listing, opts)
	if len(missing) > 0 {
		listing.Warnings = append(listing.Warnings, "left out, without an address: "+strings.Join(missing, ", "))
	}
	printWarnings(cmd, listing.Warnings...)
	if err != nil {
		return err
	}
	if host == "" {
		_, err = cmd.OutOrStdout().Write(text)
		return err
	}
	var all struct {
		Meta struct{ Hostvars map[string]json.RawMessage } `json:"_meta"`
	}
	if err := json.Unmarshal(text, &all); err != nil || all.Meta.Hostvars[host] == nil {
		return cmp.Or(err, inputError("the inventory has no such host", "write it as VM.STACK"))
	}
	return writeJSON(cmd, all.Meta.Hostvars[host])
}

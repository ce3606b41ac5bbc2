package main

import (
	"github.com/spf13/cobra"

	"seedd/internal/engine"
)

// upFlags are what up and plan share.
type upFlags struct {
	session
	input
	req engine.Request
}

func (f *upFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.req.Prune, "prune", false, "remove the stack's VMs that the manifest does not name")
	cmd.Flags().BoolVar(&f.req.Start, "start", false, "start finished VMs that are stopped")
	registerOnly(cmd, &f.req.Only)
	registerList(cmd, &f.req.Rebuild, "replace", "rebuild the VM or group of this `NAME` although nothing changed")
	f.session.register(cmd)
	f.registerServer(cmd)
	f.input.register(cmd)
}

func (f *upFlags) request(cmd *cobra.Command, args []string) (req engine.Request, err error) {
	req = f.req
	req.Command = engine.Up
	req.Scope, req.Source, err = f.wanted(cmd, args, f.serverURL() != "")
	return req, err
}

func newUp() *cobra.Command {
	var f upFlags
	cmd := &cobra.Command{
		Use:   "up [MANIFEST...]",
		Short: "Create and update VMs until the cluster matches a manifest",
		Long: `Build, place and verify each VM's seed, clone the VM, attach the seed and start it.
What exists is left alone or changed in place, and what an interrupted run began is finished.`,
		Example: `  seedd up web.yaml
  seedd up --sim web.yaml
  seedd up web.yaml --var domain=example.org --prune --yes
  seedd up --name web --image debian-13
  seedd up --name web --template debian-12 --user-data web.yaml --wait address`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req, err := f.request(cmd, args)
			return f.run(cmd, req, err)
		},
	}
	f.registerConsent(cmd)
	f.register(cmd)
	return cmd
}

func newPlan() *cobra.Command {
	var f upFlags
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "plan [MANIFEST...]",
		Short: "Show what up would do, and change nothing",
		Example: `  seedd plan web.yaml
  seedd plan web.yaml --prune --json
  seedd plan web.yaml --exit-code   # status 3 if there are changes`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req, err := f.request(cmd, args)
			req.DryRun = true
			result := f.report(cmd, req, err)
			if err := f.print(cmd, result); err != nil || !exitCode || !result.HasChanges() {
				return err
			}
			return exitChanges
		},
	}
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with status 3 if there are changes")
	f.register(cmd)
	tolerate(cmd, "parallel")
	return cmd
}

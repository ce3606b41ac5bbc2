package main

import (
	"github.com/spf13/cobra"

	"seedd/internal/console"
	"seedd/internal/engine"
	"seedd/internal/report"
)

func newAdopt() *cobra.Command {
	var s session
	var in input
	var yes bool
	req := engine.Request{Command: engine.Adopt}
	cmd := &cobra.Command{
		Use:   "adopt MANIFEST --vm NAME --vmid ID",
		Short: "Take over a VM that seedd did not make, without changing its guest",
		Long: `Show what the next up would do to the VM, ask, and then give it the stack's mark and tags.
It keeps its name, its hardware and its own cloud-init drive or seed, so its next boot is no first boot.`,
		Example: "  seedd adopt shop.yaml --vm db --vmid 104\n  seedd adopt shop.yaml --vm db --vmid 104 --dry-run",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req.Scope, req.Source, err = in.wanted(cmd, args, s.serverURL() != "")
			preview := req
			preview.DryRun = true
			planned := s.report(cmd, preview, err)
			if req.DryRun || !planned.HasChanges() {
				return s.print(cmd, planned)
			}
			console.Table(cmd.ErrOrStderr(), planned, styleOf(cmd.ErrOrStderr()))
			if !yes && !newPrompter(cmd).agrees(cmd.Context(), "\nAdopt it?") {
				return s.print(cmd, report.Failure(planned.Stack,
					report.Errorf(report.NotConfirmed, "nothing was changed").Fix("answer y, or give --yes")))
			}
			req.Consent = engine.Consent{Limited: true, Only: []string{engine.ConsentName(planned.VMs[0])}}
			return s.run(cmd, req, nil)
		},
	}
	registerList(cmd, &req.Only, "vm", "the `NAME` that the VM has in the manifest")
	cmd.Flags().IntVar(&req.VMID, "vmid", 0, "the VM's `ID`")
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "only show what the next up would do")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "adopt without asking")
	s.register(cmd)
	s.registerServer(cmd)
	in.registerManifest(cmd)
	tolerate(cmd, "parallel")
	return cmd
}

// Command seedd gives Proxmox VE guests their own cloud-init data, with nothing but an API token.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"seedd/internal/report"
)

func main() {
	root := newRoot()
	understood := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := checkFlags(cmd, os.Args[1:])
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(context.Background())
	if _, explained := errors.AsType[*report.Error](err); err != nil && !understood && !explained {
		err = usageError(cmd, err)
	}
	os.Exit(exitCode(cmd, err))
}

func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "seedd",
		Short: "Cloud-init seeds and VMs on Proxmox VE, with nothing but an API token",
		Long: `seedd builds cloud-init seed ISOs, places and verifies them on Proxmox VE storage,
clones VMs and attaches the seeds. Every command is safe to kill and safe to run again.

It reaches the cluster as seedd setup saved it, or by PROXMOX_VE_ENDPOINT (https://pve1.example.org:8006) and
PROXMOX_VE_API_TOKEN (user@realm!name=secret).
PROXMOX_VE_CA_FILE or PROXMOX_VE_FINGERPRINT makes it trust the certificate.

Exit status: 0 done; 1 failed or drifted, wholly or in part; 2 the input is wrong and nothing was changed.`,
		Example: `  seedd up --sim web.yaml     # try a manifest on a simulated cluster
  seedd doctor web.yaml       # check the connection and the token
  seedd up web.yaml           # create what is missing
  seedd down web.yaml         # remove it again`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addGroup(root, "Manage VMs:", newUp(), newPlan(), newDown(), newStart(), newStop(), newRestart(), newLs(),
		newAdopt(), newGC(),
		newImage())
	addGroup(root, "Reach VMs:", newSSH(), newLogs(), newInventory())
	addGroup(root, "Work with seeds alone:", newCheck(), newRender(), newBuild(), newPush())
	addGroup(root, "Set up and run:", newSetup(), newDoctor(), newServe(), newJobs(), newSim())
	root.AddCommand(newHealth(), newSchema(), newVersion())
	addVersionFlag(root)
	completeFlags(root)
	addCompletion(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

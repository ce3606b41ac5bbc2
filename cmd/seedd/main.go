// Command seedd gives Proxmox VE guests their own cloud-init data, with nothing but an API token.
package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"
)

func main() {
	root := newRoot()
	cmd, err := root.ExecuteContextC(context.Background())
	os.Exit(exitCode(cmd, err))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "seedd",
		Short: "Cloud-init seeds and VMs on Proxmox VE, with nothing but an API token",
		Long: `seedd builds cloud-init seed ISOs, places and verifies them on Proxmox VE storage,
clones VMs and attaches the seeds. Every command is safe to kill and safe to run again.

Exit status: 0 done; 1 failed or drifted, wholly or in part; 2 the input is wrong and nothing was changed.`,
		Example: `  seedd up --sim web.yaml     # try a manifest on a simulated cluster
  seedd doctor web.yaml       # check the connection and the token
  seedd up web.yaml           # create what is missing
  seedd down web.yaml         # remove it again`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		newCheck(),
		newRender(),
		newBuild(),
		newSchema(),
		newVersion(),
	)
	return root
}

package main

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"seedd/internal/manifest/yamldoc"
	"seedd/internal/pvesim"
	"seedd/internal/service/atomicfile"
)

func newSim() *cobra.Command {
	var listen, envFile, scenario string
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Serve a simulated Proxmox VE cluster",
		Long: `Serve a simulated Proxmox VE cluster over HTTPS, until interrupted. It keeps its state in memory.
Once it is ready, it writes the variables that point seedd at it.`,
		Example: `  seedd sim --env-file sim.env    # then, in another shell:
  set -a; . ./sim.env; set +a
  seedd up web.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, _, err := net.SplitHostPort(listen); err != nil {
				return inputError(fmt.Sprintf("--listen %q is no address with a port", listen),
					"write it like 127.0.0.1:8006")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			cluster, err := simulate(scenario, listen)
			if err != nil {
				return err
			}
			defer cluster.Close()
			dir, err := os.MkdirTemp("", "seedd-sim-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			if err := announce(cmd, cluster, filepath.Join(dir, "ca.pem"), envFile); err != nil {
				return err
			}
			cmd.PrintErrln("A simulated cluster is serving at", cluster.Endpoint())
			<-ctx.Done()
			return nil
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:0", "the first node's `ADDRESS`; the others get free ports")
	cmd.Flags().StringVar(&envFile, "env-file", "", "write the variables to `FILE`, and not to standard output")
	cmd.Flags().StringVar(&scenario, "scenario", "", "the `FILE` that describes the cluster")
	return cmd
}

// simulation is a simulated cluster, and a mirror for it to get images from.
type simulation struct {
	*pvesim.Cluster
	mirror *sampleMirror
}

func (s *simulation) Close() {
	s.Cluster.Close()
	s.mirror.Close()
}

func loadScenario(file string) (pvesim.Scenario, error) {
	if file == "" {
		return pvesim.Default(), nil
	}
	scenario, err := pvesim.Load(file)
	if err == nil {
		return scenario, nil
	}
	text, unread := readLimited(file)
	if unread != nil {
		return scenario, unreadable("the scenario", file, unread)
	}
	// The manifest's parser names the cause of a fault of syntax.
	if _, faults := yamldoc.ParseAll(file, text); len(faults) > 0 {
		return scenario, faults
	}
	return scenario, inputError(err.Error(), "")
}

func simulate(scenarioFile, listen string) (*simulation, error) {
	scenario, err := loadScenario(scenarioFile)
	if err != nil {
		return nil, err
	}
	cluster, err := pvesim.New(scenario)
	if err != nil {
		return nil, inputError(err.Error(), "")
	}
	s := &simulation{Cluster: cluster}
	if err = cluster.Listen(listen); err == nil {
		s.mirror, err = serveSampleMirror(cluster)
	}
	if err != nil {
		cluster.Close()
		return nil, err
	}
	return s, nil
}

// announce writes the variables by rename, so that whoever waits for the file never reads half of it.
func announce(cmd *cobra.Command, cluster *simulation, caFile, envFile string) error {
	if err := os.WriteFile(caFile, cluster.CA(), 0o600); err != nil {
		return err
	}
	variables := fmt.Sprintf("PROXMOX_VE_ENDPOINT=%s\nPROXMOX_VE_API_TOKEN=%s\nPROXMOX_VE_CA_FILE=%s\n%s=%s\n",
		cluster.Endpoint(), cluster.Token(), caFile, mirrorVariable, cluster.mirror.url)
	if envFile == "" {
		_, err := fmt.Fprint(cmd.OutOrStdout(), variables)
		return err
	}
	// A link or a device, such as /dev/stdout, must not be replaced.
	if info, err := os.Lstat(envFile); err == nil && !info.Mode().IsRegular() {
		return unwritable(envFile, os.WriteFile(envFile, []byte(variables), 0o600))
	}
	return unwritable(envFile, atomicfile.Write(envFile, []byte(variables), 0o600))
}

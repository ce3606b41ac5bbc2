package main

import (
	"cmp"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/engine/image"
	"seedd/pve"
)

// poolVariable names the pool of VMs whose manifest names none.
const poolVariable = "SEEDD_POOL"

// connection is how a command reaches its cluster: by the environment, by what setup saved, or by simulating one.
type connection struct {
	sim      bool
	scenario string
	parallel int
	verbose  bool
	pool     string // set by config
	// requestLog, if set, takes the requests to Proxmox in place of a log of their own.
	requestLog *slog.Logger
	web        image.Web // set by config
}

func (c *connection) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&c.sim, "sim", false, "use a throw-away simulated cluster")
	flags.StringVar(&c.scenario, "scenario", "", "with --sim, the `FILE` that describes that cluster")
	flags.IntVar(&c.parallel, "parallel", 0,
		"work on at most `N` VMs at once (default: as many as the cluster's locks allow)")
	c.registerVerbose(cmd)
}

func (c *connection) registerVerbose(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.verbose, "verbose", "v", false, "log every request, without its parameters or credentials")
}

// open returns the engine, and a function that releases it.
func (c *connection) open(cmd *cobra.Command) (*engine.Engine, func(), error) {
	if c.parallel < 0 {
		return nil, nil, inputError("--parallel cannot be negative", "give 1 or more, or leave it out")
	}
	client, release, err := c.client(cmd)
	if err != nil {
		return nil, nil, err
	}
	e := engine.New(client, c.parallel)
	e.Web = c.web
	e.DefaultPool = c.pool
	return e, release, nil
}

func (c *connection) client(cmd *cobra.Command) (*pve.Client, func(), error) {
	cfg, stopSim, err := c.config(cmd)
	if err != nil {
		return nil, nil, err
	}
	cfg.Logger = c.logger(cmd)
	client, err := pve.New(cfg)
	if err != nil {
		stopSim()
		return nil, nil, inputError(err.Error(), "")
	}
	return client, func() { client.Close(); stopSim() }, nil
}

func (c *connection) logger(cmd *cobra.Command) *slog.Logger {
	if !c.verbose {
		return nil
	}
	return cmp.Or(c.requestLog,
		slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelDebug})))
}

func (c *connection) config(cmd *cobra.Command) (cfg pve.Config, stopSim func(), err error) {
	if !c.sim {
		if c.scenario != "" {
			return cfg, nil, inputError("--scenario describes a simulated cluster", "add --sim")
		}
		getenv, err := environment()
		if err != nil {
			return cfg, nil, err
		}
		if c.web.Mirror = os.Getenv(mirrorVariable); c.web.Check() != nil {
			return cfg, nil, inputError(mirrorVariable+" is wrong", c.web.Check().Error())
		}
		if cfg, err = pve.ConfigFromEnv(getenv); err != nil {
			return cfg, nil, inputError(err.Error(),
				"or run seedd setup URL; to try seedd without a cluster, add --sim")
		}
		c.pool = strings.TrimSpace(getenv(poolVariable))
		return cfg, func() {}, nil
	}
	cluster, err := simulate(c.scenario, "127.0.0.1:0")
	if err != nil {
		return cfg, nil, err
	}
	c.web.Mirror = cluster.mirror.url
	cmd.PrintErrln("Using a simulated cluster, which is thrown away at the end. Nothing real is touched.")
	return pve.Config{
		Endpoints: []string{cluster.Endpoint()}, Token: cluster.Token(), Fingerprints: []string{cluster.Fingerprint()},
	}, cluster.Close, nil
}

package main

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/service/remote"
)

// target is what up, plan, down and ls work through: the engine, or a server that has one.
type target interface {
	Up(context.Context, *manifest.Stack, engine.Options) report.Report
	Plan(context.Context, *manifest.Stack, engine.Options) report.Report
	Down(ctx context.Context, stack string, vms []manifest.VM, opts engine.Options) report.Report
	List(ctx context.Context, stack string) report.Report
}

// targetJob is the work of a command that takes --server.
type targetJob func(context.Context, target, engine.Options) report.Report

// serverRunner is the runner of the commands that take --server.
type serverRunner struct {
	runner
	server  string
	command remote.Command
}

func (r *serverRunner) register(cmd *cobra.Command) {
	r.runner.register(cmd)
	cmd.Flags().StringVar(&r.server, "server", "", "work through the seedd server at `URL`, with SEEDD_API_TOKEN (also SEEDD_SERVER)")
	for _, local := range []string{"sim", "scenario", "parallel"} {
		cmd.MarkFlagsMutuallyExclusive("server", local)
	}
}

// url is empty for a local run. --sim promises to touch nothing real, so it wins over the environment.
func (r *serverRunner) url() string {
	if r.sim || r.scenario != "" {
		return ""
	}
	return cmp.Or(r.server, os.Getenv("SEEDD_SERVER"))
}

// loadFrom returns the checked stack, and keeps what a server would need of it.
func (r *serverRunner) loadFrom(in *input, cmd *cobra.Command, args []string) (stack *manifest.Stack, err error) {
	if r.url() == "" {
		return in.load(cmd, args, false)
	}
	stack, r.command.Manifest, r.command.File, err = in.inline(cmd, args)
	return stack, err
}

func (r *serverRunner) run(cmd *cobra.Command, inputErr error, do targetJob) error {
	return r.print(cmd, r.report(cmd, inputErr, do))
}

func (r *serverRunner) report(cmd *cobra.Command, inputErr error, do targetJob) report.Report {
	if inputErr != nil || r.url() == "" {
		return r.runner.report(cmd, inputErr, func(ctx context.Context, to *engine.Engine, opts engine.Options) report.Report {
			return do(ctx, to, opts)
		})
	}
	client, err := dial(r.url())
	if err != nil {
		return refused(err)
	}
	defer client.Close()
	r.command.Client, r.command.Yes = client, r.yes
	return r.watch(cmd, func(ctx context.Context, opts engine.Options) report.Report { return do(ctx, r.command, opts) })
}

func dial(server string) (client *remote.Client, err error) {
	var ca []byte
	if file := os.Getenv("SEEDD_CA_FILE"); file != "" {
		if ca, err = readLimited(file); err != nil {
			return nil, unreadable("SEEDD_CA_FILE", file, err)
		}
	}
	if client, err = remote.New(server, os.Getenv("SEEDD_API_TOKEN"), ca); err != nil {
		return nil, inputError(err.Error(), "")
	}
	return client, nil
}

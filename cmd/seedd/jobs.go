package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"seedd/internal/console"
	"seedd/internal/report/wire"
	"seedd/internal/service/remote"
)

func newJobs() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List, follow and cancel the jobs of a seedd server",
		Example: `  seedd jobs ls --state failed
  seedd jobs show 01a2ab6c-198d-7b8b-8feb-887e07b415f9 --follow`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newJobsLs(), newJobsShow(), newJobsCancel())
	return cmd
}

// onServer gives cmd the flags that all of jobs' commands have, and runs it with a client.
func (s *session) onServer(cmd *cobra.Command, run func(*remote.Client, []string) error) *cobra.Command {
	s.server = cmd.Flags().String("server", "", "the seedd server's `URL`, with SEEDD_API_TOKEN (also SEEDD_SERVER)")
	cmd.Flags().BoolVar(&s.json, "json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if s.serverURL() == "" {
			return inputError("only a server has jobs", "give --server, or set SEEDD_SERVER")
		}
		client, release, err := s.dial(cmd)
		if err != nil {
			return err
		}
		defer release()
		return run(client, args)
	}
	return cmd
}

func newJobsLs() *cobra.Command {
	var s session
	cmd := &cobra.Command{
		Use:     "ls",
		Short:   "List jobs, newest first",
		Example: `  seedd jobs ls --stack shop --state running`,
		Args:    cobra.NoArgs,
	}
	stack := cmd.Flags().String("stack", "", "only the jobs of the stack `NAME`")
	state := cmd.Flags().String("state", "", "only jobs in `STATE`: queued, running, succeeded, failed or cancelled")
	limit := cmd.Flags().Int("limit", 50, "at most `N` jobs")
	return s.onServer(cmd, func(client *remote.Client, _ []string) error {
		for _, name := range []string{"stack", "state"} {
			if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
				return inputError("--"+name+" is empty", "give it a value, or leave it out")
			}
		}
		if *limit < 1 {
			return inputError("--limit must be more than zero", "")
		}
		jobs, err := client.Jobs(cmd.Context(), *stack, wire.State(*state), *limit)
		switch {
		case err != nil:
			return err
		case s.json:
			return writeJSON(cmd, wire.JobPage{Jobs: jobs})
		case len(jobs) == 0:
			cmd.PrintErrln("No job was found.")
		}
		console.Jobs(cmd.OutOrStdout(), jobs, styleOf(cmd.OutOrStdout()))
		return nil
	})
}

func newJobsShow() *cobra.Command {
	var s session
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show a job and its report",
		Long: `Show a job and, once it has ended, its report.
With --follow, the exit status is 0 only if the job succeeded. Ctrl-C leaves the job running.`,
		Example: `  seedd jobs show 01a2ab6c-198d-7b8b-8feb-887e07b415f9 --follow`,
		Args:    cobra.ExactArgs(1),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "show the job's progress until it ends")
	return s.onServer(cmd, func(client *remote.Client, args []string) error {
		job, err := client.Job(cmd.Context(), args[0])
		if err == nil && *follow {
			job, err = followJob(cmd, client, job)
		}
		if err == nil {
			err = s.printJob(cmd, job)
		}
		if err == nil && *follow && job.State != wire.Succeeded {
			return exitFailed
		}
		return err
	})
}

func newJobsCancel() *cobra.Command {
	var s session
	cmd := &cobra.Command{
		Use:   "cancel ID",
		Short: "Cancel a job, and wait for it to end",
		Long: `Cancel a job. A running one starts nothing new, and ends when its Proxmox tasks have. What it made stays.
The exit status is 1 if the job ended in another way first.`,
		Example: `  seedd jobs cancel 01a2ab6c-198d-7b8b-8feb-887e07b415f9`,
		Args:    cobra.ExactArgs(1),
	}
	return s.onServer(cmd, func(client *remote.Client, args []string) error {
		job, err := client.Cancel(cmd.Context(), args[0])
		if err == nil && !job.Ended() {
			job, err = followJob(cmd, client, job)
		}
		if err == nil {
			err = s.printJob(cmd, job)
		}
		if err == nil && job.State != wire.Cancelled {
			cmd.PrintErrf("The job was not cancelled: it had %s.\n", job.State)
			return exitFailed
		}
		return err
	})
}

func followJob(cmd *cobra.Command, client *remote.Client, job wire.Job) (wire.Job, error) {
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	defer onSignals(ctx, cancel)()
	progress := console.NewProgress(cmd.ErrOrStderr(), styleOf(cmd.ErrOrStderr()))
	defer progress.Close()
	return client.Follow(ctx, job, progress.Event)
}

func (s *session) printJob(cmd *cobra.Command, job wire.Job) error {
	if s.json {
		return writeJSON(cmd, job)
	}
	out := cmd.OutOrStdout()
	console.Jobs(out, []wire.Job{job}, styleOf(out))
	if job.Report != nil {
		fmt.Fprintln(out)
		console.Table(out, *job.Report, styleOf(out))
		console.Problems(cmd.ErrOrStderr(), *job.Report, styleOf(cmd.ErrOrStderr()))
	}
	return nil
}

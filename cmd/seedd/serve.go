package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"seedd/api"
	"seedd/internal/engine/explain"
	"seedd/internal/service"
	"seedd/internal/service/jobs"
	"seedd/internal/service/runner"
	"seedd/internal/service/watch"
)

// softMemoryLimit keeps the garbage of large seeds from doubling what the service holds.
const softMemoryLimit = 256 << 20

type serveFlags struct {
	connection
	service.Config
	drain     time.Duration
	logFormat string
}

func newServe() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the HTTP API, a watched directory and a status page",
		Long: `Accept jobs over HTTP and from a watched directory, and keep them through restarts.
The API's token is SEEDD_ADMIN_TOKEN, or those of --tokens-file, or else one that is written to the data directory.
SIGHUP reads the tokens file again.
SIGTERM lets running jobs finish; any that are left resume at the next start.`,
		Example: `  seedd serve --sim
  seedd serve --data-dir /var/lib/seedd --watch /srv/seedd
  seedd serve --listen :8443 --tls-cert cert.pem --tls-key key.pem --tokens-file tokens.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.serve(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.Listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on")
	flags.StringVar(&f.TLSCert, "tls-cert", "", "serve HTTPS with the certificate in `FILE`")
	flags.StringVar(&f.TLSKey, "tls-key", "", "the `FILE` with that certificate's key")
	flags.StringVar(&f.DataDir, "data-dir", "",
		"the `DIR` for jobs and the token (default: $STATE_DIRECTORY, or seedd in ~/.local/state)")
	flags.StringVar(&f.Database, "database", "",
		"keep jobs in PostgreSQL at `URL`, which replicas can share (also SEEDD_DATABASE)")
	flags.StringVar(&f.TokensFile, "tokens-file", "", "accept the scoped tokens in `FILE`")
	flags.StringVar(&f.Watch, "watch", "", "apply the manifests that appear in `DIR`")
	flags.DurationVar(&f.Settle, "settle", watch.DefaultSettle, "how long a dropped file must stay unchanged")
	flags.StringArrayVar(&f.VarFiles, "var-file", nil, "give every watched manifest the vars in `FILE`; repeatable")
	flags.DurationVar(&f.Reconcile, "reconcile", 0,
		"plan every watched manifest again at this `INTERVAL`, and mend what needs no destroy")
	flags.IntVar(&f.Workers, "workers", jobs.DefaultWorkers, "run at most `N` jobs at once")
	flags.IntVar(&f.QueueLimit, "queue-limit", jobs.DefaultLimit, "refuse new jobs while `N` are queued or running")
	flags.DurationVar(&f.Timeout, "timeout", runner.DefaultTimeout, "how long a job may run")
	flags.DurationVar(&f.Keep, "keep", jobs.DefaultKeep, "how long ended jobs are kept")
	flags.DurationVar(&f.drain, "drain", time.Minute, "how long running jobs get after SIGTERM")
	flags.StringVar(&f.logFormat, "log-format", "text", "the log's `FORMAT`: text or json")
	f.register(cmd)
	return cmd
}

func (f *serveFlags) serve(cmd *cobra.Command) (err error) {
	if err := f.check(cmd); err != nil {
		return err
	}
	if f.Log, err = f.newLog(cmd); err != nil {
		return err
	}
	f.requestLog = f.Log
	f.readAdminToken()
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)
	ctx, drain, stop := f.onSignals(cmd.Context())
	defer stop()
	engine, release, err := f.open(cmd)
	if err != nil {
		return err
	}
	defer release()
	f.Engine = engine
	forget, err := f.chooseStore()
	if err != nil {
		return err
	}
	defer forget()
	if f.Database != "" && (f.Token != "" || f.TokensFile != "") {
		warnIdle(cmd, "serve with a database and a token", "data-dir")
	}
	opened, err := service.Open(ctx, f.Config)
	if err != nil {
		return err
	}
	go f.tryProxmox(ctx)
	go onEach(ctx, hangUps, opened.ReloadTokens)
	return opened.Run(ctx, drain, api.NewServer(api.Config{
		Engine: f.Engine, Log: f.Log,
		Queue: opened.Queue, Tokens: opened.Tokens, Metrics: opened.Metrics,
		Troubles: opened.Troubles, Ready: opened.Ready, Closing: opened.Closing,
	}))
}

func (f *serveFlags) check(cmd *cobra.Command) error {
	if f.Workers < 1 || f.Workers > jobs.MaxWorkers || f.QueueLimit < 1 || min(f.Timeout, f.Keep, f.Settle) <= 0 ||
		min(f.drain, f.Reconcile) < 0 {
		return inputError("a limit is out of range", fmt.Sprintf("--workers takes 1 to %d, --drain and --reconcile "+
			"0 or more, and --queue-limit, --timeout, --keep and --settle more than 0", jobs.MaxWorkers))
	}
	if f.Watch != "" {
		return nil
	}
	if len(f.VarFiles) > 0 || f.Reconcile > 0 {
		return inputError("--var-file and --reconcile are for a watched directory", "give --watch DIR")
	}
	warnIdle(cmd, "serve without --watch", "settle")
	return nil
}

// readAdminToken falls back on the client's variable, which the first release used for both.
func (f *serveFlags) readAdminToken() {
	for _, f.TokenName = range []string{"SEEDD_ADMIN_TOKEN", "SEEDD_API_TOKEN"} {
		if f.Token = strings.TrimSpace(os.Getenv(f.TokenName)); f.Token != "" {
			break
		}
	}
	if f.Token != "" && f.TokenName == "SEEDD_API_TOKEN" {
		f.Log.Warn("SEEDD_API_TOKEN is taken for the token that may do everything; name it SEEDD_ADMIN_TOKEN")
	}
}

// tryProxmox shows a wrong endpoint or token at the start, and not only with the first job.
func (f *serveFlags) tryProxmox(ctx context.Context) {
	if failure := explain.Error(f.Engine.Ping(ctx)); failure != nil && ctx.Err() == nil {
		f.Log.Warn("cannot use Proxmox yet", "code", failure.Code, "error", failure.Message, "hint", failure.Hint)
	}
}

func (f *serveFlags) newLog(cmd *cobra.Command) (*slog.Logger, error) {
	opts := &slog.HandlerOptions{}
	if f.verbose {
		opts.Level = slog.LevelDebug
	}
	switch f.logFormat {
	case "text":
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), opts)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), opts)), nil
	}
	return nil, inputError("--log-format is neither text nor json", "")
}

// chooseStore fills in the defaults. A simulated cluster gets none of them, lest it take the jobs of a real one.
func (f *serveFlags) chooseStore() (forget func(), err error) {
	if f.sim && f.DataDir == "" {
		f.DataDir, err = os.MkdirTemp("", "seedd-serve-")
		return func() { _ = os.RemoveAll(f.DataDir) }, err
	}
	if !f.sim {
		f.Database = cmp.Or(f.Database, os.Getenv("SEEDD_DATABASE"))
		f.DataDir = cmp.Or(f.DataDir, os.Getenv("STATE_DIRECTORY"))
	}
	if f.DataDir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, inputError("there is no home directory to keep jobs in", "give --data-dir")
		}
		f.DataDir = filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "seedd")
	}
	return func() {}, nil
}

// onSignals closes drain at the first signal, and ends ctx at the second or when the time to drain is over.
func (f *serveFlags) onSignals(parent context.Context) (ctx context.Context, drain <-chan struct{}, stop func()) {
	ctx, cancel := context.WithCancel(parent)
	draining := make(chan struct{})
	beginDrain := func() {
		f.Log.Info("stopping once the running jobs have ended; signal again to leave them for the next start",
			"at_most", f.drain.String())
		close(draining)
		time.AfterFunc(f.drain, cancel)
	}
	context.AfterFunc(ctx, onSignals(ctx, beginDrain, cancel))
	return ctx, draining, cancel
}

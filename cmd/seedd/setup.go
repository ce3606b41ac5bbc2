package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"seedd/internal/console"
	"seedd/internal/engine/explain"
	"seedd/internal/engine/setup"
	"seedd/internal/report"
	"seedd/internal/report/diag"
)

// tokenNameFile keeps the token's name from before the token is made, so that a killed run leaves no second one.
const tokenNameFile = "token-name"

// setUp is what setup --json prints.
type setUp struct {
	Endpoint    string   `json:"endpoint"`
	Fingerprint string   `json:"fingerprint,omitempty"`
	TokenID     string   `json:"token_id"`
	Pool        string   `json:"pool"`
	File        string   `json:"file,omitempty"`
	Changes     []string `json:"changes,omitempty"`
	Commands    []string `json:"commands,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
}

type setupFlags struct {
	setup.Wish
	connection
	admin, fingerprint, caFile string
	yes, print, json           bool

	prompter
	earlier saved // what was saved before this run, for whatever cluster
}

func newSetup() *cobra.Command {
	var f setupFlags
	cmd := &cobra.Command{
		Use:   "setup URL",
		Short: "Make a token with an administrator's login, and save the connection",
		Long: `Show the certificate, log in once, say what is missing, and with consent make a user, roles, a pool,
grants and a token with the least privileges that seedd needs. The connection is saved for the other commands; the
password is not. Running it again mends what is missing.

Without a terminal, standard input has the password, and on a second line the second factor if there is one.`,
		Example: `  seedd setup https://pve1.example.org:8006
  seedd setup https://pve1.example.org:8006 --storage ceph --bridge vmbr1 --template debian-12
  seedd setup https://pve1.example.org:8006 --ca-file pve-root-ca.pem --yes < password.txt
  seedd setup https://pve1.example.org:8006 --print`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.prompter = newPrompter(cmd)
			result, err := f.run(args[0])
			if err != nil {
				return alsoAsJSON(cmd, err, f.json)
			}
			return f.show(result)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.admin, "admin", "", "the administrator's `LOGIN` (default: asked, or root@pam)")
	flags.StringVar(&f.fingerprint, "fingerprint", "", "trust the certificate with this `SHA256`, without asking")
	flags.StringVar(&f.caFile, "ca-file", "", "trust the certificates in `FILE`")
	flags.StringVar(&f.User, "user", "", "the `USER` to make (default: seedd@pve)")
	flags.StringVar(&f.TokenName, "token-name", "", "the token's `NAME` (default: one of this machine's own)")
	flags.StringVar(&f.Pool, "pool", "", "the `POOL` to make, which new VMs join (default: seedd)")
	flags.StringSliceVar(&f.Storages, "storage", nil, "a `STORAGE` for disks (repeatable; default: a shared one)")
	flags.StringVar(&f.SeedStorage, "seed-storage", "", "the `STORAGE` for seeds (default: a shared one)")
	flags.StringVar(&f.ImageStorage, "image-storage", "", "the `STORAGE` that images pass through")
	flags.BoolVar(&f.NoImport, "no-import", false, "do not turn on the content type import for a storage")
	flags.StringSliceVar(&f.Bridges, "bridge", nil, "a `BRIDGE`, or ZONE/VNET, for NICs (repeatable; default: vmbr0)")
	flags.StringSliceVar(&f.Templates, "template", nil, "an existing template to allow, by `NAME` or VMID (repeatable)")
	flags.BoolVarP(&f.yes, "yes", "y", false, "make the changes without asking")
	flags.BoolVar(&f.print, "print", false, "only print the commands, for an administrator to run on a node")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	f.registerVerbose(cmd)
	return cmd
}

func (f *setupFlags) run(address string) (result setUp, err error) {
	if result.Endpoint, err = endpointOf(address); err != nil {
		return result, err
	}
	f.earlier, _ = readSaved() // a damaged one is replaced
	f.fillIn(result.Endpoint)
	if err := f.Validate(); err != nil {
		return result, err
	}
	result.TokenID, result.Pool = f.User+"!"+f.TokenName, f.Pool
	if f.print {
		warnIdle(f.cmd, "setup --print", "admin", "fingerprint", "ca-file", "yes", "verbose")
		result.Commands, err = f.Script()
		return result, err
	}
	if result.File, err = configPath(savedFile); err != nil {
		return result, err
	}
	ctx, stop := signal.NotifyContext(f.cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return f.carryOut(ctx, result)
}

// endpointOf takes what a browser's address bar shows, or a bare host.
func endpointOf(address string) (string, error) {
	bare := !strings.Contains(address, "://")
	if bare {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil ||
		strings.ContainsAny(u.Host+u.Path, ",' ") {
		return "", inputError("setup takes one https URL, without a login in it",
			"write it like https://pve1.example.org:8006")
	}
	if bare && u.Port() == "" {
		u.Host += ":8006"
	}
	return "https://" + u.Host + strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/api2/json"), nil
}

// fillIn takes the names that were not given from the earlier run.
func (f *setupFlags) fillIn(endpoint string) {
	if f.earlier.Endpoint == endpoint {
		id, _, _ := strings.Cut(f.earlier.Token, "=")
		user, name, _ := strings.Cut(id, "!")
		f.User, f.TokenName, f.Pool = cmp.Or(f.User, user), cmp.Or(f.TokenName, name), cmp.Or(f.Pool, f.earlier.Pool)
	}
	path, _ := configPath(tokenNameFile)
	kept, _ := os.ReadFile(path)
	f.TokenName = cmp.Or(f.TokenName, strings.TrimSpace(string(kept)), "cli-"+uuid.NewString()[:8])
	f.User, f.Pool = cmp.Or(f.User, "seedd@pve"), cmp.Or(f.Pool, "seedd")
}

func (f *setupFlags) carryOut(ctx context.Context, result setUp) (setUp, error) {
	cfg, fingerprint, err := f.trust(ctx, result.Endpoint)
	if err == nil {
		cfg, err = f.login(ctx, cfg)
	}
	if err != nil {
		return result, err
	}
	run := setup.Run{Wish: f.Wish, Admin: cfg, Agree: func(plan setup.Plan) error { return f.agree(ctx, plan, result) }}
	if f.earlier.Endpoint == result.Endpoint {
		run.Token = f.earlier.Token
	}
	run.Save = func(token string) error {
		s := saved{result.Endpoint, token, cmp.Or(cfg.Fingerprints...), cfg.CAFile, f.Pool}
		if err := s.write(result.File); err != nil {
			return explain.Error(err)
		}
		return nil
	}
	plan, err := run.Do(ctx)
	result.Fingerprint, result.Changes, result.Warnings = fingerprint, plan.Changes, plan.Warnings
	return result, err
}

func (f *setupFlags) agree(ctx context.Context, plan setup.Plan, result setUp) error {
	changes := plan.Changes
	if f.earlier.Endpoint != "" && f.earlier.Endpoint != result.Endpoint {
		changes = append(changes, "replace the saved connection to "+f.earlier.Endpoint)
	}
	printWarnings(f.cmd, plan.Warnings...)
	if len(changes) == 0 {
		return nil
	}
	console.List(f.cmd.ErrOrStderr(), "\nsetup will:", changes)
	if !f.yes && !f.agrees(ctx, "\nGo ahead?") {
		return report.Errorf(report.NotConfirmed, "nothing was changed, since that needs consent").
			Fix("answer y on a terminal, or give --yes")
	}
	return writePrivate(filepath.Join(filepath.Dir(result.File), tokenNameFile), []byte(f.TokenName+"\n"))
}

func (f *setupFlags) show(result setUp) error {
	out := f.cmd.OutOrStdout()
	if !f.print && endpointIsSet() {
		printFindings(f.cmd, diag.List{{Severity: diag.Warning, Hint: "unset it to use the saved connection",
			Message: "PROXMOX_VE_ENDPOINT or PM_API_URL is set, and wins over the saved connection"}})
	}
	switch {
	case f.json:
		return writeJSON(f.cmd, result)
	case f.print:
		fmt.Fprintln(out, strings.Join(result.Commands, "\n"))
		fmt.Fprintf(out, "# Then, where seedd runs:\n#   export PROXMOX_VE_ENDPOINT='%s' %s=%s\n"+
			"#   export PROXMOX_VE_API_TOKEN='%s=SECRET'\n#   seedd doctor\n",
			result.Endpoint, poolVariable, result.Pool, result.TokenID)
	case len(result.Changes) == 0:
		fmt.Fprintf(out, "Nothing is missing. The connection is saved in %s.\n", result.File)
	default:
		fmt.Fprintf(out, "Done. The connection is saved in %s.\n", result.File)
	}
	return nil
}

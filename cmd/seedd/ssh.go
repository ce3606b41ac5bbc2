package main

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"seedd/internal/engine/guest"
)

// sshCall is what ssh --json prints.
type sshCall struct {
	Stack     string   `json:"stack"`
	Name      string   `json:"name"`
	Address   string   `json:"address"`
	User      string   `json:"user,omitempty"`
	Arguments []string `json:"arguments"`
}

type sshFlags struct {
	visit
	address             string
	port                uint16
	identities, options []string
	noWait              bool
}

func newSSH() *cobra.Command {
	var f sshFlags
	cmd := &cobra.Command{
		Use:   "ssh [USER@]NAME [-- COMMAND]",
		Short: "Open a shell in a VM, or run a command there",
		Long: `Find the VM's address and user, wait until SSH answers, and run your own ssh.
NAME is VM.STACK, or VM where that is unique.
Host keys are kept apart from your known_hosts, so a rebuilt VM raises no alarm.

Exit status: that of ssh, once it has run.`,
		Example: `  seedd ssh web
  seedd ssh ops@web-1.shop -- uptime
  seedd ssh web --no-wait -o ProxyJump=gate.example.org`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.address, "address", "", "connect to this IP `ADDRESS`, in place of the VM's")
	flags.Uint16VarP(&f.port, "port", "p", 22, "the SSH `PORT`")
	flags.StringArrayVarP(&f.identities, "identity", "i", nil, "a private key's `FILE`, for ssh -i (repeatable)")
	flags.StringArrayVarP(&f.options, "option", "o", nil, "an `OPTION` for ssh -o (repeatable)")
	flags.BoolVar(&f.noWait, "no-wait", false, "do not try the port first, as behind a jump host")
	f.register(cmd, "print the address, the user and ssh's arguments as JSON, and do not run it")
	return cmd
}

func (f *sshFlags) run(cmd *cobra.Command, args []string) error {
	name, way, err := f.way(args[0])
	if _, missing := exec.LookPath("ssh"); err == nil && missing != nil && !f.json {
		err = inputError("no ssh is on the PATH", "install OpenSSH's client")
	}
	var call sshCall
	if err == nil {
		err = f.enter(cmd, name, func(ctx context.Context, g *guest.Guest) (err error) {
			call, err = f.prepare(ctx, g, way)
			return err
		})
	}
	if err != nil {
		return alsoAsJSON(cmd, err, f.json)
	}
	if call.Arguments = append(call.Arguments, args[1:]...); f.json {
		return writeJSON(cmd, call)
	}
	return runSSH(cmd, call.Arguments)
}

func (f *sshFlags) way(target string) (name string, way guest.Way, err error) {
	way.Port, name = f.port, target
	if user, rest, found := strings.Cut(target, "@"); found {
		if way.User, name = user, rest; !guest.ValidUser(user) {
			return "", way, inputError("what stands before the @ cannot be a user's name", "write it like ops@web")
		}
	}
	if f.address != "" {
		if way.Address, err = netip.ParseAddr(f.address); err != nil {
			return "", way, inputError("--address is no IP address", "write it like 192.0.2.10")
		}
	}
	if f.port == 0 {
		return "", way, inputError("--port cannot be 0", "leave it out for port 22")
	}
	if !f.noWait {
		way.Dial = new(net.Dialer).DialContext
	}
	return name, way, nil
}

// prepare puts the user's options first, since ssh takes the first value that it is given.
func (f *sshFlags) prepare(ctx context.Context, g *guest.Guest, way guest.Way) (sshCall, error) {
	login, err := g.Login(ctx, way)
	if err != nil {
		return sshCall{}, err
	}
	file, err := knownHosts(login)
	quoted := strings.NewReplacer(`%`, `%%`, `\`, `\\`, `"`, `\"`).Replace(file)
	var args []string
	for _, option := range slices.Concat(f.options, []string{
		`UserKnownHostsFile="` + quoted + `"`, "HostKeyAlias=" + login.Alias,
		"StrictHostKeyChecking=accept-new", "CheckHostIP=no", "UpdateHostKeys=no",
	}) {
		args = append(args, "-o", option)
	}
	for _, identity := range f.identities {
		args = append(args, "-i", identity)
	}
	if login.User != "" {
		args = append(args, "-l", login.User)
	}
	args = append(args, "-p", strconv.Itoa(int(way.Port)), "--", login.Address.String())
	return sshCall{g.Row.Stack, g.Row.Name, login.Address.String(), login.User, args}, err
}

// knownHosts returns the file for this guest's keys.
// It has the key that the agent gave, or else the first that ssh met.
func knownHosts(login guest.Login) (string, error) {
	path, err := configPath("known_hosts", login.Alias)
	if err != nil {
		return "", err
	}
	if login.HostKey != "" {
		return path, writePrivate(path, []byte(login.Alias+" "+login.HostKey+"\n"))
	}
	return path, makeDirOf(path)
}

// runSSH ends as ssh does, and passes it the signals meanwhile.
func runSSH(cmd *cobra.Command, args []string) error {
	const failedItself = 255
	ssh := exec.Command("ssh", args...)
	ssh.Stdin, ssh.Stdout, ssh.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	if err := ssh.Start(); err != nil {
		return err
	}
	go func() {
		for received := range signals {
			_ = ssh.Process.Signal(received) // it may have ended
		}
	}()
	err := ssh.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exitStatus(exit.ExitCode())
	} else if ok {
		return exitStatus(failedItself)
	}
	return err
}

//go:build unix

package main_test

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"

	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

// sshd stands on loopback for a guest's server. It lets anybody in, echoes user and command, and exits with 7.
type sshd struct {
	port  string
	key   atomic.Pointer[ssh.Signer]
	early atomic.Int32 // connections to drop without a word, as a forwarded port does during the boot
}

func hostKey(seed byte) ssh.Signer {
	signer, _ := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(slices.Repeat([]byte{seed}, ed25519.SeedSize)))
	return signer
}

func (d *desk) startSSHD() *sshd {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	d.must(err)
	d.t.Cleanup(func() { listener.Close() })
	server := &sshd{port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	server.key.Store(new(hostKey(1)))
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go server.serve(conn)
		}
	}()
	d.env = append(d.env, "PATH="+filepath.Dir(testenv.Program(d.t, "ssh")), "HOME="+d.dir,
		"XDG_CONFIG_HOME="+filepath.Join(d.dir, "100% config"))
	return server
}

func (s *sshd) serve(conn net.Conn) {
	defer conn.Close()
	if s.early.Add(-1) >= 0 {
		return
	}
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(*s.key.Load())
	client, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		session, requests, _ := opening.Accept()
		for request := range requests {
			var call struct{ Command string }
			if _ = request.Reply(true, nil); request.Type == "exec" && ssh.Unmarshal(request.Payload, &call) == nil {
				fmt.Fprintf(session, "%s ran %s", client.User(), call.Command)
				_, _ = session.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{7}))
				session.Close()
			}
		}
	}
}

func (s *sshd) line(name string, command ...string) []string {
	return append([]string{"ssh", name, "--address", "127.0.0.1", "--port", s.port, "-o", "BatchMode=yes",
		"-o", "IdentityFile=none", "-o", "IdentityAgent=none", "--"}, command...)
}

func TestSSHRunsACommandAndARebuiltVMRaisesNoAlarm(t *testing.T) {
	s := newSite(t, instant())
	server := s.startSSHD()
	up := strings.Fields("up --name web --template debian-12 --user ops --on-change reseed")
	s.run(0, up...)
	server.early.Store(2)
	out := s.run(7, server.line("web", "ls", "-l")...)
	s.contains(out.stdout, "ops ran ls -l")
	s.contains(out.stderr, "waiting for SSH at 127.0.0.1:")
	if files, _ := filepath.Glob(filepath.Join(s.dir, "*", "seedd", "known_hosts", "*")); len(files) != 1 {
		t.Errorf("the key went to %q", files)
	}

	server.key.Store(new(hostKey(2)))
	s.contains(s.run(255, server.line("web", "id")...).stderr, "HAS CHANGED")
	s.run(0, "down", "--name", "web", "--yes")
	s.run(0, up...)
	s.contains(s.run(7, server.line("root@web.web", "id")...).stdout, "root ran id")

	// A new seed brings new keys, but only with the next boot.
	s.run(0, append(up, "--address", "192.0.2.9/24")...)
	s.run(7, server.line("web", "id")...)
	vmid := s.api.guests()[0].VMID
	s.must(s.SetRunning(vmid, false))
	s.contains(s.run(1, server.line("web", "id")...).stderr, "is not running")
	s.must(s.SetRunning(vmid, true))
	server.key.Store(new(hostKey(3)))
	s.run(7, server.line("web", "id")...)
}

func TestSSHTrustsOnlyTheKeyThatTheAgentGives(t *testing.T) {
	scenario := instant()
	scenario.Guests = []pvesim.Guest{{Files: map[string]string{
		"/etc/ssh/ssh_host_ed25519_key.pub": string(ssh.MarshalAuthorizedKey(hostKey(2).PublicKey())),
	}}}
	s := newSite(t, scenario)
	server := s.startSSHD()
	s.run(0, "up", "--name", "web", "--template", "debian-12")
	s.run(255, server.line("web", "id")...)
	server.key.Store(new(hostKey(2)))
	s.contains(s.run(7, server.line("web", "id")...).stdout, "debian ran id")
}

// With --no-wait and --json, no address is ever connected to.
func TestSSHFindsTheAddressAndTheUserAndTakesNoOptionFromAGuest(t *testing.T) {
	scenario := instant()
	scenario.Guests = []pvesim.Guest{
		{Name: "told", Addresses: []string{"2001:db8::5/64", "192.0.2.5/24"},
			Files: map[string]string{
				"/etc/passwd": "root:x:0:0::/root:/bin/sh\nanna:x:1000:1000::/home/anna:/bin/sh\n",
			}},
		{Name: "filtered", Addresses: []string{"192.0.2.6/24"}, FilteredAgent: true},
		{Name: "odd", Addresses: []string{"192.0.2.8/24"}, Files: map[string]string{
			"/etc/passwd": "-oPort=1:x:1000:1000::/:/bin/sh\n",
			"/etc/ssh/ssh_host_ed25519_key.pub": "@cert-authority * " +
				string(ssh.MarshalAuthorizedKey(hostKey(2).PublicKey())),
		}},
	}
	s := newSite(t, scenario)
	s.env = append(s.env, "HOME="+s.dir, "XDG_CONFIG_HOME="+filepath.Join(s.dir, "config"))
	s.run(0, "up", s.write("shop.yaml", `
stack: shop
defaults: {template: debian-12}
vms:
  - {name: told}
  - {name: filtered}
  - {name: odd}
  - {name: static, user: ops, nics: [{address: 192.0.2.7/24}], config: {agent: 0}}
  - {name: unknown, config: {agent: 0}}
`))
	for name, want := range map[string]string{
		"told": "anna 192.0.2.5", "filtered": "debian 192.0.2.6", "static": "ops 192.0.2.7", "odd": "debian 192.0.2.8",
	} {
		var call struct{ Arguments []string }
		s.must(json.Unmarshal([]byte(s.run(0, "ssh", name, "--no-wait", "--json", "-i", "key").stdout), &call))
		user, address, _ := strings.Cut(want, " ")
		if got := strings.Join(call.Arguments, " "); !strings.HasSuffix(got, "-i key -l "+user+" -p 22 -- "+address) {
			t.Errorf("%s: %s", name, got)
		}
	}
	if keys, _ := os.ReadDir(filepath.Join(s.dir, "config", "seedd", "known_hosts")); len(keys) > 0 {
		t.Errorf("a key was taken: %v", keys)
	}
	s.contains(s.run(1, "ssh", "unknown", "--no-wait", "--json").stderr, "give --address")
	s.contains(s.run(2, "ssh", "tolt", "--no-wait", "--json").stderr, "did you mean told?")
	s.run(0, "up", "--name", "told", "--template", "debian-12")
	s.contains(s.run(2, "ssh", "told", "--no-wait", "--json").stderr, "told.shop, told.told")
	s.contains(s.run(0, "ssh", "told.told", "--no-wait", "--json").stdout, `"stack": "told"`)
}

func TestLogsShowsCloudInitOrSaysWhyNot(t *testing.T) {
	scenario := instant()
	scenario.Guests = []pvesim.Guest{
		{Name: "web", CloudInit: pvesim.CloudInit{Errors: []string{"a script failed"}},
			Files: map[string]string{"/var/log/cloud-init-output.log": "one\ttwo\n\x1b[2Jcaf\u00c3\u00a9\n"}},
		{Name: "filtered", FilteredAgent: true},
		{Name: "silent", NoAgent: true},
	}
	s := newSite(t, scenario)
	s.run(0, "up", s.write("shop.yaml", "stack: shop\ndefaults: {template: debian-12}\n"+
		"vms: [{name: web}, {name: early}, {name: filtered}, {name: silent}, {name: none, config: {agent: 0}}]"))
	s.contains(s.run(0, "logs", "web").stdout, "one\ttwo\n [2Jcafé\n", "status: error", "a script failed")
	s.contains(s.run(0, "logs", "web.shop", "--json").stdout, `\u001b[2J`, `"status": "status: error`)
	early := s.run(0, "logs", "early")
	s.contains(early.stdout+early.stderr, "status: done", "warning: /var/log/cloud-init-output.log cannot be read")
	for name, words := range map[string]string{
		"filtered": "guest-exec has been disabled", "silent": "does not answer", "none": "its agent option is off",
	} {
		s.contains(s.run(1, "logs", name).stderr, words, "seedd ssh "+name+".shop -- sudo cat")
	}
}

//go:build unix

package main_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"

	"seedd/internal/dev/imagetest"
	"seedd/internal/pvesim"
)

const rootLogin = "root-password\n424242\n"

// newcomer is a site whose machine knows nothing of the cluster yet. Root has a second factor.
func newcomer(t *testing.T) *site {
	scenario := instant()
	scenario.Users = []pvesim.User{{ID: "root@pam", Password: "root-password", TFA: true, TOTP: "424242"}}
	scenario.Tokens = []pvesim.Token{{ID: "root@pam!test", Secret: "root-token", Unseparated: true}}
	s := newSite(t, scenario)
	s.env = []string{"HOME=" + s.dir, "XDG_CONFIG_HOME=" + filepath.Join(s.dir, "config")}
	return s
}

func (d *desk) feed(status int, input string, args ...string) output {
	d.t.Helper()
	p := d.start(args...)
	_, _ = io.WriteString(p.stdin, input) // it may have ended without reading
	return p.exits(status)
}

// savedConnection returns the file's text, and demands that nobody else can read it.
func (d *desk) savedConnection() string {
	d.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(d.dir, "*", "seedd", "connection.json"))
	if len(paths) == 0 {
		return ""
	}
	text, err := os.ReadFile(paths[0])
	d.must(err)
	if info, _ := os.Stat(paths[0]); info.Mode().Perm() != 0o600 {
		d.t.Errorf("its mode is %v", info.Mode())
	}
	return string(text)
}

func TestSetupOnATerminalLeadsToAVM(t *testing.T) {
	s := newcomer(t)
	cmd := s.command("setup", s.Endpoint()+"/#v1:0:18", "--template", "debian-12", "--verbose")
	terminal, err := pty.Start(cmd)
	s.must(err)
	defer terminal.Close()
	screen := newTranscript(t, terminal)
	for _, turn := range [][2]string{
		{s.Fingerprint(), ""}, {"Certificates? [y/N]", "y\n"}, {"Administrator [root@pam]", "\n"},
		{"Password of root@pam", "root-password\n"}, {"One-time code", "424 242\n"}, {"Go ahead? [y/N]", "y\n"},
	} {
		screen.await(turn[0])
		fmt.Fprint(terminal, turn[1])
	}
	text := screen.all()
	s.must(cmd.Wait())
	var saved struct{ Token, Fingerprint string }
	s.must(json.Unmarshal([]byte(s.savedConnection()), &saved))
	_, secret, _ := strings.Cut(saved.Token, "=")
	if s.contains(text, "make user seedd@pve", "make pool seedd", "Done."); strings.Contains(text, secret) ||
		saved.Fingerprint != s.Fingerprint() || strings.Contains(s.savedConnection(), "root-password") {
		t.Errorf("saved %s after:\n%s", s.savedConnection(), text)
	}

	if short := s.run(0, "doctor", "--name", "web", "--template",
		"debian-12").stdout; strings.Contains(short, "pveum") {
		t.Errorf("doctor finds something to do:\n%s", short)
	}
	s.contains(s.run(0, "doctor", "--optional").stdout, "# Optional: hash read-back", "--privs Sys.AccessNetwork")
	s.run(0, "up", "--name", "web", "--template", "debian-12")
	if vm, _ := s.State().VM(s.api.converged("web")[0].VMID); vm.Pool != "seedd" {
		t.Errorf("it joined %q", vm.Pool)
	}
	before := s.savedConnection()
	if s.contains(s.feed(0, rootLogin, "setup", s.Endpoint()).stdout,
		"Nothing is missing"); s.savedConnection() != before {
		t.Error("a second run saved another connection")
	}
}

func TestSetupSendsNoPasswordToAStrangerAndChangesNothingUnasked(t *testing.T) {
	s := newcomer(t)
	s.feed(2, rootLogin, "setup", s.Endpoint(), "--yes", "--fingerprint", strings.Repeat("AB", 32))
	s.contains(s.feed(2, rootLogin, "setup", s.Endpoint(), "--yes").stderr, "--fingerprint "+s.Fingerprint())
	s.contains(s.feed(2, rootLogin, "setup", "http://127.0.0.1:1", "--yes").stderr, "one https URL")
	s.contains(s.run(0, "setup", s.Endpoint(), "--print").stdout, "pveum user add seedd@pve")
	if sent := s.Requests(); len(sent) > 0 {
		t.Errorf("sent %+v", sent)
	}
	trusted := []string{"setup", s.Endpoint(), "--ca-file", "ca.pem"}
	for input, words := range map[string]string{
		"": "no password", "root-password\n": "needs a second factor", "root-password\n1\n": "refused the login",
		rootLogin: "give --yes",
	} {
		s.contains(s.feed(2, input, trusted...).stderr, words)
	}
	for _, r := range s.Requests() {
		if r.Method != http.MethodGet && r.Path != "/access/ticket" {
			t.Errorf("%s %s was sent", r.Method, r.Path)
		}
	}
	if _, err := os.Stat(filepath.Join(s.dir, "config")); err == nil {
		t.Error("something was saved")
	}
}

func TestSetupUsesEachOfItsNames(t *testing.T) {
	s := newcomer(t)
	s.must(s.AddUser(pvesim.User{ID: "boss@pve", Password: "boss-password",
		Grants: []pvesim.Grant{{Path: "/", Privileges: []string{pvesim.Administrator}}}}))
	out := s.feed(0, "boss-password", "setup", s.Endpoint(), "--yes", "--json", "--fingerprint", s.Fingerprint(),
		"--admin", "boss@pve", "--user", "ci@pve", "--token-name", "runner", "--pool", "lab", "--storage", "local-lvm",
		"--seed-storage", "local", "--image-storage", "cephfs", "--bridge", "zone1/vmbr0")
	s.contains(out.stdout, `"token_id": "ci@pve!runner"`)
	var rights map[string]map[string]int
	s.api.get(&rights, "/access/permissions?userid=ci@pve!runner")
	for path, privilege := range map[string]string{
		"/pool/lab": "VM.Allocate", "/storage/local-lvm": "Datastore.AllocateSpace",
		"/sdn/zones/zone1/vmbr0": "SDN.Use",
		"/storage/local":         "Datastore.AllocateTemplate", "/storage/cephfs": "Datastore.AllocateTemplate",
	} {
		if rights[path][privilege] != 1 || len(rights) != 5 {
			t.Errorf("want %s on %s, and five paths: %v", privilege, path, rights)
		}
	}
}

func TestASetupThatLostItsTokenLeavesNoSecondOne(t *testing.T) {
	s := newcomer(t)
	line := []string{"setup", s.Endpoint(), "--ca-file", "ca.pem", "--yes"}
	s.feed(0, rootLogin, line...)
	path, _ := filepath.Glob(filepath.Join(s.dir, "*", "seedd", "connection.json"))
	s.must(os.WriteFile(path[0], []byte(s.savedConnection()[:60]), 0o600))
	s.contains(s.run(2, "ls").stderr, "is damaged", "seedd setup")
	s.contains(s.feed(0, rootLogin, line...).stderr, "replace token")
	s.run(0, "ls")
	var users []struct{ Tokens []any }
	if s.api.get(&users, "/access/users?full=1"); len(users) != 2 || len(users[1].Tokens) != 1 {
		t.Errorf("users: %+v", users)
	}
}

func TestVariablesWinOverTheSavedConnection(t *testing.T) {
	s := newcomer(t)
	s.feed(0, rootLogin, "setup", s.Endpoint(), "--fingerprint", s.Fingerprint(), "--yes", "--template", "9000")
	s.contains(s.run(0, "doctor").stdout, "as seedd@pve!cli-")
	s.contains(s.with("PROXMOX_VE_API_TOKEN="+s.Token()).run(0, "doctor").stdout, "as root@pam!test", "pinned")
	s.contains(s.with("PROXMOX_VE_CA_FILE=ca.pem").run(0, "doctor").stdout, "as seedd@pve!cli-", "trusted CA")
	before := len(s.Requests())
	s.contains(s.with("PROXMOX_VE_ENDPOINT="+s.Endpoints()[1]).run(2, "ls").stderr, "no credentials")
	if len(s.Requests()) > before {
		t.Error("the saved token went to another endpoint")
	}
}

func TestThreeCommandsLeadFromABareClusterToAShell(t *testing.T) {
	s, web := newcomer(t), &imagetest.Web{}
	web.Publish("debian-13", imagetest.Qcow2("debian", 3<<30))
	mirror := httptest.NewServer(web)
	defer mirror.Close()
	s.env = append(s.env, "SEEDD_IMAGE_MIRROR="+mirror.URL)
	s.must(os.Mkdir(filepath.Join(s.dir, ".ssh"), 0o700))
	s.write(".ssh/id_ed25519.pub", string(ssh.MarshalAuthorizedKey(hostKey(9).PublicKey())))
	server := s.startSSHD()

	s.feed(0, rootLogin, "setup", s.Endpoint(), "--fingerprint", s.Fingerprint(), "--yes")
	s.contains(s.run(0, "doctor").stdout, "up --image makes one", "enough for one plain VM")
	s.run(0, "up", "--name", "web", "--image", "debian-13")
	s.contains(s.run(7, server.line("web", "id")...).stdout, "debian ran id")

	web.Publish("debian-13", imagetest.Qcow2("newer", 3<<30))
	s.run(0, "image", "pull", "debian-13")
	s.run(0, "doctor")
	s.run(0, "down", "--name", "web", "--yes")
	s.run(0, "image", "rm", "debian-13", "--yes")
	if state := s.State(); len(state.VMs) != len(pvesim.Default().Templates) || len(state.ISOs) > 0 {
		t.Errorf("left %+v", state)
	}
}

//go:build guest

package guesttest

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"seedd/internal/pvesim"
)

const (
	repository = "../../.."
	guestFiles = repository + "/testdata/guest"
	publicKey  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ops@example.org"
)

func TestARealGuestAppliesTheSeedThatUpStored(t *testing.T) {
	image := guestImage(t)
	s := newSite(t)
	run(t, s.seedd("up", "--strict", filepath.Join(guestFiles, "seedd.yaml")))
	state := s.State()
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

	for name, want := range map[string]struct {
		bus       string
		addresses []string // of each NIC
		files     report
	}{
		"own": {"scsi", []string{"192.0.2.21/24 2001:db8::21/64", "198.51.100.21/24"}, report{
			"file:/etc/seed-test/note":   encoded("007: café # 22:22 'yes'"),
			"mode:/etc/seed-test/note":   "640",
			"file:/etc/seed-test/vendor": encoded("vendor"),
		}},
		"007": {"ide", []string{"192.0.2.22/24"}, nil},
		"parts": {"scsi", []string{"203.0.113.23/32"}, report{
			"file:/etc/seed-test/order": encoded("base debian parts.example.org\n"),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			vm := machineNamed(t, state, name)
			if !strings.HasPrefix(vm.slot, want.bus) || len(vm.macs) != len(want.addresses) {
				t.Fatalf("the seed is on %s with NICs %q; want %s and %d NICs",
					vm.slot, vm.macs, want.bus, len(want.addresses))
			}
			got := vm.boot(t, image)

			got.want(t, report{
				"hostname": name, "keys:ops": publicKey, "gateway": "192.0.2.1",
				"datasource": "DataSourceNoCloud", "errors": "[]", "warnings": "", "kernel_errors": "",
			})
			got.want(t, want.files)
			for i, mac := range vm.macs {
				got.want(t, report{"addresses:" + mac: want.addresses[i]})
			}
		})
	}
}

// site is a simulated cluster, and a home folder with a seedd that was just built.
type site struct {
	*pvesim.Cluster
	t    *testing.T
	home string
}

func newSite(t *testing.T) site {
	t.Helper()
	cluster, err := pvesim.New(pvesim.Default())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	if err := cluster.Listen("127.0.0.1:0"); err != nil {
		t.Fatal(err)
	}
	s := site{cluster, t, t.TempDir()}
	if err := os.WriteFile(s.path("ca.pem"), cluster.CA(), 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, exec.CommandContext(t.Context(), "go", "build", "-o", s.path("seedd"), "seedd/cmd/seedd"))
	return s
}

func (s site) path(name string) string { return filepath.Join(s.home, name) }

func (s site) seedd(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), s.path("seedd"), args...)
	cmd.Env = []string{
		"PROXMOX_VE_ENDPOINT=" + s.Endpoint(), "PROXMOX_VE_API_TOKEN=" + s.Token(),
		"PROXMOX_VE_CA_FILE=" + s.path("ca.pem"), "HOME=" + s.home, "PATH=" + os.Getenv("PATH"),
	}
	return cmd
}

func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

package main_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"seedd/internal/dev/imagetest"
	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

// reader is a site for someone who follows the manual: a copy of the examples, and the files that the pages take as
// given.
func reader(t *testing.T) *site {
	scenario, err := pvesim.Load(filepath.Join(examples, "simulated-cluster.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	scenario.Latency = pvesim.Instant()
	s := newSite(t, scenario)
	s.must(os.CopyFS(s.dir, os.DirFS(examples)))
	s.must(os.Mkdir(filepath.Join(s.dir, ".ssh"), 0o700))
	s.write(".ssh/id_ed25519.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI"+strings.Repeat("A", 43)+" me@example.org\n")
	s.write("user-data", "#cloud-config\npackages: [nginx]\n")
	s.write("meta-data", "instance-id: web\n")
	s.write("installer.iso", "any image")
	return s
}

// follow runs a page's shell examples in order, but for those that call no seedd or that serve until they are stopped.
func (s *site) follow(name string) {
	s.t.Helper()
	page, err := os.ReadFile("../../docs/" + name)
	s.must(err)
	call := regexp.MustCompile(`(?m)^seedd (\w+)`)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if first := call.FindStringSubmatch(block[1]); first == nil || first[1] == "sim" {
			continue
		}
		shell := s.with("HOME="+s.dir, "PATH="+os.Getenv("PATH")).command("-exc", block[1])
		shell.Path, shell.Args[0] = testenv.Program(s.t, "sh"), "sh"
		if out, err := shell.CombinedOutput(); err != nil {
			s.t.Fatalf("%s: %v\n%s", name, err, out)
		}
	}
}

func TestGettingStartedWorksAsWritten(t *testing.T) {
	testenv.Program(t, "openssl")
	s := reader(t)
	web := &imagetest.Web{}
	web.Publish("debian-13", imagetest.Qcow2("debian", 3<<30))
	mirror := httptest.NewServer(web)
	defer mirror.Close()
	s.env = append(s.env, "SEEDD_IMAGE_MIRROR="+mirror.URL)
	s.follow("getting-started.md")
	s.follow("examples.md")
	s.api.converged("accounts", "files")
	const first, runners, k3s = 1, 12, 8
	if destroyed := s.effects(pvesim.VMDestroyed); len(destroyed) != first+runners+k3s {
		t.Errorf("%d VMs came and went", len(destroyed))
	}
}

func TestTheCommandLinePageWorksAsWritten(t *testing.T) {
	s := reader(t)
	s.follow("cli.md")
	s.api.converged()
	s.contains(strings.Join(s.api.volumes("local", "cephfs"), "\n"),
		"cephfs:iso/seedd-push_shop_web-3_", "pve2 local:iso/seedd-push_web_web_",
		"pve3 local:iso/seedd-push_installer_")
}

func TestMigratingWorksAsWritten(t *testing.T) {
	s := reader(t)
	s.follow("migrating.md")
	attached := s.api.converged("web")[0].discs()[0]
	stored, _ := s.State().ISO("pve1", attached)
	built, err := os.ReadFile(filepath.Join(s.dir, "seed.iso"))
	if s.must(err); !slices.Equal(built, stored.Bytes()) {
		t.Errorf("build wrote other bytes than those of %s", attached)
	}
}

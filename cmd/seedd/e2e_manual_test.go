//go:build unix

package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"seedd/internal/dev/seedtest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

func (s *site) userData(g guest) string {
	iso, _ := s.State().ISO(g.Node, g.discs()[0])
	files, err := seedtest.Read(iso.Bytes())
	s.must(err)
	return string(files["user-data"])
}

func TestHowToMakeTheFirstVM(t *testing.T) {
	s := newcomer(t)
	guest := s.startSSHD()
	r := s.read("getting-started.md")

	setup := r.shell(r.take("https://pve1.example.org:8006", s.Endpoint()))
	terminal, err := pty.Start(setup)
	r.must(err)
	defer terminal.Close()
	screen := newTranscript(t, terminal)
	for _, turn := range [][2]string{
		{"[y/N]", "y"}, {"Administrator [", ""}, {"Password of", "root-password"}, {"One-time code", "424242"},
		{"Go ahead?", "y"},
	} {
		screen.await(turn[0])
		fmt.Fprintln(terminal, turn[1])
	}
	if text := screen.all(); setup.Wait() != nil {
		t.Fatal(text)
	}

	r.contains(r.next("ssh web", strings.Join(guest.line("web", "id"), " ")+" || [ $? = 7 ]"), "debian ran id")
	r.contains(r.userData(r.api.converged("web")[0]), "me@example.org")
	if gone := r.affected(pvesim.VMDestroyed, func() { r.next() }); !slices.Equal(gone, []string{"hello"}) {
		t.Errorf("%q came and went", gone)
	}
}

func TestHowToGiveEachCIJobAVM(t *testing.T) {
	r := newSite(t, examplesCluster(t)).read("ci.md", "openssl", "sha256sum", "ssh-keygen", "jq")
	r.sh("openssl req -x509 -newkey ed25519 -nodes -subj /CN=seedd -addext subjectAltName=IP:127.0.0.1 " +
		"-keyout key.pem -out cert.pem")
	r.next()
	url := r.serve()
	token, err := os.ReadFile(filepath.Join(r.dir, "ci.token"))
	r.must(err)
	runner := &desk{t, r.dir, []string{
		"PATH=" + os.Getenv("PATH"), "JOB_ID=17", "SEEDD_SERVER=" + url, "SEEDD_CA_FILE=cert.pem",
		"SEEDD_API_TOKEN=" + strings.TrimSpace(string(token)),
	}}

	r.must(os.Chmod(r.write("test.sh", "#!/bin/sh\necho \"testing $1\"; exit 9\n"), 0o700))
	job := runner.shell(r.take())
	out, _ := job.CombinedOutput()
	if job.ProcessState.ExitCode() != 9 || !regexp.MustCompile(`testing \d+\.\d`).Match(out) ||
		len(r.effects(pvesim.VMStarted)) != 1 {
		t.Fatalf("a job whose tests fail ended with %v:\n%s", job.ProcessState, out)
	}
	r.api.converged()

	for _, flags := range []string{"--image debian-13", "--ttl 1h --template debian-12", "--ttl 1h --image arch"} {
		refusal := runner.run(2, strings.Fields("up --json --name ci-18 --ssh-key job-key.pub "+flags)...)
		r.contains(refusal.stdout, "over_limit")
	}
}

func TestHowToRollAChangeThroughACluster(t *testing.T) {
	r := newSite(t, examplesCluster(t)).read("cluster.md")
	started := r.affected(pvesim.VMStarted, func() { r.next() })
	before := r.api.converged("proxy", "web-1", "web-2", "web-3")
	if r.contains(r.userData(before[1]), "chrony", "nginx"); started[3] != "proxy" {
		t.Errorf("they started in the order %q", started)
	}

	from := len(r.Journal())
	r.next()
	var roll []string
	for _, effect := range r.Journal()[from:] {
		if effect.Kind == pvesim.VMDestroyed || effect.Kind == pvesim.VMStarted {
			roll = append(roll, effect.Name)
		}
	}
	if len(roll) != 6 || len(slices.Compact(slices.Clone(roll))) != 3 || slices.Contains(roll, "proxy") {
		t.Errorf("the roll destroyed and started %q", roll)
	}
	for i, g := range r.api.converged("proxy", "web-1", "web-2", "web-3")[1:] {
		if r.contains(r.userData(g), "Europe/Oslo"); g.Config["tags"] != before[i+1].Config["tags"] {
			t.Errorf("%s had the address in %v, and has %v", g.Name, before[i+1].Config["tags"], g.Config["tags"])
		}
	}

	r.next()
	for _, g := range r.api.converged("proxy", "web-1", "web-2", "web-3") {
		r.contains(r.userData(g), "package_upgrade")
	}
	r.next()
	r.api.converged("proxy", "web-1", "web-2")
}

func TestHowToKeepADatabasesDisk(t *testing.T) {
	r := newSite(t, examplesCluster(t)).read("database.md")
	isKept := func(text string) bool { return strings.Contains(text, "kept-data") }
	started := r.affected(pvesim.VMStarted, func() { r.next() })
	freed := slices.ContainsFunc(r.effects(pvesim.DiskFreed), func(e pvesim.Effect) bool { return isKept(e.Volume) })
	if db := r.api.guests()[0]; len(started) != 3 || freed || !isKept(fmt.Sprint(db.Config)) {
		t.Errorf("started %q, freed the disk: %t, and left %v", started, freed, db)
	}
	r.next()
	if r.api.converged(); slices.ContainsFunc(r.api.volumes("ceph"), isKept) {
		t.Error("the disk is still there")
	}
}

func TestHowToRunAnsibleAfterUp(t *testing.T) {
	r := newSite(t, examplesCluster(t)).read("ansible.md", "ansible-playbook")
	r.env = append(r.env, "LC_ALL=C.UTF-8")
	out := r.next("ansible-playbook", "ansible-playbook --connection local", "site.yaml", "site.yaml </dev/null")
	if played := regexp.MustCompile(`(?m)^(\S+) +: ok=1`).FindAllString(out, -1); len(played) != 3 {
		t.Errorf("the three web servers were not played:\n%s", out)
	}
	r.next()
	r.contains(r.sh("cat .ssh/seedd.conf"), "Host web-1.shop", "192.0.2.21")
}

func TestHowToWatchAGitCheckout(t *testing.T) {
	r := newSite(t, examplesCluster(t)).read("watched-directory.md", "git", "jq")
	const commit = "git -C origin add . && git -C origin -c user.name=test -c user.email=test@example.org commit -m up"
	awaitSuccess := func(vms int) {
		servicetest.Await(t, "the status file", func() bool {
			status, _ := os.ReadFile(filepath.Join(r.dir, "stacks", "web.status.json"))
			return strings.Contains(string(status), `"succeeded"`) && strings.Count(string(status), `"vmid"`) == vms
		})
	}
	r.sh("git init origin && cp web.yaml web-user-data.yaml.tmpl origin && " + commit)
	r.next("https://git.example.org/stacks.git", "origin")
	r.serve()
	awaitSuccess(4)

	r.sh("echo '  - {name: cache}' >>origin/web.yaml && " + commit)
	r.next()
	awaitSuccess(5)
	r.api.converged("cache", "db", "web-1", "web-2", "web-3")
	r.sh(`test -z "$(git -C stacks status --porcelain)"`)
}

func TestHowToMoveFromTerraform(t *testing.T) {
	scenario := examplesCluster(t)
	scenario.VMs = []pvesim.VM{{ID: 104, Name: "db", Running: true, Config: map[string]string{
		"cores": "2", "memory": "4096", "scsi0": "ceph:4", "ide2": "ceph:cloudinit",
	}}}
	r := newSite(t, scenario).read("migrating.md")
	r.next()
	db := r.api.guests()[0]
	r.contains(fmt.Sprint(db.Config["description"], db.discs()), "stack=legacy name=db", "vm-104-cloudinit")
	r.must(r.RemoveVM(db.VMID))

	r.write("user-data", "#cloud-config\npackages: [nginx]\n")
	r.write("meta-data", "instance-id: web\n")
	r.write("installer.iso", "any image")
	r.next()
	attached := r.api.converged("web")[0].discs()[0]
	stored, _ := r.State().ISO("pve1", attached)
	built, err := os.ReadFile(filepath.Join(r.dir, "seed.iso"))
	if r.must(err); !slices.Equal(built, stored.Bytes()) {
		t.Errorf("build wrote other bytes than those of %s", attached)
	}
	r.contains(strings.Join(r.api.volumes("local", "cephfs"), "\n"),
		"cephfs:iso/seedd-push_web_web_", "pve3 local:iso/seedd-push_installer_")
}

func TestHowToGoOnAfterAFailure(t *testing.T) {
	scenario := examplesCluster(t)
	scenario.Faults = []pvesim.Fault{{Kind: pvesim.FailTask, Path: "/start$", Nth: 2, Message: "no luck"}}
	r := newSite(t, scenario).read("troubleshooting.md")
	r.run(1, "up", "web.yaml")
	r.contains(r.next(), "incomplete")
	r.api.converged("db", "web-1", "web-2", "web-3")
	if gone := r.affected(pvesim.VMDestroyed, func() { r.next() }); !slices.Equal(gone, []string{"db"}) {
		t.Errorf("%q were replaced", gone)
	}
	r.api.converged("db", "web-1", "web-2", "web-3")
}

// An example's manifest begins with its commands, each on an indented line of a comment.
func TestTheExamplesWorkAsTheySay(t *testing.T) {
	testenv.Program(t, "openssl")
	r := newSite(t, examplesCluster(t))
	r.must(os.CopyFS(r.dir, os.DirFS(examples)))
	r.env = append(r.env, "PATH="+os.Getenv("PATH"))
	for _, name := range []string{"runners", "k3s", "office"} {
		r.sh(fmt.Sprintf("cd %s && sed -n 's/^#   //p' seedd.yaml | sh -ex", name))
	}
	r.api.converged("accounts", "files")
	const runners, k3s = 12, 8
	if destroyed := r.effects(pvesim.VMDestroyed); len(destroyed) != runners+k3s {
		t.Errorf("%d VMs came and went", len(destroyed))
	}
}

//go:build unix

package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"seedd/internal/pvesim"
)

// stalled starts an up, and returns once db is finished and a web VM's clone is waiting for a lock, until release is
// called.
func stalled(t *testing.T) (s *site, p *process, release func()) {
	s = newSite(t, instant())
	s.write("shop.yaml", `
stack: shop
vms:
  - {name: db, template: debian-12-local}
  - {name: web, count: 2, template: debian-12, after: db}
`)
	release, err := s.HoldLock(pvesim.Lock{Storage: "ceph"})
	s.must(err)
	p = s.start("up", "shop.yaml", "--verbose", "--parallel", "1")
	p.stderr.await("POST /nodes/pve1/qemu/9000/clone")
	return s, p, release
}

func (s *site) rerunFinishes() {
	s.t.Helper()
	s.run(0, "up", "shop.yaml")
	s.api.converged("db", "web-1", "web-2")
	if made := s.effects(pvesim.VMCreated); len(made) != 3 || len(s.api.volumes("cephfs")) != 3*len(nodes()) {
		s.t.Errorf("made %+v, with the seeds %q", made, s.api.volumes("cephfs"))
	}
}

func TestAKilledUpIsFinishedByTheNext(t *testing.T) {
	s, p, release := stalled(t)
	s.must(p.Process.Kill())
	p.exits(-1)
	release()
	s.rerunFinishes()
}

func TestOneInterruptAwaitsRunningTasksAndStartsNoMore(t *testing.T) {
	s, p, release := stalled(t)
	s.must(p.Process.Signal(os.Interrupt))
	p.stderr.await("Ctrl-C again")
	release()
	s.contains(p.exits(1).stderr, "with no task left running", "before anything was done", "run the same command again")
	guests := s.api.guests()
	if len(guests) != 2 || guests[1].Config["lock"] != nil || guests[1].Status != "stopped" {
		t.Errorf("want db and one whole clone, got %+v", guests)
	}
	s.rerunFinishes()
}

func TestASecondInterruptLeavesRunningTasksToTheCluster(t *testing.T) {
	s, p, release := stalled(t)
	s.must(p.Process.Signal(os.Interrupt))
	p.stderr.await("Ctrl-C again")
	s.must(p.Process.Signal(os.Interrupt))
	s.contains(p.exits(1).stderr, "is still running")
	release()
	s.rerunFinishes()
}

func TestSimServesUntilItIsToldToStop(t *testing.T) {
	d := newDesk(t)
	sim := d.start("sim", "--env-file", "sim.env", "--scenario", d.write("quick.yaml", "profile: instant"))
	sim.stderr.await("is serving at")
	text, err := os.ReadFile(filepath.Join(d.dir, "sim.env"))
	d.must(err)
	values := regexp.MustCompile(`^PROXMOX_VE_ENDPOINT=(https://127.0.0.1:\d+)\n` +
		`PROXMOX_VE_API_TOKEN=(.+)\nPROXMOX_VE_CA_FILE=(.+)\nSEEDD_IMAGE_MIRROR=http://127.0.0.1:\d+\n$`).
		FindStringSubmatch(string(text))
	if values == nil {
		t.Fatalf("sim.env holds:\n%s", text)
	}
	ca, err := os.ReadFile(values[3])
	d.must(err)

	d.with(strings.Split(string(text), "\n")...).run(0, "up", "--name", "web", "--template", "debian-12")
	newAPI(t, values[1], values[2], ca).converged("web")
	d.must(sim.Process.Signal(syscall.SIGTERM))
	sim.exits(0)
}

// onTerminal runs seedd on a pseudo-terminal, types the answer if there is one, and returns what the screen got.
func (d *desk) onTerminal(status int, answer string, args ...string) string {
	d.t.Helper()
	return d.inWindow(pty.Winsize{Rows: 24, Cols: 80}, status, answer, args...)
}

func (d *desk) inWindow(size pty.Winsize, status int, answer string, args ...string) string {
	d.t.Helper()
	cmd := d.command(args...)
	terminal, err := pty.StartWithSize(cmd, &size)
	d.must(err)
	defer terminal.Close()
	screen := newTranscript(d.t, terminal)
	if answer != "" {
		screen.await("[y/N]")
		fmt.Fprint(terminal, answer)
	}
	text := screen.all()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
		d.t.Fatalf("%q ended with %v, want status %d:\n%s", args, err, status, text)
	}
	return text
}

func TestATerminalGetsColoursAndAQuestion(t *testing.T) {
	s := newSite(t, instant())
	s.write("web.yaml", oneVM)
	s.contains(s.onTerminal(0, "", "up", "web.yaml"), "1 of 1 done", "\x1b[32mcreated")
	s.writesNothing(func() {
		const ctrlC = "\x03"
		for _, refusal := range []string{"\n", ctrlC} {
			s.contains(s.onTerminal(2, refusal, "down", "web.yaml"), "1 to remove", "nothing was changed")
		}
	})

	screen := s.with("NO_COLOR=1").onTerminal(0, "y\n", "down", "web.yaml")
	question, after, _ := strings.Cut(screen, "[y/N]")
	if s.contains(after, "1 of 1 done", "removed"); strings.Contains(question, "\x1b") ||
		regexp.MustCompile(`\x1b\[[\d;]*m`).MatchString(after) {
		t.Errorf("got a display before the question, or colours: %q", screen)
	}
	s.api.converged()
}

func TestASmallWindowGetsProgressToo(t *testing.T) {
	s := newSite(t, pvesim.Default())
	s.write("web.yaml", oneVM)
	screen := s.with("NO_COLOR=1").inWindow(pty.Winsize{Rows: 6, Cols: 40}, 0, "", "up", "web.yaml")
	const upTwoLines = "\x1b[2A"
	s.contains(screen, "\r0 of 1 done  0:0", "web  pve1  ", upTwoLines)
}

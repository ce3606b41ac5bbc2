//go:build unix

package main_test

import (
	"bufio"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"seedd/internal/dev/imagetest"
	"seedd/internal/dev/manualtest"
	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

// reader follows one page of the manual, in a copy of the examples.
type reader struct {
	*site
	steps []string // the page's shell examples that are still to be run
}

// examplesCluster is the cluster that the manual offers to those who have none.
func examplesCluster(t *testing.T) pvesim.Scenario {
	scenario, err := pvesim.Load(filepath.Join(examples, "simulated-cluster.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	scenario.Latency = pvesim.Instant()
	return scenario
}

// read saves each YAML example of a page under the name in its first line. Every shell example must then be run.
func (s *site) read(page string, programs ...string) *reader {
	for _, program := range programs {
		testenv.Program(s.t, program)
	}
	s.must(os.CopyFS(s.dir, os.DirFS(examples)))
	s.must(os.Mkdir(filepath.Join(s.dir, ".ssh"), 0o700))
	s.write(".ssh/id_ed25519.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI"+strings.Repeat("A", 43)+" me@example.org\n")
	web := &imagetest.Web{}
	web.Publish("debian-13", imagetest.Qcow2("debian", 3<<30))
	mirror := httptest.NewServer(web)
	s.t.Cleanup(mirror.Close)
	s.env = append(s.env, "SEEDD_IMAGE_MIRROR="+mirror.URL, "HOME="+s.dir, "PATH="+os.Getenv("PATH"))

	r, text := &reader{site: s}, manualtest.Page(s.t, page)
	for _, file := range regexp.MustCompile("(?s)```yaml\n# (\\S+)\n(.*?)```").FindAllStringSubmatch(text, -1) {
		s.write(file[1], file[2])
	}
	for _, step := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(text, -1) {
		r.steps = append(r.steps, step[1])
	}
	s.t.Cleanup(func() {
		if len(r.steps) > 0 && !s.t.Failed() && !s.t.Skipped() {
			s.t.Errorf("%s has examples that were not run: %q", page, r.steps)
		}
	})
	return r
}

func (d *desk) shell(script string) *exec.Cmd {
	cmd := d.command("-exc", script)
	cmd.Path, cmd.Args[0] = testenv.Program(d.t, "sh"), "sh"
	return cmd
}

func (d *desk) sh(script string) string {
	d.t.Helper()
	out, err := d.shell(script).CombinedOutput()
	if err != nil {
		d.t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// take returns the next example. Each pair of texts replaces something that is not on this machine, such as a host.
func (r *reader) take(pairs ...string) string {
	r.t.Helper()
	step := r.steps[0]
	r.steps = r.steps[1:]
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(step, pairs[i]) {
			r.t.Fatalf("%q is not in:\n%s", pairs[i], step)
		}
	}
	return strings.NewReplacer(pairs...).Replace(step)
}

// next runs the next example, and returns its output.
func (r *reader) next(pairs ...string) string {
	r.t.Helper()
	return r.sh(r.take(pairs...))
}

// serve leaves the next example running as a service on loopback, and returns its URL.
func (r *reader) serve() string {
	r.t.Helper()
	cmd := r.shell("exec " + strings.TrimSpace(r.take()) + " --listen 127.0.0.1:0")
	stderr, err := cmd.StderrPipe()
	r.must(err)
	r.must(cmd.Start())
	r.t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test kills it.
	log, url := bufio.NewScanner(stderr), regexp.MustCompile(`listening.* url=(\S+)`)
	for log.Scan() {
		if found := url.FindStringSubmatch(log.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return found[1]
		}
		r.t.Log(log.Text())
	}
	r.t.Fatal("the service has ended")
	return ""
}

// affected returns the names of the VMs that do has such an effect on, in order.
func (s *site) affected(kind pvesim.EffectKind, do func()) (names []string) {
	before := len(s.effects(kind))
	do()
	for _, effect := range s.effects(kind)[before:] {
		names = append(names, effect.Name)
	}
	return names
}

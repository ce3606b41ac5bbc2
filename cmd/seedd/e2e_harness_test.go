package main_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"seedd/internal/pvesim"
)

// timeLimit bounds a process that hangs. No test waits for it to pass.
const timeLimit = 2 * time.Minute

// desk is a folder and an environment to run seedd in. The seedd on the PATH is this test binary, running main.
type desk struct {
	t   *testing.T
	dir string
	env []string
}

// site is a desk that points at a simulated cluster, over HTTPS.
type site struct {
	*desk
	*pvesim.Cluster
	api *api
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	return &desk{t: t, dir: t.TempDir()}
}

func instant() pvesim.Scenario {
	s := pvesim.Default()
	s.Latency = pvesim.Instant()
	return s
}

func newSite(t *testing.T, scenario pvesim.Scenario) *site {
	d := newDesk(t)
	cluster, err := pvesim.New(scenario)
	d.must(err)
	t.Cleanup(cluster.Close)
	d.must(cluster.Listen("127.0.0.1:0"))
	d.env = []string{
		"PROXMOX_VE_ENDPOINT=" + cluster.Endpoint(),
		"PROXMOX_VE_API_TOKEN=" + cluster.Token(),
		"PROXMOX_VE_CA_FILE=" + d.write("ca.pem", string(cluster.CA())),
	}
	return &site{d, cluster, newAPI(t, cluster.Endpoint(), cluster.Token(), cluster.CA())}
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) write(name, text string) string {
	d.t.Helper()
	path := filepath.Join(d.dir, name)
	d.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// with returns the desk with variables changed. An empty value is as good as none.
func (d *desk) with(variables ...string) *desk {
	return &desk{d.t, d.dir, slices.Concat(d.env, variables)}
}

func (d *desk) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(d.t.Context(), timeLimit)
	d.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "seedd", args...)
	cmd.Dir = d.dir
	// The race detector otherwise lingers for a second at every exit.
	cmd.Env = append([]string{
		"GORACE=atexit_sleep_ms=0", "TMPDIR=" + d.dir, "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"),
		"SYSTEMROOT=" + os.Getenv("SYSTEMROOT"),
	}, d.env...)
	return cmd
}

// process is a running seedd.
type process struct {
	*exec.Cmd
	t      *testing.T
	stdin  io.WriteCloser
	stdout bytes.Buffer
	stderr *transcript
}

func (d *desk) start(args ...string) *process {
	d.t.Helper()
	p := &process{Cmd: d.command(args...), t: d.t}
	p.Stdout = &p.stdout
	stderr, err := p.StderrPipe()
	d.must(err)
	p.stderr = newTranscript(d.t, stderr)
	p.stdin, err = p.StdinPipe()
	d.must(err)
	d.must(p.Start())
	return p
}

// output is what a seedd that has ended printed.
type output struct{ stdout, stderr string }

func (p *process) exits(status int) output {
	p.t.Helper()
	p.stdin.Close()
	stderr := p.stderr.all()
	if err := p.Wait(); p.ProcessState.ExitCode() != status {
		p.t.Fatalf("%q ended with %v, want status %d:\n%s\n%s", p.Args, err, status, &p.stdout, stderr)
	}
	return output{p.stdout.String(), stderr}
}

func (d *desk) run(status int, args ...string) output {
	d.t.Helper()
	return d.start(args...).exits(status)
}

func (d *desk) contains(text string, parts ...string) {
	d.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// transcript reads a stream as far as a test needs it.
type transcript struct {
	t    *testing.T
	from *bufio.Reader
	text strings.Builder
}

func newTranscript(t *testing.T, from io.Reader) *transcript {
	return &transcript{t: t, from: bufio.NewReader(from)}
}

func (s *transcript) await(words string) {
	s.t.Helper()
	for buf := make([]byte, 4096); !strings.Contains(s.text.String(), words); {
		n, err := s.from.Read(buf)
		if s.text.Write(buf[:n]); err != nil {
			s.t.Fatalf("%q never came:\n%s", words, &s.text)
		}
	}
}

func (s *transcript) all() string {
	// A terminal ends with an error in place of EOF.
	_, _ = io.Copy(&s.text, s.from)
	return s.text.String()
}

// api reads a cluster with none of seedd's code.
type api struct {
	t               *testing.T
	client          *http.Client
	endpoint, token string
}

func newAPI(t *testing.T, endpoint, token string, ca []byte) *api {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	client := &http.Client{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, IdleConnTimeout: time.Second},
	}
	t.Cleanup(client.CloseIdleConnections)
	return &api{t, client, endpoint, token}
}

func (a *api) get(data any, format string, args ...any) {
	a.t.Helper()
	req, err := http.NewRequestWithContext(a.t.Context(), http.MethodGet,
		a.endpoint+"/api2/json"+fmt.Sprintf(format, args...), nil)
	if err != nil {
		a.t.Fatal(err)
	}
	req.Header.Set("Authorization", "PVEAPIToken="+a.token)
	resp, err := a.client.Do(req)
	if err != nil {
		a.t.Fatal(err)
	}
	defer resp.Body.Close()
	reply := struct{ Data any }{data}
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil || resp.StatusCode != http.StatusOK {
		a.t.Fatalf("%s: %s, %v", req.URL.Path, resp.Status, err)
	}
}

func nodes() []string { return []string{"pve1", "pve2", "pve3"} }

type guest struct {
	VMID               int
	Name, Node, Status string
	Template           int
	Config             map[string]any
}

// guests returns the VMs that are no templates, by name.
func (a *api) guests() []guest {
	a.t.Helper()
	var all []guest
	for _, node := range nodes() {
		var listed []guest
		a.get(&listed, "/nodes/%s/qemu", node)
		for _, g := range listed {
			if g.Node = node; g.Template == 0 {
				a.get(&g.Config, "/nodes/%s/qemu/%d/config", node, g.VMID)
				all = append(all, g)
			}
		}
	}
	slices.SortFunc(all, func(a, b guest) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// discs returns the volumes in a guest's CD-ROM drives, a cloud-init drive included.
func (g guest) discs() []string {
	var volumes []string
	for _, value := range g.Config {
		if text, _ := value.(string); strings.Contains(text, "media=cdrom") {
			volume, _, _ := strings.Cut(text, ",")
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

// volumes returns "NODE VOLID" for everything that each node sees on the storages.
func (a *api) volumes(storages ...string) []string {
	a.t.Helper()
	var all []string
	for _, node := range nodes() {
		for _, storage := range storages {
			var listed []struct{ VolID string }
			a.get(&listed, "/nodes/%s/storage/%s/content", node, storage)
			for _, volume := range listed {
				all = append(all, node+" "+volume.VolID)
			}
		}
	}
	slices.Sort(all)
	return all
}

// converged demands exactly these VMs, each running and finished, with one seed that its node sees.
func (a *api) converged(names ...string) []guest {
	a.t.Helper()
	guests, isos := a.guests(), a.volumes("local", "cephfs")
	var got []string
	for _, g := range guests {
		got = append(got, g.Name)
		discs := g.discs()
		if g.Status != "running" || g.Config["lock"] != nil ||
			!strings.Contains(fmt.Sprint(g.Config["description"]), "state=ready") ||
			len(discs) != 1 || !strings.Contains(discs[0], "_"+g.Name+"_") ||
			!slices.Contains(isos, g.Node+" "+discs[0]) {
			a.t.Fatalf("%s is not finished: %+v\nISOs: %q", g.Name, g, isos)
		}
	}
	if !slices.Equal(got, names) {
		a.t.Fatalf("the VMs are %q, want %q", got, names)
	}
	return guests
}

func (s *site) effects(kind pvesim.EffectKind) []pvesim.Effect {
	return slices.DeleteFunc(s.Journal(), func(e pvesim.Effect) bool { return e.Kind != kind })
}

// writesNothing demands that do sends nothing but reads.
func (s *site) writesNothing(do func()) {
	s.t.Helper()
	before := len(s.Requests())
	do()
	for _, r := range s.Requests()[before:] {
		if r.Method != http.MethodGet {
			s.t.Errorf("%s %s was sent", r.Method, r.Path)
		}
	}
}

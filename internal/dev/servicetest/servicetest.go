// Package servicetest runs the whole service on a simulated cluster, for the tests of its doors.
package servicetest

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"seedd/api"
	"seedd/internal/dev/databasetest"
	"seedd/internal/engine"
	"seedd/internal/pvesim"
	"seedd/internal/service"
	"seedd/pve"
)

// Secret is in every token and every seed of these tests, and must be in no log, answer or status file.
const Secret = "hunter2hunter2"

// The tokens of a service that Start made.
const (
	Admin    = "admin-" + Secret
	CI       = "ci-" + Secret // for the stacks ci-*
	ReadOnly = "board-" + Secret
)

const tokensFile = `tokens:
  - {name: ci, token: ` + CI + `, stacks: ["ci-*"]}
  - {name: board, token: ` + ReadOnly + `, stacks: ["*"], read_only: true}
`

// Manifest returns a manifest of VMs whose seeds hold Secret. Each entry is a VM's keys, such as "name: web".
func Manifest(entries ...string) string {
	return "defaults:\n  template: debian-12\n  user_data: |\n    #cloud-config\n    runcmd: [echo " + Secret + "]\n" +
		"vms:\n  - {" + strings.Join(entries, "}\n  - {") + "}\n"
}

// NoSecrets fails the test if text holds Secret, as it is or in base64.
func NoSecrets(tb testing.TB, what string, text []byte) {
	tb.Helper()
	forms := []string{Secret}
	for shift := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(Secret[shift:shift+9])))
	}
	if slices.ContainsFunc(forms, func(form string) bool { return bytes.Contains(text, []byte(form)) }) {
		tb.Errorf("%s holds a secret: %.2000s", what, text)
	}
}

// Cluster is a simulated cluster on loopback.
type Cluster struct {
	*pvesim.Cluster
	tb testing.TB
}

// NewCluster returns the default cluster, at this speed.
func NewCluster(tb testing.TB, latency pvesim.Latency) Cluster {
	tb.Helper()
	scenario := pvesim.Default()
	scenario.Latency = latency
	scenario.Guests = []pvesim.Guest{{Name: "stuck*", NoAgent: true}}
	return Simulate(tb, scenario)
}

// Simulate returns the scenario's cluster.
func Simulate(tb testing.TB, scenario pvesim.Scenario) Cluster {
	tb.Helper()
	scenario.Tokens[0].Secret = "pve-" + Secret
	cluster, err := pvesim.New(scenario)
	must(tb, err)
	tb.Cleanup(cluster.Close)
	must(tb, cluster.Listen("127.0.0.1:0"))
	return Cluster{cluster, tb}
}

// Holds checks that these are all the VMs, as STACK/NAME, and that each runs with one seed, its own.
func (c Cluster) Holds(want ...string) {
	c.tb.Helper()
	c.Wait()
	var got []string
	for _, vm := range c.State().VMs {
		if vm.Template {
			continue
		}
		_, stack, _ := strings.Cut(vm.Config["description"], " stack=")
		stack, _, _ = strings.Cut(stack, " ")
		got = append(got, stack+"/"+vm.Name)
		if !vm.Running || len(vm.Media) != 1 || vm.Media[0].SHA256 == "" ||
			!strings.HasSuffix(vm.Media[0].Volume,
				fmt.Sprintf("seedd_%s_%s_%.16s.iso", stack, vm.Name, vm.Media[0].SHA256)) {
			c.tb.Errorf("VM %d is not finished: %+v", vm.ID, vm)
		}
	}
	slices.Sort(got)
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		c.tb.Errorf("the cluster holds %q, want %q", got, want)
	}
}

// Count returns how often something happened to the cluster.
func (c Cluster) Count(kind pvesim.EffectKind) int {
	return len(slices.DeleteFunc(c.Journal(), func(e pvesim.Effect) bool { return e.Kind != kind }))
}

// Engine returns a new engine for the cluster.
func (c Cluster) Engine() *engine.Engine { return engine.New(c.Connect(), 0) }

// Connect returns a new client of the cluster.
func (c Cluster) Connect() *pve.Client {
	client, err := pve.New(pve.Config{
		Endpoints: []string{c.Endpoint()}, Token: c.Token(), Fingerprints: []string{c.Fingerprint()},
	})
	must(c.tb, err)
	c.tb.Cleanup(client.Close)
	return client
}

// Service is a running service, with its administrator's client.
type Service struct {
	Client
	Cluster
	Config service.Config
	Drain  func()
	Reload func() // reads the tokens file again
	Stop   func() // interrupts the jobs, and returns once all is released
	log    string
}

// Start serves a new, instant cluster until the test ends. It watches Config.Watch.
func Start(tb testing.TB, changes ...func(*service.Config)) *Service {
	tb.Helper()
	return NewCluster(tb, pvesim.Instant()).Serve(changes...)
}

// Serve is Start for this cluster.
func (c Cluster) Serve(changes ...func(*service.Config)) *Service {
	tb, dir := c.tb, c.tb.TempDir()
	tb.Helper()
	s := &Service{Cluster: c, log: filepath.Join(dir, "log")}
	log, err := os.Create(s.log)
	must(tb, err)
	s.Config = service.Config{
		Engine: c.Engine(), Log: slog.New(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Listen: "127.0.0.1:0", Token: Admin, TokensFile: filepath.Join(dir, "tokens.yaml"),
		DataDir: databasetest.SQLite(tb).Dir, Watch: tb.TempDir(),
	}
	must(tb, os.WriteFile(s.Config.TokensFile, []byte(tokensFile), 0o600))
	for _, change := range changes {
		change(&s.Config)
	}
	opened, err := service.Open(tb.Context(), s.Config)
	must(tb, err)
	s.Client = Client{
		TB: tb, URL: opened.URL, Token: Admin, HTTP: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 20}},
	}

	ctx, interrupt := context.WithCancel(context.Background())
	drain, stopped := make(chan struct{}), make(chan error)
	server := api.NewServer(api.Config{
		Engine: s.Config.Engine, Log: s.Config.Log,
		Queue: opened.Queue, Tokens: opened.Tokens, Metrics: opened.Metrics,
		Troubles: opened.Troubles, Ready: opened.Ready, Closing: opened.Closing,
	})
	go func() { stopped <- opened.Run(ctx, drain, server) }()
	s.Reload = opened.ReloadTokens
	s.Drain = sync.OnceFunc(func() { close(drain) })
	s.Stop = sync.OnceFunc(func() {
		s.HTTP.CloseIdleConnections()
		interrupt()
		must(tb, <-stopped)
		must(tb, log.Close())
		NoSecrets(tb, "the log", []byte(s.Log()))
	})
	tb.Cleanup(s.Stop)
	return s
}

// Log returns what the service has logged so far, in JSON lines.
func (s *Service) Log() string {
	text, err := os.ReadFile(s.log)
	must(s.TB, err)
	return string(text)
}

// Await polls for something that sends no event, as a user would. It gives up after three minutes.
func Await(tb testing.TB, what string, happened func() bool) {
	tb.Helper()
	poll, giveUp := time.Tick(10*time.Millisecond), time.After(3*time.Minute)
	for !happened() {
		select {
		case <-poll:
		case <-giveUp:
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}

// AwaitStatus returns a drop-in's status once it is as wanted.
func AwaitStatus[Status any](tb testing.TB, dir, name string, wanted func(Status) bool) (status Status) {
	tb.Helper()
	Await(tb, "the status of "+name, func() bool {
		text, err := os.ReadFile(filepath.Join(dir, name+".status.json"))
		if status = *new(Status); err != nil {
			return false
		}
		NoSecrets(tb, "a status file", text)
		must(tb, json.Unmarshal(text, &status))
		return wanted(status)
	})
	return status
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

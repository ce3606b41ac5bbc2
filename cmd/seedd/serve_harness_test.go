//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"seedd/internal/dev/servicetest"
)

// daemon is seedd serve as a process of its own, which keeps its address when it is started again.
type daemon struct {
	servicetest.Client
	args, env []string
	logFile   string

	process *exec.Cmd
	exited  chan struct{}
	began   time.Time
}

// logLine is the part of the service's log that tests read.
type logLine struct {
	Time           time.Time
	Msg, URL, File string
	Attempt        int
}

func startDaemon(tb testing.TB, cluster servicetest.Cluster, args ...string) *daemon {
	tb.Helper()
	return newDaemon(tb, []string{
		"PROXMOX_VE_ENDPOINT=" + cluster.Endpoint(), "PROXMOX_VE_API_TOKEN=" + cluster.Token(),
		"PROXMOX_VE_FINGERPRINT=" + cluster.Fingerprint(), "SEEDD_API_TOKEN=" + servicetest.Admin,
	}, append(args, "--data-dir", tb.TempDir())...)
}

func newDaemon(tb testing.TB, env []string, args ...string) *daemon {
	tb.Helper()
	d := &daemon{
		Client: servicetest.Client{
			TB: tb, Token: servicetest.Admin, HTTP: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 20}},
		},
		args: append([]string{"serve", "--log-format", "json", "--listen", "127.0.0.1:0"}, args...), env: env,
	}
	d.start()
	d.URL = d.awaitLog("listening").URL
	d.args[4] = d.URL[len("http://"):]
	return d
}

// seeddCommand has no environment but env.
func seeddCommand(env []string, args ...string) *exec.Cmd {
	cmd := exec.Command("seedd", args...)
	cmd.Env = append([]string{"GORACE=atexit_sleep_ms=0 halt_on_error=1"}, env...)
	return cmd
}

func (d *daemon) start() {
	d.TB.Helper()
	log, err := os.Create(filepath.Join(d.TB.TempDir(), "log"))
	if err != nil {
		d.TB.Fatal(err)
	}
	defer log.Close()
	process, exited := seeddCommand(d.env, d.args...), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	d.process, d.exited, d.logFile, d.began = process, exited, log.Name(), time.Now()
	if err := process.Start(); err != nil {
		d.TB.Fatal(err)
	}
	go func() { _ = process.Wait(); close(exited) }()
	d.TB.Cleanup(func() {
		_ = process.Process.Kill()
		<-exited
		text, _ := os.ReadFile(log.Name())
		servicetest.NoSecrets(d.TB, "the log", text)
		if bytes.Contains(text, []byte("DATA RACE")) || d.TB.Failed() {
			routine := regexp.MustCompile(`(?m)^.*("level":"(DEBUG|INFO)"|resumed|was interrupted).*\n`)
			d.TB.Errorf("from the log: %.8000s", routine.ReplaceAll(text, nil))
		}
	})
	d.awaitLog("listening")
}

// end signals the process and returns its exit status.
func (d *daemon) end(signal syscall.Signal) int {
	_ = d.process.Process.Signal(signal)
	<-d.exited
	return d.process.ProcessState.ExitCode()
}

func (d *daemon) log() (lines []logLine) {
	text, _ := os.ReadFile(d.logFile)
	for text := range bytes.Lines(text) {
		var line logLine
		if json.Unmarshal(text, &line) == nil {
			lines = append(lines, line)
		}
	}
	return lines
}

func (d *daemon) awaitLog(message string) (line logLine) {
	d.TB.Helper()
	servicetest.Await(d.TB, message+" in the log", func() bool {
		select {
		case <-d.exited:
			d.TB.Fatal("seedd serve has exited")
		default:
		}
		lines := d.log()
		i := slices.IndexFunc(lines, func(line logLine) bool { return line.Msg == message })
		if i >= 0 {
			line = lines[i]
		}
		return i >= 0
	})
	return line
}

// transcript is a process's output, which may be read while it runs.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (t *transcript) Write(more []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, more...)
	return len(more), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

package main

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func TestTheSystemdUnitRestartsAfterACrashButNotAfterWrongSettings(t *testing.T) {
	t.Parallel()
	unit, err := os.ReadFile("../../internal/dev/dist/debian/seedd.service")
	if err != nil {
		t.Fatal(err)
	}
	values := func(key string) (all []string) {
		for _, found := range regexp.MustCompile(`(?m)^`+key+`=(.*)$`).FindAllSubmatch(unit, -1) {
			all = append(all, string(found[1]))
		}
		return all
	}
	env, final := append(values("Environment"), "TMPDIR="+t.TempDir()), values("RestartPreventExitStatus")[0]

	wrong := seeddCommand(env, "serve", "--sim", "--workers", "0")
	if _ = wrong.Run(); strconv.Itoa(wrong.ProcessState.ExitCode()) != final {
		t.Errorf("wrong settings end with %v", wrong.ProcessState)
	}
	d := newDaemon(t, env, "--sim")
	if err := unix.Prlimit(d.process.Process.Pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil); err != nil {
		t.Fatal(err)
	}
	// Go ends at this signal as it does at a panic.
	if status := d.end(syscall.SIGQUIT); status == 0 || strconv.Itoa(status) == final {
		t.Errorf("a crash ends with %v", d.process.ProcessState)
	}
}

// A limit on the size of files stands for the full disk.
func TestServeIsNotReadyWhileItsDiskIsFull(t *testing.T) {
	t.Parallel()
	cluster := servicetest.NewCluster(t, pvesim.Instant())
	d := startDaemon(t, cluster)
	limit := func(size uint64, status int) {
		must(t, unix.Prlimit(d.process.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: math.MaxUint64},
			nil))
		servicetest.Await(t, "/readyz", func() bool { return d.Do("GET /readyz", "").Status == status })
	}
	limit(8<<10, http.StatusServiceUnavailable)
	d.Do("PUT /v1/stacks/lost", servicetest.Manifest("name: web")).Problem(http.StatusInternalServerError,
		report.Internal)
	limit(math.MaxUint64, http.StatusOK)
	d.Succeeds("PUT /v1/stacks/shop", servicetest.Manifest("name: web"))
	cluster.Holds("shop/web")
}

// BenchmarkServiceMemory sends jobs, plans and builds at once, each of 1 KB and rendering to VMs of 15 MB.
func BenchmarkServiceMemory(b *testing.B) {
	for _, count := range []int{1, 4} {
		b.Run(fmt.Sprint(count, "-vms"), func(b *testing.B) {
			body := servicetest.Manifest(fmt.Sprintf(
				`name: web, count: %d, user_data: "## template: go\n#!/bin/sh\n# {{.Name}}\n`+
					`{{range 15000}}%s\n{{end}}"`,
				count, strings.Repeat("#", 999)))
			d := startDaemon(b, servicetest.NewCluster(b, pvesim.Instant()))
			for b.Loop() {
				var clients sync.WaitGroup
				for i := range 30 {
					request := []string{"PUT /v1/stacks/s%d?wait=5m", "POST /v1/stacks/s%d/plan",
						"POST /v1/seeds?vm=web-1&stack=s%d"}[i%3]
					clients.Go(func() {
						if got, err := d.Try(fmt.Sprintf(request, i), body); got.Status != http.StatusOK {
							b.Errorf("%.200s: %v", got.Body, err)
						}
					})
				}
				clients.Wait()
			}
			d.end(syscall.SIGTERM)
			b.ReportMetric(float64(d.process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, "peak-MB")
		})
	}
}

//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"seedd/internal/dev/databasetest"
	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/service/watch"
)

func reportTimes(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	for unit, percentile := range map[string]int{"p50-ms": 50, "p99-ms": 99, "max-ms": 100} {
		b.ReportMetric(float64(times[(len(times)*percentile+99)/100-1].Microseconds())/1000, unit)
	}
}

// BenchmarkServiceAccept has 20 clients each send 25 jobs without a pause, to a new server that is running them too.
func BenchmarkServiceAccept(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkAccept(b, databasetest.SQLite) })
	b.Run("postgres", func(b *testing.B) { benchmarkAccept(b, databasetest.Postgres) })
}

func benchmarkAccept(b *testing.B, store func(testing.TB) databasetest.Store) {
	const clients, each = 20, 25
	var all []time.Duration
	for b.Loop() {
		cluster := servicetest.NewCluster(b, pvesim.Fast())
		d := startDaemon(b, cluster, "--database", store(b).URL)
		times := make([]time.Duration, clients*each)
		var sending sync.WaitGroup
		for client := range clients {
			sending.Go(func() {
				for i := client * each; i < (client+1)*each; i++ {
					began := time.Now()
					answer, err := d.Try(fmt.Sprint("PUT /v1/stacks/s", i), servicetest.Manifest("name: web"),
						"Idempotency-Key", fmt.Sprint(i))
					if times[i] = time.Since(began); err != nil || answer.Status != http.StatusAccepted {
						b.Errorf("%s: %v", answer.Body, err)
					}
				}
			})
		}
		sending.Wait()
		d.end(syscall.SIGKILL)
		cluster.Close()
		all = append(all, times...)
	}
	reportTimes(b, all)
}

// BenchmarkServiceDrop times from the writing of a file to the start of its job, for 1 file and for 20 at once.
func BenchmarkServiceDrop(b *testing.B) {
	for _, files := range []int{1, 20} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			dir := b.TempDir()
			startDaemon(b, servicetest.NewCluster(b, pvesim.Fast()), "--watch", dir)
			var times []time.Duration
			for round := 0; b.Loop(); round++ {
				dropped := map[string]time.Time{}
				for i := range files {
					name := fmt.Sprintf("s%d-%d", round, i)
					dropped[name] = time.Now()
					if err := os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(servicetest.Manifest("name: web")),
						0o644); err != nil {
						b.Fatal(err)
					}
				}
				for name, at := range dropped {
					times = append(times, servicetest.AwaitStatus(b, dir, name, watch.Status.Ended).Started.Sub(at))
				}
			}
			reportTimes(b, times)
		})
	}
}

// BenchmarkServiceDropMany gives the service's processor time for a directory of new stacks, of one VM each.
func BenchmarkServiceDropMany(b *testing.B) {
	for _, files := range []int{100, 1000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			var used time.Duration
			for b.Loop() {
				dir := b.TempDir()
				d := startDaemon(b, servicetest.NewCluster(b, pvesim.Instant()), "--watch", dir)
				for i := range files {
					path := filepath.Join(dir, fmt.Sprintf("s%d.yaml", i))
					if err := os.WriteFile(path, []byte(servicetest.Manifest("name: web")), 0o644); err != nil {
						b.Fatal(err)
					}
				}
				for i := range files {
					status := servicetest.AwaitStatus(b, dir, fmt.Sprint("s", i), watch.Status.Ended)
					if !status.Report.OK() {
						b.Fatal(status.Report.FirstError())
					}
				}
				d.end(syscall.SIGTERM)
				used += d.process.ProcessState.UserTime() + d.process.ProcessState.SystemTime()
			}
			b.ReportMetric(used.Seconds()/float64(b.N), "cpu-s")
		})
	}
}

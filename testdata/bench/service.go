package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

// service runs the Go benchmarks that stand beside the service's tests, whose harness they share.
func (bench) service() ([]result, error) {
	cmd := exec.Command("go", "test", "-run", "^$", "-bench", "^BenchmarkService", "-benchtime", "5x", "./cmd/seedd")
	output, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	var results []result
	for _, each := range []struct {
		benchmark, metric, work string
		limit                   time.Duration
		needs                   string // a variable
	}{
		{"Accept/sqlite", "p99-ms", "job accepted, 20 clients, SQLite, p99", 50 * time.Millisecond, ""},
		{"Accept/postgres", "p99-ms", "job accepted, 20 clients, PostgreSQL, p99", 50 * time.Millisecond,
			"SEEDD_TEST_POSTGRES"},
		{"Drop/1", "max-ms", "1 dropped file starts its job, slowest", time.Second, ""},
		{"Drop/20", "max-ms", "20 dropped files start their jobs, slowest", time.Second, ""},
	} {
		r := result{work: each.work, target: "under " + show(each.limit)}
		match := regexp.MustCompile(`BenchmarkService` + each.benchmark + `\b.*\s([\d.]+) ` + each.metric).
			FindSubmatch(output)
		switch {
		case match != nil:
			ms, err := strconv.ParseFloat(string(match[1]), 64)
			if err != nil {
				return results, err
			}
			took := time.Duration(ms * float64(time.Millisecond))
			r.figure, r.verdict = show(took), judge(took < each.limit)
		case each.needs != "" && os.Getenv(each.needs) == "":
			r.figure, r.verdict = each.needs+" is not set", skipped
		default:
			return results, fmt.Errorf("BenchmarkService%s gave no %s:\n%s", each.benchmark, each.metric, output)
		}
		results = append(results, r)
	}
	return results, nil
}

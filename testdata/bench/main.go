// Command bench measures the built seedd against its speed targets, in real time, on simulated clusters.
// Run it with make bench. A missed target is a result; only work that was done wrongly is an error.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"seedd/internal/pvesim"
)

type bench struct {
	seedd, peer string // the programs; without a peer, its figures are left out
	dir         string // scratch space
}

// result is one line of the table.
type result struct {
	work, floor, target, figure string
	verdict                     verdict
}

type verdict string

const (
	met     verdict = "met"
	missed  verdict = "MISSED"
	skipped verdict = "skipped"
)

func judge(ok bool) verdict {
	if ok {
		return met
	}
	return missed
}

type row struct {
	name    string
	measure func(bench) ([]result, error)
	idle    bool // it only waits, so it may run beside the others
}

func allRows() []row {
	return []row{
		{name: "one", measure: bench.oneVM},
		{name: "fast", measure: func(b bench) ([]result, error) {
			return b.fleet("fast", pvesim.Fast(), 13100*time.Millisecond)
		}},
		{name: "slow", measure: func(b bench) ([]result, error) {
			return b.fleet("slow", pvesim.Slow(), 97900*time.Millisecond)
		}, idle: true},
		{name: "long-clone", measure: bench.longClone, idle: true},
		{name: "down", measure: bench.down},
		{name: "unchanged", measure: bench.unchanged},
		{name: "listing", measure: bench.listing},
		{name: "crowded", measure: bench.crowded},
		{name: "scale", measure: bench.scale},
		{name: "build", measure: bench.build},
		{name: "service", measure: bench.service},
	}
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.seedd, "seedd", "bin/seedd", "the `program` to measure")
	flag.StringVar(&b.peer, "peer", "", "the peer's `program`")
	only := flag.String("rows", "", "measure only these `rows`, comma-separated")
	flag.Parse()
	rows, err := choose(*only)
	if err == nil {
		b.dir, err = os.MkdirTemp("", "seedd-bench-")
	}
	if err == nil {
		err = errors.Join(b.run(rows), os.RemoveAll(b.dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func choose(only string) ([]row, error) {
	rows := allRows()
	if only == "" {
		return rows, nil
	}
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	wanted := strings.Split(only, ",")
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no row %q; the rows are %s", name, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(rows, func(r row) bool { return !slices.Contains(wanted, r.name) }), nil
}

func (b bench) run(rows []row) error {
	fmt.Printf("Every cluster is simulated. %s\n\n", machine())
	results, failures := make([][]result, len(rows)), make([]error, len(rows))
	measure := func(i int) {
		var err error
		if results[i], err = rows[i].measure(b); err != nil {
			failures[i] = fmt.Errorf("%s: %w", rows[i].name, err)
			log.Print(failures[i])
		}
		for _, r := range results[i] {
			log.Printf("%s: %s: %s", rows[i].name, r.work, r.figure)
		}
	}
	var beside sync.WaitGroup
	for i, r := range rows {
		if r.idle {
			beside.Go(func() { measure(i) })
		} else {
			measure(i)
		}
	}
	beside.Wait()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nROW\tWORK\tFLOOR\tTARGET\tFIGURE\tVERDICT")
	for i, row := range rows {
		for _, r := range results[i] {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
				row.name, r.work, cmp.Or(r.floor, "-"), r.target, r.figure, r.verdict)
		}
	}
	return errors.Join(append(failures, table.Flush())...)
}

func machine() string {
	about := fmt.Sprintf("%s %s/%s, %d cores", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if model := procValue("cpuinfo", `model name\s*: (.+)`); model != "" {
		about += " of " + model + ", load " + procValue("loadavg", `(\S+)`)
	}
	return about
}

// procValue returns the pattern's first group in one of Linux's /proc files, or nothing.
func procValue(file, pattern string) string {
	text, _ := os.ReadFile("/proc/" + file)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

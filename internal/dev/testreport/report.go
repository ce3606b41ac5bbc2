package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

type test struct{ Package, Test string }

// event is a line of go test -json.
type event struct {
	test
	Action, Output string
}

type tally struct {
	out            io.Writer
	logs           bool
	running        map[test][]string // the output so far
	skipped        map[string][]test // by reason
	passed, failed int
}

func report(out io.Writer, events io.Reader, logs bool) error {
	t := tally{out: out, logs: logs, running: map[test][]string{}, skipped: map[string][]test{}}
	lines := bufio.NewScanner(events)
	for lines.Buffer(nil, 16<<20); lines.Scan(); {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			e.Output = lines.Text() + "\n"
		}
		t.add(e)
	}
	t.close()
	return lines.Err()
}

func (t *tally) add(e event) {
	if e.Test == "" {
		if e.Output != "PASS\n" && !strings.HasPrefix(e.Output, "?") {
			fmt.Fprint(t.out, e.Output)
		}
		return
	}
	output := t.running[e.test]
	switch e.Action {
	case "pass":
		t.passed++
		if t.logs && len(output) > 1 {
			t.show(output)
		}
	case "fail":
		t.failed++
		t.show(output)
	case "skip":
		t.skipped[reason(output)] = append(t.skipped[reason(output)], e.test)
	default:
		if e.Output != "" && !strings.HasPrefix(e.Output, "=== ") {
			t.running[e.test] = append(output, e.Output)
		}
		return
	}
	delete(t.running, e.test)
}

func (t *tally) show(output []string) { fmt.Fprint(t.out, strings.Join(output, "")) }

// reason is the last thing that a skipped test logged.
func reason(output []string) string {
	logged := regexp.MustCompile(`^\s+\S+\.go:\d+: (.+)`)
	for _, line := range slices.Backward(output) {
		if match := logged.FindStringSubmatch(line); match != nil {
			return match[1]
		}
	}
	return "no reason was given"
}

func (t *tally) close() {
	// A panic or a timeout ends the process, so its text belongs to a test that has no verdict.
	for unfinished, output := range t.running {
		t.failed++
		fmt.Fprintf(t.out, "--- UNFINISHED: %s in %s\n", unfinished.Test, unfinished.Package)
		t.show(output)
	}
	skipped := 0
	for _, why := range slices.Sorted(maps.Keys(t.skipped)) {
		packages := map[string]bool{}
		for _, each := range t.skipped[why] {
			packages[each.Package] = true
		}
		skipped += len(t.skipped[why])
		fmt.Fprintf(t.out, "skipped %d in %s: %s\n",
			len(t.skipped[why]), strings.Join(slices.Sorted(maps.Keys(packages)), ", "), why)
	}
	fmt.Fprintf(t.out, "%d passed, %d failed, %d skipped\n", t.passed, t.failed, skipped)
}

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const timeLimit = 20 * time.Minute

// usage is what one whole process took.
type usage struct {
	wall, cpu time.Duration
	stdout    []byte
}

type process struct {
	env   []string
	watch func(pid int) // if set, it is called again and again while the process runs
}

// run gives the program none of the caller's variables, which may name a real cluster or server.
func (p process) run(program string, args ...string) (usage, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir()}, p.env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return usage{}, err
	}
	if err := p.wait(cmd); err != nil {
		return usage{}, fmt.Errorf("%s %s: %w\n%s%s",
			filepath.Base(program), strings.Join(args, " "), err, &stdout, &stderr)
	}
	return usage{time.Since(began), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), stdout.Bytes()}, nil
}

func (p process) wait(cmd *exec.Cmd) error {
	if p.watch == nil {
		return cmd.Wait()
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for ticks := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-ticks:
			p.watch(cmd.Process.Pid)
		case err := <-ended:
			return err
		}
	}
}

// peakMemory is a running process's greatest resident size in bytes, or zero where that cannot be read.
// The figure in its exit status will not do: Linux starts that from the parent's, which holds the simulator.
func peakMemory(pid int) int {
	kib, _ := strconv.Atoi(procValue(fmt.Sprint(pid, "/status"), `VmHWM:\s*(\d+)`))
	return kib << 10
}

// medians takes each measurement in turn, that many times over, so that a busy moment strikes them all alike.
func medians(rounds int, measurements ...func(round int) (time.Duration, error)) ([]time.Duration, error) {
	times := make([][]time.Duration, len(measurements))
	for round := range rounds {
		for i, measure := range measurements {
			took, err := measure(round)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	var middle []time.Duration
	for _, each := range times {
		slices.Sort(each)
		middle = append(middle, each[rounds/2])
	}
	return middle, nil
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func show(d time.Duration) string {
	switch {
	case d < 100*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

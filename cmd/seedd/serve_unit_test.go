//go:build linux

package main

import (
	"os"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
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

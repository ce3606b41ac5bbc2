// Package testenv finds what some tests need from outside the repository, and skips them without it.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Program returns the path of an outside program.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, name+" is not installed")
	}
	return path
}

// Missing skips the test. With SEEDD_TEST_NO_SKIP set, as in CI, it fails the test instead.
func Missing(tb testing.TB, why string) {
	tb.Helper()
	if os.Getenv("SEEDD_TEST_NO_SKIP") != "" {
		tb.Fatal(why)
	}
	tb.Skip(why)
}

// Shared returns a path inside the folder of outside test files that SEEDD_SHARED names.
func Shared(tb testing.TB, elem ...string) string {
	tb.Helper()
	dir := os.Getenv("SEEDD_SHARED")
	if dir == "" {
		tb.Skip("SEEDD_SHARED is not set")
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

package pvesim_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

func TestProxmoxerTakesAVMThroughItsLife(t *testing.T) {
	// Debian's Python is the one that sees Debian's packages.
	python := testenv.Program(t, "/usr/bin/python3")
	if exec.Command(python, "-c",
		"import importlib.util as u, sys; sys.exit(not u.find_spec('proxmoxer'))").Run() != nil {
		testenv.Missing(t, "python3-proxmoxer is not installed")
	}
	sim, _ := listen(t, pvesim.V9)
	iso := slices.Concat([]byte("seed"), make([]byte, 128<<10))
	caFile, isoFile := filepath.Join(t.TempDir(), "ca.pem"), filepath.Join(t.TempDir(), "seed.iso")
	check(t, os.WriteFile(caFile, sim.CA(), 0o600))
	check(t, os.WriteFile(isoFile, iso, 0o600))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	script := exec.CommandContext(ctx, python, "testdata/proxmoxer_life_cycle.py",
		strings.TrimPrefix(sim.Endpoint(), "https://"), sim.Token(), caFile, isoFile)
	script.Env = []string{} // No proxy or CA bundle of the machine's gets in between.
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	var booted []pvesim.Medium
	for _, e := range sim.Journal() {
		booted = append(booted, e.Media...)
	}
	want := []pvesim.Medium{{Slot: "ide2", Volume: "local:iso/seed.iso", SHA256: sum(iso)}}
	if !slices.Equal(booted, want) {
		t.Errorf("started with %v, want %v", booted, want)
	}
	wantEqual(t, "the number of VMs, templates included", len(sim.State().VMs), 2)
}

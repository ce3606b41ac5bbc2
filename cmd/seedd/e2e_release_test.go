package main_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

const firstRelease = "cbd5650"

// buildFirstRelease builds the released program from this repository's history.
func buildFirstRelease(t *testing.T) string {
	t.Helper()
	git, dir := testenv.Program(t, "git"), t.TempDir()
	archive := exec.CommandContext(t.Context(), git, "-C", "../..", "archive", "-o", dir+"/source.tar", firstRelease)
	if archive.Run() != nil {
		t.Skip("this checkout lacks the history of " + firstRelease)
	}
	for _, line := range []string{"tar xf source.tar", "go build -o first ./cmd/seedd"} {
		args := strings.Fields(line)
		cmd := exec.CommandContext(t.Context(), testenv.Program(t, args[0]), args[1:]...)
		cmd.Dir = dir
		if said, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", args, err, said)
		}
	}
	return filepath.Join(dir, "first")
}

// Each of these VMs gets other files today.
const correctedSince = `
stack: shop
vars: {odd: "a\u0092b"}
defaults: {template: debian-12, on_change: replace}
vms:
  - {name: four, count: 2, nics: [{address: 192.0.2.10/24, gateway: 192.0.2.1, dns: 192.0.2.53}]}
  - {name: six, nics: [{address: "2001:db8::10/64", gateway6: "2001:db8::1"}], on_change: reseed}
  - {name: far, nics: [{address: 203.0.113.10/32, gateway: 198.51.100.1}], on_change: refuse}
  - {name: keys, ssh_keys: KEY}
  - {name: own, user: ops, ssh_keys: KEY, user_data: "#cloud-config\nruncmd: [date]\n"}
  - {name: flatcar, user_data: '{"ignition": {"version": "3.3.0"}}'}
  - {name: json, user_data: "## template: go\n#!/bin/sh\necho {{ toJson . }}\n"}
  - name: id
    nics: [{address: 192.0.2.20/24, gateway: 192.0.2.1}]
    meta_data: "## template: go\ninstance-id: {{ .InstanceID }}\n"
`

func TestVMsOfTheFirstReleaseKeepTheirSeeds(t *testing.T) {
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB0um7KCx5JD0Cr9gEYBcFantnEB1O3w1HTGFOUHSt43"
	s := newSite(t, instant())
	manifest := strings.ReplaceAll(correctedSince, "KEY", key)
	s.write("shop.yaml", manifest)
	first := s.command("up", "shop.yaml")
	first.Path = buildFirstRelease(t)
	if said, err := first.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	made := s.State()
	s.writesNothing(func() {
		s.contains(s.run(0, "up", "shop.yaml", "--yes").stderr, "left user and ssh_keys out")
	})

	for _, iso := range made.ISOs {
		s.must(s.RemoveFile("pve1", iso.ID))
	}
	s.run(0, "up", "shop.yaml", "--yes")
	for _, g := range s.api.guests()[:9] {
		s.must(s.SetRunning(g.VMID, false))
	}
	s.run(0, "up", "shop.yaml", "--yes", "--start")
	now := s.State()
	for i, vm := range made.VMs {
		if diff := cmp.Diff(vm.Config, now.VMs[i].Config); diff != "" || vm.Running != now.VMs[i].Running {
			t.Errorf("%s changed: %s", vm.Name, diff)
		}
	}
	same := func(a, b pvesim.VolumeState) bool { return a.ID == b.ID && a.SHA256 == b.SHA256 }
	if !slices.EqualFunc(made.ISOs, now.ISOs, same) || len(made.ISOs) != 9 {
		t.Errorf("the seeds were %v, and are %v", made.ISOs, now.ISOs)
	}

	// A real change still counts, and so does a key that the first release did not have.
	s.write("shop.yaml", strings.NewReplacer("db8::1\"", "db8::2\"", "name: keys,", "name: keys, domain: example.org,").
		Replace(manifest))
	s.run(0, "up", "shop.yaml", "--yes")
	for i, vm := range s.State().VMs {
		changed := vm.Config["description"] != made.VMs[i].Config["description"]
		if changed != slices.Contains([]string{"six", "keys"}, vm.Name) {
			t.Errorf("%s: changed is %v", vm.Name, changed)
		}
	}
}

package main_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/pvesim"
)

func TestPushPlacesSeedsOnceAndTouchesNoVM(t *testing.T) {
	s := newSite(t, instant())
	s.write("web.yaml", "stack: shop\nvms: [{name: web, count: 2}]\n")
	volids := strings.Fields(s.run(0, "push", "web.yaml", "--storage", "local", "--node", "pve2,pve3").stdout)
	if len(volids) != 2 {
		t.Fatalf("printed %q", volids)
	}
	want := []string{"pve2 " + volids[0], "pve2 " + volids[1], "pve3 " + volids[0], "pve3 " + volids[1]}
	if diff := cmp.Diff(want, s.api.volumes("local", "cephfs")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	// Terraform's external data source sends a JSON object, and takes an object of strings and nothing else.
	p := s.start("push", "web.yaml", "--storage", "local", "--node", "pve2,pve3", "--terraform")
	fmt.Fprint(p.stdin, "{}")
	var result map[string]string
	s.must(json.Unmarshal([]byte(p.exits(0).stdout), &result))
	if diff := cmp.Diff(map[string]string{"web-1": volids[0], "web-2": volids[1]}, result); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if written := s.effects(pvesim.FileWritten); len(written) != 4 {
		t.Errorf("two pushes wrote %v", written)
	}
	s.api.converged()
}

func TestAFailedPushGivesTerraformNoResult(t *testing.T) {
	scenario := instant()
	scenario.Faults = []pvesim.Fault{{Kind: pvesim.DiskFull}}
	s := newSite(t, scenario)
	out := s.run(1, "push", "--name", "web", "--terraform", "--node", "pve1")
	if s.contains(out.stderr, "No space left"); out.stdout != "" {
		t.Errorf("printed %q", out.stdout)
	}
}

func TestPushFileNamesAnImageByItsHashAndRepairsIt(t *testing.T) {
	s := newSite(t, instant())
	content := strings.Repeat("an installer\n", 10_000)
	s.write("Debian 12.iso", content)
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	push := func() string {
		return strings.TrimSpace(s.run(0, "push", "--file", "Debian 12.iso", "--storage", "local").stdout)
	}

	volid := push()
	s.contains(volid, "local:iso/seedd-push_", sum[:16]+".iso")
	s.must(s.FlipBit("pve2", volid))
	push()
	if diff := cmp.Diff([]string{"pve1 " + volid, "pve2 " + volid, "pve3 " + volid},
		s.api.volumes("local", "cephfs")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for _, iso := range s.State().ISOs {
		if iso.SHA256 != sum {
			t.Errorf("the copy on %s has the hash %s, want %s", iso.Node, iso.SHA256, sum)
		}
	}
}

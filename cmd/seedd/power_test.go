//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"seedd/internal/pvesim"
)

func (s shop) runs(want ...string) {
	s.t.Helper()
	var got []string
	for _, vm := range s.State().VMs {
		if vm.Running {
			got = append(got, vm.Name)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.t.Errorf("%q run, want %q", got, want)
	}
}

// exits runs a command through the shop's door.
func (s shop) exits(status int, line string, texts ...string) {
	s.t.Helper()
	s.begin(strings.Join(append([]string{line}, s.flags...), " ")).exits(status, texts...)
}

func throughEachDoor(t *testing.T, test func(*testing.T, shop)) {
	for name, throughServer := range map[string]bool{"locally": false, "through a server": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newShop(t, throughServer))
		})
	}
}

func TestPowerAndNarrowingMeanTheSameThroughEachDoor(t *testing.T) {
	t.Parallel()
	throughEachDoor(t, func(t *testing.T, s shop) {
		s.exits(0, "up shop.yaml --vm new", "1 created")
		s.exits(2, "up shop.yaml --replace new", "--yes")
		s.exits(0, "up shop.yaml --replace new --vm new --yes", "1 created")
		if destroyed := s.Count(pvesim.VMDestroyed); destroyed != 1 {
			t.Errorf("%d VMs were destroyed", destroyed)
		}

		// Power needs none of the manifest's files.
		must(t, os.Remove(filepath.Join(s.dir, "var.tmpl")))
		s.exits(0, "stop shop.yaml", "1 stopped", "shut down cleanly")
		s.runs("renamed", "web")
		s.exits(0, "start --stack shop --vm db", "1 started")
		s.exits(0, "restart --name new --stack shop", "1 restarted")
		s.runs("db", "new", "renamed", "web")

		s.exits(2, "down --stack shop --vm wep --yes", "did you mean web?")
		s.exits(0, "down --stack shop --vm web,new --yes", "2 removed")
		s.runs("db", "renamed")
	})
}

//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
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

func TestPowerAndNarrowingMeanTheSameThroughEachDoor(t *testing.T) {
	t.Parallel()
	for name, throughServer := range map[string]bool{"locally": false, "through a server": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, throughServer)
			exits := func(status int, line string, texts ...string) {
				t.Helper()
				for _, flag := range s.flags {
					line += " " + flag
				}
				s.begin(line).exits(status, texts...)
			}
			exits(0, "up shop.yaml --vm new", "1 created")
			exits(2, "up shop.yaml --replace new", "--yes")
			exits(0, "up shop.yaml --replace new --vm new --yes", "1 created")
			if destroyed := s.Count(pvesim.VMDestroyed); destroyed != 1 {
				t.Errorf("%d VMs were destroyed", destroyed)
			}

			// Power needs none of the manifest's files.
			must(t, os.Remove(filepath.Join(s.dir, "var.tmpl")))
			exits(0, "stop shop.yaml", "1 stopped", "shut down cleanly")
			s.runs("renamed", "web")
			exits(0, "start --stack shop --vm db", "1 started")
			exits(0, "restart --name new --stack shop", "1 restarted")
			s.runs("db", "new", "renamed", "web")

			exits(2, "down --stack shop --vm wep --yes", "did you mean web?")
			exits(0, "down --stack shop --vm web,new --yes", "2 removed")
			s.runs("db", "renamed")
		})
	}
}

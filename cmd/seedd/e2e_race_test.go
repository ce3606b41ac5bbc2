package main_test

import (
	"fmt"
	"testing"
	"time"

	"seedd/internal/pvesim"
)

func TestProcessesThatApplyOneManifestAtOnceMakeEachVMOnce(t *testing.T) {
	for _, storage := range []string{"cephfs", "local"} {
		for _, count := range []int{2, 5} {
			t.Run(fmt.Sprint(count, " on ", storage), func(t *testing.T) {
				scenario := instant()
				// Work must take some time for the processes to meet in it.
				scenario.Latency = pvesim.Latency{
					LinkedClone: 150 * time.Millisecond, Upload: 60 * time.Millisecond, Start: 60 * time.Millisecond,
					Jitter: 0.5,
				}
				s := newSite(t, scenario)
				processes := make([]*process, count)
				for i := range processes {
					processes[i] = s.start("up", "-", "--quiet")
					fmt.Fprintf(processes[i].stdin,
						"stack: shop\nvms: [{name: web, count: 3, template: debian-12, seed_storage: %s}]\n", storage)
				}
				// Each waits for the end of its manifest, so they set off together.
				for _, p := range processes {
					p.stdin.Close()
				}
				for _, p := range processes {
					p.exits(0)
				}

				s.api.converged("web-1", "web-2", "web-3")
				s.madeOnceWithWholeSeeds(3)
			})
		}
	}
}

func (s *site) madeOnceWithWholeSeeds(vms int) {
	s.t.Helper()
	for kind, want := range map[pvesim.EffectKind]int{
		pvesim.VMCreated: vms, pvesim.VMStarted: vms, pvesim.VMDestroyed: 0, pvesim.FileDeleted: 0,
	} {
		if got := s.effects(kind); len(got) != want {
			s.t.Errorf("%s %d times, want %d: %+v", kind, len(got), want, got)
		}
	}
	for _, start := range s.effects(pvesim.VMStarted) {
		if media := start.Media; len(media) != 1 || len(media[0].SHA256) < 16 {
			s.t.Errorf("%s started with %+v", start.Name, media)
		} else {
			s.contains(media[0].Volume, media[0].SHA256[:16])
		}
	}
}

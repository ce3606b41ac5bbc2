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

const keeping = `stack: shop
defaults: {template: debian-12}
vms:
  - {name: legacy, cores: 2}
  - name: store
    nics: [{address: auto, range: 192.0.2.50-192.0.2.50/24}]
    disks: [{name: data, size: 1G, keep: true}]
    user_data: "#cloud-config\nfs_setup: [{device: /dev/sdc, filesystem: ext4, partition: none}]"
`

func TestAddressesDataAndAdoptionMeanTheSameThroughEachDoor(t *testing.T) {
	t.Parallel()
	throughEachDoor(t, func(t *testing.T, s shop) {
		must(t, os.WriteFile(filepath.Join(s.dir, "keeping.yaml"), []byte(keeping), 0o600))
		must(t, s.SetRunning(104, true))
		const adopt = "adopt keeping.yaml --vm legacy --vmid 104"
		s.exits(0, adopt+" --dry-run", "the next up would change cores: 1 to 2")
		s.exits(2, adopt, "the next up would change", "--yes")
		if vm, _ := s.State().VM(104); vm.Config["description"] != "" {
			t.Fatal("it was adopted without consent")
		}
		s.exits(0, adopt+" --yes", "1 adopted")

		s.exits(0, "up keeping.yaml", "1 updated, 1 created", "192.0.2.50", "formats its disk on every new VM")
		s.begin("build keeping.yaml").exits(2, "address: auto")
		s.begin("render keeping.yaml --vm store").exits(0, "only an example")

		hasData := func() bool {
			return slices.ContainsFunc(s.State().Disks, func(d pvesim.VolumeState) bool {
				return strings.HasSuffix(d.ID, "-kept-data")
			})
		}
		s.exits(0, "down keeping.yaml --vm store --yes", "Disks with keep: 1 kept")
		s.exits(0, "ls", "data of store.shop", "has no VM")
		s.exits(2, "down keeping.yaml --vm store --delete-data", "--yes")
		if !hasData() {
			t.Fatal("the kept disk is gone")
		}
		if s.exits(0, "down --stack shop --vm store --delete-data --yes", "Disks with keep: 1 removed"); hasData() {
			t.Error("the kept disk is still there")
		}
	})
}

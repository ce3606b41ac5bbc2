package engine_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

// templateWith changes debian-12's options. An empty value removes its key.
func templateWith(options map[string]string, isos ...string) pvesim.Scenario {
	return with(func(s *pvesim.Scenario) {
		maps.Copy(s.Templates[0].Config, options)
		for _, name := range isos {
			s.Files = append(s.Files, pvesim.File{Storage: "cephfs", Name: name, Data: "x"})
		}
	})
}

func TestTemplatesAsPeopleBuildThemKeepWhatTheManifestDoesNotName(t *testing.T) {
	t.Parallel()
	type options = map[string]string
	for name, test := range map[string]struct {
		template    options
		keys, grown string
		want        options // parts of the VM's options
	}{
		"UEFI with a TPM": {
			template: options{
				"bios": "ovmf", "machine": "q35", "efidisk0": "ceph:1,efitype=4m", "tpmstate0": "ceph:1,version=v2.0",
			},
			grown: "scsi0", want: options{"efidisk0": "size=1G", "tpmstate0": "version=v2.0", "scsi0": "ceph:base-"},
		},
		"a virtio disk and the legacy boot syntax": {
			template: options{"scsi0": "", "virtio0": "ceph:4", "boot": "c", "bootdisk": "virtio0"},
			grown:    "virtio0", want: options{"scsi0": "seedd_shop", "boot": "c", "bootdisk": "virtio0"},
		},
		"a SATA disk, no controller and no boot order": {
			template: options{
				"scsi0": "", "scsihw": "", "boot": "", "sata0": "ceph:4",
			}, grown: "sata0", want: options{"ide2": "seedd_shop"},
		},
		"a data disk before the boot disk": {
			template: options{"scsi0": "ceph:20", "scsi1": "ceph:2.5", "boot": "order=ide2;scsi1;net0"},
			grown:    "scsi1", want: options{"scsi0": "size=20G", "boot": "order=scsi1;net0;scsi2"},
		},
		"no NIC": {
			template: options{"net0": ""}, keys: ", nics: [{bridge: vmbr0}]", grown: "scsi0",
			want: options{"net0": "virtio="},
		},
		"two NICs with options": {
			template: options{
				"net0": "e1000,bridge=vmbr0,firewall=1,rate=12.5,trunks=10;20", "net1": "virtio,bridge=vmbr0,tag=5",
			},
			keys: ", nics: [{vlan: 7}]", grown: "scsi0", want: options{
				"net0": "firewall=1,rate=12.5,tag=7,trunks=10;20", "net1": "tag=5",
			},
		},
		"an empty CD-ROM and no cloud-init drive": {
			template: options{"scsihw": "lsi", "ide2": "none,media=cdrom"}, grown: "scsi0",
			want: options{"ide2": "seedd_shop"},
		},
		"a hook, tags, sockets and memory as a property string": {
			template: options{
				"hookscript": "local:snippets/hook.pl", "tags": "golden;seedd;seedd-base", "sockets": "2",
				"memory": "current=2048", "balloon": "0",
			},
			keys: ", cores: 2, memory: 2G", grown: "scsi0", want: options{
				"hookscript": "hook.pl", "tags": "golden;seedd;seedd-shop", "sockets": "2", "balloon": "0",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, templateWith(test.template), func(w *world) {
				entry := "name: web, disk: 6.5G" + test.keys
				w.up(entry)
				config := w.vm("web").Config
				w.equal("the size of "+test.grown, pve.ParseProperties(config[test.grown]).Get("size"), "6656M")
				for key, part := range test.want {
					if !strings.Contains(config[key], part) {
						w.Errorf("%s is %q, without %q", key, config[key], part)
					}
				}
				w.wantResults(w.untouched(func() report.Report { return w.up(entry) }), report.Unchanged)
				w.down()
			})
		})
	}
}

// Proxmox always copies a TPM's state, so that need not be a base volume.
func TestATPMOnAStorageThatCannotLinkStillAllowsALinkedClone(t *testing.T) {
	scenario := templateWith(map[string]string{"tpmstate0": "thick:1"})
	scenario.Storages = append(scenario.Storages, pvesim.Storage{
		Name: "thick", Type: "lvm", Shared: true, Content: []string{"images"},
	})
	simulate(t, scenario, func(w *world) { w.up("name: web, clone: linked") })
}

func TestOnlyDiscsThatMayBeSeedsAreEjectedAndTheReportSaysSo(t *testing.T) {
	const installer, drivers, old = "debian-12-preseed.iso", "seedd-push_virtio-win_0000000000000000.iso", "my-seed.iso"
	simulate(t, templateWith(map[string]string{
		"ide0":  pve.ISOVolume("cephfs", installer) + ",media=cdrom",
		"sata0": pve.ISOVolume("cephfs", drivers) + ",media=cdrom",
		"sata1": pve.ISOVolume("cephfs", old) + ",media=cdrom", "ciuser": "admin", "ipconfig0": "ip=dhcp",
	}, installer, drivers, old), func(w *world) {
		planned := w.do(w.Context(), up(w.stack("name: web"), dryRun))
		w.equal("the plan", planned.VMs[0].Changes, []string{"linked clone of debian-12, without its cloud-init drive"})
		for _, result := range []report.Report{planned, w.succeed(w.tryUp("name: web"))} {
			w.wantSays(result, "cloud-init drive on ide2", "ciuser, ipconfig0", old)
		}
		w.wantResults(w.untouched(func() report.Report { return w.tryUp("name: web") }), report.Unchanged)
		var slots []string
		for _, medium := range w.vm("web").Media {
			slots = append(slots, medium.Slot)
		}
		w.equal("the slots with a disc", slices.Sorted(slices.Values(slots)), []string{"ide0", "sata0", "scsi1"})
	})
}

func TestNodesThatLackTheTemplatesBridgeArePassedOver(t *testing.T) {
	scenario := templateWith(map[string]string{"net0": "virtio,bridge=vmbr1"})
	scenario.Nodes[0].Bridges, scenario.Nodes[2].Bridges = []string{"vmbr0", "vmbr1"}, []string{"vmbr1"}
	simulate(t, scenario, func(w *world) {
		w.wantSays(w.untouched(func() report.Report {
			return w.tryUp("name: web, nodes: pve2")
		}), "invalid_input", `pve2 has no bridge "vmbr1"`)
		w.up("name: web, count: 4", "name: moved, nodes: pve2, nics: [{bridge: vmbr0}]")
		w.equal("VMs on each node", w.nodes(), map[string]int{"pve1": 2, "pve2": 1, "pve3": 2})
	})
}

func TestAContainersTemplateIsNotTakenForAVMs(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.VMs = []pvesim.VM{{ID: 300, Name: "alpine", Container: true, Template: true}}
	}), func(w *world) {
		for _, template := range []string{"300", "alpine"} {
			w.wantSays(w.untouched(func() report.Report {
				return w.tryUp("name: web, template: " + template)
			}), "invalid_input", "is a container")
		}
	})
}

package engine_test

import (
	"net/http"
	"strings"
	"testing"

	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func (w *world) nodes() map[string]int {
	count := map[string]int{}
	for _, vm := range w.members() {
		count[vm.Node]++
	}
	return count
}

func TestEveryTopologyGetsItsVMs(t *testing.T) {
	t.Parallel()
	spread := map[string]int{"pve1": 1, "pve2": 1, "pve3": 1}
	const all = ", nodes: [pve1, pve2, pve3]"
	for name, test := range map[string]struct {
		change     func(*pvesim.Scenario)
		keys, disk string
		nodes      map[string]int
		migrations int
	}{
		"one node": {
			change: func(s *pvesim.Scenario) { s.Nodes = s.Nodes[:1] }, disk: "ceph:base-",
			nodes: map[string]int{"pve1": 3},
		},
		"shared disks":                {disk: "ceph:base-", nodes: spread},
		"full clones on shared disks": {keys: ", clone: full", disk: "ceph:vm-", nodes: spread},
		"a local template stays on its node": {
			keys: ", template: debian-12-local", disk: "local-lvm:", nodes: map[string]int{"pve1": 3},
		},
		"a local template for other nodes": {
			keys: ", template: 9001" + all, disk: "local-lvm:", nodes: spread, migrations: 2,
		},
		"a shared template onto local disks": {
			keys: ", storage: local-lvm" + all, disk: "local-lvm:", nodes: spread, migrations: 2,
		},
		"a local template onto shared disks": {
			keys: ", template: 9001, storage: ceph" + all, disk: "ceph:vm-", nodes: spread, migrations: 2,
		},
		"an offline node is passed over": {
			change: func(s *pvesim.Scenario) { s.Nodes[1].Down = true }, keys: ", nodes: [pve2, pve3]", disk: "ceph:",
			nodes: map[string]int{"pve3": 3},
		},
		"a template elsewhere than the endpoint": {change: func(s *pvesim.Scenario) {
			s.Templates[0].Node = "pve3"
		}, disk: "ceph:", nodes: spread},
		"a same-named template on each node": {change: func(s *pvesim.Scenario) {
			for i, node := range s.Nodes {
				template := pvesim.CloudTemplate(9100+i, "each", "local-lvm")
				template.Node = node.Name
				s.Templates = append(s.Templates, template)
			}
		}, keys: ", template: each", disk: "local-lvm:", nodes: spread},
		"a storage that only the target has": {change: func(s *pvesim.Scenario) {
			s.Storages = append(s.Storages, pvesim.Storage{
				Name: "fast", Type: "lvm", Content: []string{"images"}, Nodes: []string{"pve2"},
			})
		}, keys: ", template: 9001, storage: fast, nodes: pve2", disk: "fast:", nodes: map[string]int{"pve2": 3},
			migrations: 3},
		"a storage that cannot link": {change: func(s *pvesim.Scenario) {
			s.Storages[1].Type = "lvm"
		}, keys: ", template: 9001", disk: "local-lvm:vm-", nodes: map[string]int{"pve1": 3}},
		"a template with a local seed attached": {change: func(s *pvesim.Scenario) {
			s.Files = []pvesim.File{{Storage: "local", Name: "cidata.iso", Data: "old"}}
			s.Templates[0].Config["ide0"] = "local:iso/cidata.iso,media=cdrom"
		}, keys: all, disk: "ceph:base-", nodes: spread, migrations: 2},
		"a storage falsely marked shared": {change: func(s *pvesim.Scenario) {
			s.Storages = append(s.Storages, pvesim.Storage{
				Name: "seeds", Type: "dir", Content: []string{"iso"}, FalselyShared: true,
			})
		}, disk: "ceph:", nodes: spread},
		"a seed storage that the endpoint lacks": {change: func(s *pvesim.Scenario) {
			s.Storages[2].Nodes = []string{"pve2", "pve3"}
		}, keys: ", seed_storage: cephfs, nodes: pve2", disk: "ceph:", nodes: map[string]int{"pve2": 3}},
		"a protected template that starts at boot": {change: func(s *pvesim.Scenario) {
			s.Templates[0].Config["protection"], s.Templates[0].Config["onboot"] = "1", "1"
		}, disk: "ceph:", nodes: spread},
	} {
		t.Run(name, func(t *testing.T) {
			scenario := pvesim.Default()
			if test.change != nil {
				test.change(&scenario)
			}
			simulate(t, scenario, func(w *world) {
				entry := "name: web, count: 3, disk: 8G" + test.keys
				w.up(entry)
				w.equal("VMs on each node", w.nodes(), test.nodes)
				w.equal("migrations", w.count(http.MethodPost, "/migrate"), test.migrations)
				if config := w.vm("web-2").Config; !strings.HasPrefix(config["scsi0"], test.disk) ||
					config["protection"] == "1" || config["onboot"] == "1" {
					w.Errorf("want an unprotected VM with a disk like %s, got %v", test.disk, config)
				}
				w.wantResults(w.untouched(func() report.Report { return w.up(entry) }), report.Unchanged,
					report.Unchanged, report.Unchanged)
				w.down()
			})
		})
	}
}

func TestWhatCannotWorkIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	scenario := with(func(s *pvesim.Scenario) {
		s.VMs = []pvesim.VM{{ID: 200, Name: "theirs"}, {ID: 201, Container: true}}
		s.Files = []pvesim.File{{Storage: "local", Name: "drivers.iso", Data: "x"}}
		s.Templates[1].Config["ide0"] = "local:iso/drivers.iso,media=cdrom"
		s.Templates = append(s.Templates, pvesim.CloudTemplate(9002, "twin", "ceph"),
			pvesim.CloudTemplate(9003, "twin", "ceph"))
		s.Storages = append(s.Storages, pvesim.Storage{
			Name: "fast", Type: "zfspool", Content: []string{"images"}, Nodes: []string{"pve2"},
		})
		delete(s.Templates[2].Config, "agent")
	})
	simulate(t, scenario, func(w *world) {
		for keys, want := range map[string]string{
			"template: debain-12": "did you mean debian-12?",
			"template: theirs":    "qm template 200",
			"template: twin":      "both called",
			"nodes: pve4":         `no node "pve4"`,
			"storage: cehp":       `storage "cehp" does not exist`,
			"storage: cephfs":     "does not take the content type images",
			"seed_storage: ceph":  "does not take the content type iso",
			"template: 9001, nodes: pve2, clone: linked": "a linked clone cannot work",
			"template: 9001, nodes: pve2":                "drivers.iso is local to pve1",
			"storage: fast, nodes: pve2":                 "where the template is cloned",
			"disk: 2G":                                   "disks only grow",
			"seed_slot: scsi0":                           "holds a disk",
			"vmid: 200":                                  "belongs to another guest",
			"vmid_range: 200-201":                        "no id is left",
			"nics: [{bridge: vmbr9}]":                    `no bridge "vmbr9"`,
			"nics: [{}, {address: dhcp}]":                "has no net1",
			"pool: nosuch":                               `pool "nosuch" does not exist`,
			"template: 9002, wait: agent":                "needs the guest agent",
		} {
			result := w.untouched(func() report.Report { return w.tryUp("name: fine", "name: web, "+keys) })
			if w.wantSays(result, want, "shop.yaml:3:"); !result.Refused() {
				w.Errorf("%s was not refused as wrong input", keys)
			}
		}
	})
}

func TestSeveralSharedISOStoragesNeedAChoice(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Storages = append(s.Storages, pvesim.Storage{Name: "nas", Type: "nfs", Content: []string{"iso"}})
	}), func(w *world) {
		w.wantSays(w.untouched(func() report.Report { return w.tryUp("name: web") }), "cephfs, nas")
		w.up("name: web, seed_storage: nas")
		w.untouched(func() report.Report { return w.up("name: web") })
		w.wantResults(w.up("name: web, seed_storage: cephfs"), report.Updated)
	})
}

func TestAGroupGrowsOntoTheEmptiestNodeAndTouchesNothingElse(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) { s.Nodes[2].Memory = 1 << 40 }), func(w *world) {
		w.up("name: db")
		w.equal("the node with the most memory", w.vm("db").Node, "pve3")
		w.up("name: db", "name: web, count: 5")
		before := w.members()
		w.up("name: db", "name: web, count: 6")
		after := w.members()
		delete(after, "web-6")
		w.equal("the other VMs", after, before)
		w.equal("VMs on each node", w.nodes(), map[string]int{"pve1": 2, "pve2": 2, "pve3": 3})
	})
}

func TestTheSeedGoesWhereTheGuestSeesItAndTheDiskStillBoots(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		template               map[string]string
		keys, slot, boot, says string
	}{
		"a virtio controller":       {slot: "scsi1", boot: "order=scsi0;scsi1"},
		"a slot that config claims": {keys: `, config: {scsi1: "ceph:2"}`, slot: "scsi2", boot: "order=scsi0;scsi2"},
		"a chosen slot":             {keys: ", seed_slot: sata0", slot: "sata0", boot: "order=scsi0;sata0"},
		"a chosen order": {
			keys: `, config: {boot: "order=scsi0;net0"}`, slot: "scsi1", boot: "order=scsi0;net0",
		},
		"an LSI controller": {
			template: map[string]string{"scsihw": "lsi"}, slot: "ide2", boot: "order=scsi0;ide2",
		},
		"a disk on ide2": {
			template: map[string]string{"scsihw": "lsi", "ide2": "ceph:1"}, slot: "ide0", boot: "order=scsi0;ide0",
		},
		"an order without the disk": {
			template: map[string]string{"boot": "order=ide2"}, slot: "scsi1", boot: "order=scsi0",
		},
		"Windows without a SCSI disk": {
			template: map[string]string{
				"ostype": "win11", "sata0": "ceph:4", "boot": "order=sata0",
			}, slot: "scsi1", boot: "order=sata0;scsi1", says: "VirtIO SCSI driver",
		},
		"UEFI with IDE": {
			template: map[string]string{"scsihw": "lsi", "bios": "ovmf"}, slot: "ide2", boot: "order=scsi0;ide2",
			says: "UEFI",
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, with(func(s *pvesim.Scenario) {
				for key, value := range test.template {
					s.Templates[0].Config[key] = value
				}
			}), func(w *world) {
				w.wantSays(w.up("name: web"+test.keys), test.says)
				w.equal("the slot", w.vm("web").Media[0].Slot, test.slot)
				w.equal("the boot order", w.vm("web").Config["boot"], test.boot)
				w.untouched(func() report.Report { return w.up("name: web" + test.keys) })
			})
		})
	}
}

package engine_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

// wantRefused demands that up and plan both refuse the entry as wrong input, and write nothing.
func (w *world) wantRefused(entry string, phrases ...string) {
	w.Helper()
	for _, options := range [][]option{nil, {dryRun}} {
		result := w.untouched(func() report.Report { return w.do(w.Context(), up(w.stack(entry), options...)) })
		if !result.Refused() {
			w.Fatalf("%s is not refused: %s", entry, describe(result))
		}
		said := describe(result)
		for _, finding := range result.Error.Findings {
			said += finding.Message + finding.Hint
		}
		for _, phrase := range phrases {
			if !strings.Contains(said, phrase) {
				w.Errorf("the refusal does not say %q:\n%s", phrase, said)
			}
		}
	}
}

// limited is a cluster whose token may do everything to VMs and storages, and nothing on /.
func limited(changes ...func(*pvesim.Scenario)) pvesim.Scenario {
	return with(func(s *pvesim.Scenario) {
		s.Tokens[0].Grants = nil
		for _, path := range []string{"/vms", "/storage", "/sdn/zones/localnetwork/vmbr0"} {
			s.Tokens[0].Grants = append(s.Tokens[0].Grants, grant(path, pvesim.Administrator))
		}
		for _, change := range changes {
			change(s)
		}
	})
}

func grant(path, privilege string) pvesim.Grant {
	return pvesim.Grant{Path: path, Privileges: []string{privilege}}
}

func (w *world) grant(path, privilege string) {
	w.must(w.sim.Grant(pvesim.Default().Tokens[0].ID, grant(path, privilege)))
}

func templateHas(key, value string) func(*pvesim.Scenario) {
	return func(s *pvesim.Scenario) { s.Templates[0].Config[key] = value }
}

func TestAMigrationWithoutACommonStreamIsRefused(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ from, to, says string }{
		{"zfspool", "lvmthin", "only from ZFS to ZFS"},
		{"lvmthin", "zfspool", "only from ZFS to ZFS"},
		{"dir", "zfspool", "only from ZFS to ZFS"},
		{"dir", "lvm", "qcow2 disk only to a storage of files"},
		{"zfspool", "zfspool", ""},
		{"lvmthin", "dir", ""},
		{"lvm", "lvmthin", ""},
		{"dir", "btrfs", ""},
	} {
		scenario := with(func(s *pvesim.Scenario) {
			s.Storages = append(s.Storages,
				pvesim.Storage{Name: "here", Type: test.from, Content: []string{"images"}, Nodes: []string{"pve1"}},
				pvesim.Storage{Name: "there", Type: test.to, Content: []string{"images"}, Nodes: []string{"pve2"}})
			s.Templates = []pvesim.VM{pvesim.CloudTemplate(9000, "debian-12", "here")}
		})
		simulate(t, scenario, func(w *world) {
			const entry = "name: web, nodes: [pve2], storage: there"
			if test.says == "" {
				w.up(entry)
				return
			}
			w.wantRefused(entry, test.says)
			// Proxmox agrees.
			w.up("name: web, nodes: [pve1], clone: full, start: false")
			w.must(w.sim.Configure(webID(), map[string]string{"scsi1": ""}))
			client := w.client()
			upid, err := client.Migrate(w.Context(), pve.VMRef{Node: "pve1", VMID: webID()}, "pve2", "there")
			w.must(err)
			if _, err = client.Wait(w.Context(), upid); err == nil || !strings.Contains(err.Error(), "cannot migrate") {
				w.Errorf("the migration from %s to %s: %v", test.from, test.to, err)
			}
		})
	}
}

func TestTagsThatThePolicyForbidsAreRefused(t *testing.T) {
	t.Parallel()
	ours := []string{"seedd", "seedd-shop"}
	for name, test := range map[string]struct {
		policy      pvesim.TagPolicy
		audit       bool
		strangers   string // the tags of another VM
		entry, says string
	}{
		"none": {policy: pvesim.TagPolicy{Allow: "none"}, audit: true, says: "remove seedd, seedd-shop"},
		"half listed": {
			policy: pvesim.TagPolicy{Allow: "list", List: ours[:1]}, audit: true, says: "remove seedd-shop",
		},
		"listed":         {policy: pvesim.TagPolicy{Allow: "list", List: ours}, audit: true},
		"not yet in use": {policy: pvesim.TagPolicy{Allow: "existing"}, audit: true, says: "remove seedd"},
		"in use":         {policy: pvesim.TagPolicy{Allow: "existing"}, audit: true, strangers: "seedd;seedd-shop"},
		"registered": {
			policy: pvesim.TagPolicy{Registered: []string{"prod"}}, audit: true, says: "remove prod",
			entry: ", tags: [prod]",
		},
		"free, unseen":       {strangers: "seedd"},
		"listed, unseen":     {policy: pvesim.TagPolicy{Allow: "list", List: ours}},
		"given away, unseen": {policy: pvesim.TagPolicy{Allow: "list"}, strangers: "seedd", says: "remove seedd"},
	} {
		scenario := limited(func(s *pvesim.Scenario) {
			s.TagPolicy, s.VMs = test.policy, []pvesim.VM{{ID: 100, Config: map[string]string{"tags": test.strangers}}}
			if test.audit {
				s.Tokens[0].Grants = append(s.Tokens[0].Grants, grant("/", "Sys.Audit"))
			}
		})
		t.Run(name, func(t *testing.T) {
			simulate(t, scenario, func(w *world) {
				if test.says != "" {
					w.wantRefused("name: web"+test.entry, "tag policy", test.says)
					w.grant("/", "Sys.Modify")
				}
				w.up("name: web" + test.entry)
			})
		})
	}
}

func TestAPolicyThatIsHiddenIsExplainedWhenItBites(t *testing.T) {
	simulate(t, limited(func(s *pvesim.Scenario) { s.TagPolicy.Allow = "none" }), func(w *world) {
		w.wantSays(w.tryUp("name: web"), "tag policy forbids")
		w.down()
	})
}

func TestTheLastHolderOfAnExistingTagIsNotReplaced(t *testing.T) {
	simulate(t, limited(func(s *pvesim.Scenario) { s.TagPolicy.Allow = "existing" }), func(w *world) {
		w.grant("/", "Sys.Audit")
		w.must(w.sim.AddVM(pvesim.VM{ID: 100, Config: map[string]string{"tags": "seedd;seedd-shop"}}))
		w.up("name: web")
		w.must(w.sim.RemoveVM(100))
		w.wantRefused("name: web, user: ops, on_change: replace, wait: agent", "tag policy")
	})
}

func TestWhatReachesOutsideTheVMNeedsItsPrivilege(t *testing.T) {
	t.Parallel()
	const trunk = "/sdn/zones/localnetwork/vmbr1"
	for _, test := range []struct{ key, value, path, privilege string }{
		{"cpu", "custom-fast,flags=+aes", "/mapping/cpu/fast", "Mapping.Use"},
		{"virtiofs0", "dirid=share", "/mapping/dir/share", "Mapping.Use"},
		{"rng0", "/dev/hwrng", "/mapping/hwrng", "Mapping.Use"},
		{"hostpci0", "mapping=gpu", "/mapping/pci/gpu", "Mapping.Use"},
		{"usb0", "mapping=key", "/mapping/usb/key", "Mapping.Use"},
		{"ide0", "cdrom,media=cdrom", "/", "Sys.Console"},
		{"net1", "virtio,bridge=vmbr1,trunks=10;20-21", trunk + "/21", "SDN.Use"},
		{"net1", "virtio,bridge=vmbr1,tag=10,trunks=21", trunk + "/21", "SDN.Use"},
	} {
		for _, inherited := range []bool{true, false} {
			scenario, entry := limited(), "name: web, nodes: [pve1]"
			scenario.Nodes[0].Bridges = []string{"vmbr0", "vmbr1"}
			switch {
			case inherited:
				templateHas(test.key, test.value)(&scenario)
			case test.key != "net1":
				entry += ", config: {" + test.key + ": '" + test.value + "'}"
			default:
				continue
			}
			simulate(t, scenario, func(w *world) {
				w.grant(trunk+"/10", "SDN.Use")
				w.grant(trunk+"/20", "SDN.Use")
				w.wantRefused(entry, test.privilege+" on "+strings.TrimSuffix(test.path, "/21"))
				_, err := w.client().Clone(w.Context(), pve.VMRef{Node: "pve1", VMID: 9000},
					pve.CloneOptions{VMID: 100})
				if w.sim.Wait(); inherited && err == nil {
					w.Errorf("Proxmox clones %s without %s", test.value, test.privilege)
				}
				w.grant(test.path, test.privilege)
				w.up(entry)
			})
		}
	}
}

func TestATemplateThatKeepsItsMemoryElsewhereNeedsThatStorage(t *testing.T) {
	simulate(t, limited(templateHas("vmstatestorage", "local-lvm")), func(w *world) {
		w.grant("/storage/local-lvm", "Datastore.Audit")
		w.wantRefused("name: web", "Datastore.AllocateSpace on /storage/local-lvm")
		w.grant("/storage/local-lvm", "Datastore.AllocateSpace")
		w.up("name: web")
	})
}

func TestWhatOnlyRootMayDoIsRefused(t *testing.T) {
	t.Parallel()
	for option, fix := range map[string]string{
		"args: -cpu host": "on the template", "hookscript: 'local:snippets/a.sh'": "on the template",
		"serial1: /dev/ttyS0": "on the template", "hostpci0: '01:00.0'": "mapping=NAME",
		"usb0: 'host=1-2'": "mapping=NAME", "scsi3: /dev/sdb": "name a volume",
	} {
		simulate(t, pvesim.Default(), func(w *world) {
			w.wantRefused("name: web, config: {"+option+"}", "no token can", fix)
			w.up("name: web")
			w.wantRefused("name: web, config: {"+option+"}", "no token can", fix)
		})
	}
	simulate(t, with(templateHas("hostpci0", "01:00.0")), func(w *world) {
		w.wantRefused("name: web", "only root@pam may clone template debian-12", "hostpci0")
	})
	simulate(t, with(templateHas("args", "-cpu host")), func(w *world) {
		w.up("name: web, config: {args: -cpu host, usb0: spice, serial0: socket}")
	})
}

func TestATemplateWhoseISOIsGoneIsRefused(t *testing.T) {
	simulate(t, with(templateHas("ide0", "cephfs:iso/installer.iso,media=cdrom")), func(w *world) {
		w.wantRefused("name: web", "debian-12", `config: {ide0: "none,media=cdrom"}`)
		w.up(`name: web, config: {ide0: "none,media=cdrom"}`)
		w.must(w.sim.PutFile(pvesim.File{Storage: "cephfs", Name: "installer.iso", Data: "back"}))
		w.succeed(w.tryUp("name: db"))
	})
}

func TestAnSDNZoneLearnsOnlyTheVMsOwnNames(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ template, keys string }{
		{"lab", ""},
		{"lab", ", nics: [{address: dhcp}]"},
		{"lab", ", template: debian-12-local, nodes: [pve2]"},
		{"vmbr0", ", nics: [{bridge: lab}]"},
	} {
		scenario := with(func(s *pvesim.Scenario) {
			s.VNets = []string{"lab"}
			for _, template := range s.Templates {
				template.Config["net0"] = "virtio,bridge=" + test.template
			}
		})
		simulate(t, scenario, func(w *world) {
			w.up("name: web, count: 2" + test.keys)
			leased := map[string]bool{}
			for _, lease := range w.sim.State().Leases {
				leased[lease.Name] = true
			}
			want := []string{"web-1", "web-2"}
			w.equal("IPAM", slices.Sorted(maps.Keys(leased)), want)
			w.equal("DNS", slices.Sorted(slices.Values(w.sim.State().DNSNames)), want)
			for _, clone := range w.effects(pvesim.VMCreated) {
				w.equal("a clone has its own name", slices.Contains(want, clone.Name), true)
			}
			w.down()
			w.equal("DNS after down", len(w.sim.State().DNSNames), 0)
		})
	}
}

func TestANetworkThatIsNotListedMayBeAZones(t *testing.T) {
	simulate(t, with(templateHas("net0", "virtio,bridge=lab")), func(w *world) {
		w.up("name: web, start: false")
		w.equal("the clone's name", w.effects(pvesim.VMCreated)[0].Name, "web")
	})
}

func TestAHalfMadeVMOnAnSDNNetworkIsFinishedOrRemoved(t *testing.T) {
	scenario := with(func(s *pvesim.Scenario) {
		s.VNets, s.Templates[1].Config["net0"] = []string{"lab"}, "virtio,bridge=lab"
	})
	simulate(t, scenario, func(w *world) {
		const entry = "name: web, template: debian-12-local, nodes: [pve2]"
		for _, finish := range []bool{false, true} {
			w.must(w.sim.AddFault(pvesim.Fault{Kind: pvesim.Refuse, Path: "/migrate$", Status: 400, Times: 1}))
			w.wantResults(w.tryUp(entry), report.Failed)
			if finish {
				w.up(entry)
				w.equal("its node", w.vm("web").Node, "pve2")
			}
			w.down()
		}
	})
}

func TestANodeThatCachesAMissStillGetsItsSeed(t *testing.T) {
	scenario := with(func(s *pvesim.Scenario) {
		s.Storages[2] = pvesim.Storage{Name: "nfs", Type: "nfs", Content: []string{"iso"}, MissCache: time.Minute}
	})
	simulate(t, scenario, func(w *world) {
		began := time.Now()
		w.equal("warnings", describe(w.up("name: web, nodes: [pve2]")), "")
		w.equal("it waited the cache out", time.Since(began) > time.Minute/2, false)
	})
}

func TestAFullVolumeGroupIsAFullStorage(t *testing.T) {
	scenario := with(func(s *pvesim.Scenario) {
		s.Storages = append(s.Storages, pvesim.Storage{
			Name: "vg", Type: "lvm", Content: []string{"images"}, Capacity: 1 << 30,
		})
	})
	simulate(t, scenario, func(w *world) {
		w.wantSays(w.tryUp("name: web, storage: vg, nodes: [pve1]"), "storage_full", "not enough free space")
		w.down()
	})
}

func TestACloudInitVolumeThatWasBusyIsFreed(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Faults = []pvesim.Fault{{Kind: pvesim.BusyVolume}}
	}), func(w *world) {
		w.up("name: web")
		w.down()
	})
}

func TestDownNamesTheReplicasThatItLeaves(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) { s.Storages[1].Type = "zfspool" }), func(w *world) {
		w.up("name: web, template: debian-12-local", "name: db")
		w.must(w.sim.Replicate(webID(), "pve3"))
		result := w.succeed(w.tryDown())
		w.wantSays(result, "replicas of its disks on pve3", "pvesm free")
		w.equal("warnings", strings.Count(describe(result), "replicas"), 1)
		w.equal("asked", w.count(http.MethodGet, "/cluster/replication"), 1)
	})
}

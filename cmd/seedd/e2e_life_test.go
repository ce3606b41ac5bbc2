package main_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/dev/seedtest"
	"seedd/internal/pvesim"
)

const oneVM = "stack: shop\nvms: [{name: web, template: debian-12}]\n"

func TestSixVMsComeAndGoOnThreeNodes(t *testing.T) {
	for _, storage := range []string{"cephfs", "local"} {
		t.Run(storage, func(t *testing.T) {
			scenario := instant()
			scenario.VMs = []pvesim.VM{
				{ID: 100, Name: "zoe", Running: true, Config: map[string]string{"scsi0": "ceph:8"}},
			}
			scenario.Files = []pvesim.File{{Storage: storage, Name: "installer.iso", Data: "not ours"}}
			s := newSite(t, scenario)
			s.write("user-data.tmpl", "#cloud-config\nfqdn: {{ .Name }}.{{ .Vars.domain }}\n")
			s.write("web.yaml", `
stack: shop
vms:
  - {name: web, count: 6, template: debian-12, seed_storage: `+storage+`,
     user_data_file: user-data.tmpl, nics: [{address: 192.0.2.21/24}]}
`)
			everything := func() []string { return s.api.volumes("local", "local-lvm", "cephfs", "ceph") }
			strangers, volumes, isos := s.api.guests(), everything(), s.api.volumes(storage)

			s.run(0, "up", "web.yaml", "--var", "domain=example.org")
			guests, perNode := s.api.guests(), map[string]int{}
			for i, g := range guests[:6] {
				perNode[g.Node]++
				s.hasSeed(g, fmt.Sprint("web-", i+1), fmt.Sprint("192.0.2.", 21+i))
				for _, node := range nodes() {
					if node == g.Node || storage == "cephfs" {
						isos = append(isos, node+" "+g.discs()[0])
					}
				}
			}
			slices.Sort(isos)
			if diff := cmp.Diff(isos, s.api.volumes(storage)) +
				cmp.Diff(map[string]int{"pve1": 2, "pve2": 2, "pve3": 2}, perNode); diff != "" {
				t.Errorf("seeds and VMs (-want +got):\n%s", diff)
			}
			if uploads := slices.DeleteFunc(s.Requests(), func(r pvesim.Request) bool {
				return !strings.HasSuffix(r.Path, "/upload")
			}); len(uploads) != 6 {
				t.Errorf("%d uploads for 6 seeds", len(uploads))
			}

			s.writesNothing(func() {
				s.contains(s.run(0, "up", "web.yaml", "--var", "domain=example.org").stdout, "shop: 6 unchanged.")
			})
			s.contains(s.run(0, "ls").stdout, "web-6", "running")

			s.run(0, "down", "web.yaml", "--yes")
			if diff := cmp.Diff(strangers, s.api.guests()) + cmp.Diff(volumes, everything()); diff != "" {
				t.Errorf("after down (-before +after):\n%s", diff)
			}
			s.writesNothing(func() { s.run(0, "down", "web.yaml") })
		})
	}
}

// hasSeed takes the seed's bytes from the simulator, since Proxmox's API serves no file.
func (s *site) hasSeed(g guest, name, address string) {
	s.t.Helper()
	if g.Name != name || g.Status != "running" || len(g.discs()) != 1 {
		s.t.Fatalf("want %s running with one disc, got %+v", name, g)
	}
	iso, _ := s.State().ISO(g.Node, g.discs()[0])
	files, err := seedtest.Read(iso.Bytes())
	s.must(err)
	if got, want := string(files["user-data"]), "#cloud-config\nfqdn: "+name+".example.org\n"; got != want {
		s.t.Errorf("user-data is %q, want %q", got, want)
	}
	_, mac, _ := strings.Cut(strings.ToLower(fmt.Sprint(g.Config["net0"])), "virtio=")
	s.contains(string(files["network-config"]), `"`+address+`/24"`, `"`+mac[:17]+`"`)
	s.contains(string(files["meta-data"]), `local-hostname: "`+name+`"`)
}

func TestEachMistakeGetsOneMessageWithItsFix(t *testing.T) {
	with := func(keys string) string { return strings.Replace(oneVM, "template: debian-12", keys, 1) }
	for name, c := range map[string]struct {
		variable, manifest string
		cause, fix         string
	}{
		"wrong token":           {"PROXMOX_VE_API_TOKEN=seedd@pve!sim=wrong", oneVM, "401", "PROXMOX_VE_API_TOKEN"},
		"untrusted certificate": {"PROXMOX_VE_CA_FILE=", oneVM, "certificate", "PROXMOX_VE_FINGERPRINT="},
		"unknown template": {
			"", with("template: debain-12"), `template "debain-12" does not exist`, "did you mean debian-12?",
		},
		"unknown node": {
			"", with("template: debian-12, nodes: proxmox"), `no node "proxmox"`, "pve1, pve2, pve3",
		},
		"unknown storage": {
			"", with("template: debian-12, seed_storage: nas"), `storage "nas" does not exist`, "cephfs, local",
		},
		"broken manifest": {"", with("template: debian-12, memroy: 2G"), "web.yaml:2:40", `"memory"`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, instant())
			s.write("web.yaml", c.manifest)
			s.writesNothing(func() {
				out := s.with(c.variable).run(2, "up", "web.yaml")
				cause, fix, _ := strings.Cut(out.stderr, "\n  fix: ")
				s.contains(cause, "error: ", c.cause)
				s.contains(fix, c.fix)
				if strings.Count(out.stderr, "\n") != 2 || out.stdout != "" {
					t.Errorf("want two lines on standard error, got %+v", out)
				}
			})
		})
	}
}

func TestPlanWritesNothingAndTellsWhetherUpWould(t *testing.T) {
	s := newSite(t, instant())
	s.write("web.yaml", oneVM)
	s.writesNothing(func() {
		s.contains(s.run(0, "plan", "web.yaml").stdout, "linked clone of debian-12", "1 to create")
	})
	s.run(0, "up", "web.yaml")
	s.write("more.yaml", strings.Replace(oneVM, "name: web", "name: web, cores: 3", 1))
	s.write("other.yaml", strings.Replace(oneVM, "name: web", "name: web, user: ops", 1))
	s.writesNothing(func() {
		s.contains(s.run(0, "plan", "web.yaml", "--exit-code").stdout, "Nothing to do.")
		s.contains(s.run(3, "plan", "more.yaml", "--exit-code", "--json").stdout, `"action": "update"`, "cores: 1 to 3")
		s.contains(s.run(1, "plan", "other.yaml", "--exit-code").stdout, "drifted")
	})
}

func TestNothingIsDestroyedWithoutConsent(t *testing.T) {
	s := newSite(t, instant())
	s.run(0, "up", "--name", "web", "--stack", "shop", "--template", "debian-12")
	s.write("other.yaml", strings.Replace(oneVM, "name: web", "name: web, user: ops, on_change: replace", 1))
	s.write("none.yaml", "stack: shop\nvms: []\n")
	s.writesNothing(func() {
		for _, args := range [][]string{
			{"down", "--stack", "shop"}, {"up", "other.yaml"}, {"up", "none.yaml", "--prune"},
		} {
			p := s.start(args...)
			// An answer that does not come from a terminal is no consent.
			fmt.Fprintln(p.stdin, "y")
			s.contains(p.exits(2).stderr, "would destroy web", "--yes")
		}
		p := s.start("down", "-")
		fmt.Fprint(p.stdin, oneVM)
		s.contains(p.exits(2).stderr, "would destroy web", "give --yes: standard input is not a terminal")
	})
	s.run(0, "up", "none.yaml", "--prune", "--yes")
	s.api.converged()
}

func TestTheJSONReportAgreesWithTheCluster(t *testing.T) {
	s := newSite(t, instant())
	s.write("web.yaml", oneVM)
	out := s.run(0, "up", "web.yaml", "--json", "--quiet")
	g := s.api.converged("web")[0]
	iso, _ := s.State().ISO(g.Node, g.discs()[0])
	var got, want any
	s.must(json.Unmarshal([]byte(out.stdout), &got))
	s.must(json.Unmarshal(fmt.Appendf(nil, `{"stack": "shop", "vms": [{"name": "web", "vmid": %d,
		"node": %q, "result": "created",
		"seed": {"volid": %q, "sha256": %q, "verified": "hash"}}]}`, g.VMID, g.Node, iso.ID, iso.SHA256), &want))
	if diff := cmp.Diff(want, got); diff != "" || out.stderr != "" {
		t.Errorf("(-want +got):\n%s\nstandard error: %s", diff, out.stderr)
	}
}

func TestTheFirstExampleRunsOnAThrowAwayCluster(t *testing.T) {
	s := newSite(t, instant())
	example, err := filepath.Abs("../../docs/examples/web.yaml")
	s.must(err)
	out := s.run(0, "up", "--sim", "--scenario", s.write("quick.yaml", "profile: instant"), example)
	s.contains(out.stdout, "shop: 4 created.")
	s.contains(out.stderr, "simulated")
	if requests := s.Requests(); len(requests) > 0 {
		t.Errorf("the configured cluster got %v", requests)
	}
}

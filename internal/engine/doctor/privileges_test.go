package doctor_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/engine"
	"seedd/internal/engine/access"
	"seedd/internal/engine/doctor"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

const plainShop = "stack: shop\nvms: [{name: web, template: debian-12, pool: shop}]"

func TestOnePasteLetsANewTokenRunUpAndDown(t *testing.T) {
	eachVersion(t, func(t *testing.T, version pvesim.Version) {
		at(t, scenario(version), func(s *site) {
			// The template is on the bridge that the manifest names, as the doctor must assume until it can look.
			text := strings.Replace(shop, "vmbr1", "vmbr0", 1)
			first := s.examine(text)
			if first.OK || !first.RunAgain || len(s.writes()) > 0 {
				t.Fatalf("after %d writes:\n%s", len(s.writes()), printed(first))
			}
			s.says(first, "manifest", doctor.Unknown, "hidden", "template debian-12")
			for _, given := range s.paste(required(first), "TEMPLATE_VMID=9000", "SEED_STORAGE=cephfs",
				"DISK_STORAGE=ceph") {
				if strings.Count(given.path, "/") < 2 {
					t.Errorf("%v reaches beyond the pool, the template, the storages and the bridge", given)
				}
			}
			s.says(s.examine(text), "privileges", doctor.Passed)

			s.succeeds(s.up(text))
			if vms := s.members(); len(vms) != 2 ||
				slices.ContainsFunc(vms, func(vm pvesim.VMState) bool { return !vm.Running || vm.Pool != "shop" }) {
				t.Errorf("after up: %+v", vms)
			}
			s.says(s.examine(text), "privileges", doctor.Passed)
			s.succeeds(s.down())
			if vms := s.members(); len(vms) > 0 {
				t.Errorf("after down: %+v", vms)
			}
		})
	})
}

func TestFollowingTheDoctorSufficesForEveryKindOfManifest(t *testing.T) {
	const local = "template: debian-12-local, pool: shop, nodes: pve2"
	cases := map[string]struct {
		keys     string
		template int
	}{
		"no pool": {"template: debian-12, wait: address", 9000},
		"all named": {
			"template: 9000, pool: shop, seed_storage: local, storage: local-lvm, nodes: pve1, nics: [{bridge: vmbr1}]",
			9000,
		},
		"migration":         {local, 9001},
		"to shared storage": {local + ", storage: ceph, disk: 20G", 9001},
		"second NIC and disk": {
			"template: debian-12, pool: shop, nics: [{vlan: 7}, {bridge: vmbr1}], config: {scsi3: 'local-lvm:8'}", 9000,
		},
		"a data disk elsewhere": {
			"template: debian-12, pool: shop, disks: [{name: data, size: 1G, storage: local-lvm}]", 9000,
		},
		"options": {"template: debian-12, pool: shop, start: false, " +
			"config: {startup: order=1, boot: order=scsi0;net0, onboot: 1}", 9000},
	}
	eachVersion(t, func(t *testing.T, version pvesim.Version) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				at(t, scenario(version), func(s *site) {
					text := "stack: shop\nvms: [{name: web, " + c.keys + "}]"
					s.follow(text, c.template)
					s.succeeds(s.up(text))
					made := len(s.members())
					s.succeeds(s.down())
					if left := len(s.members()); made != 1 || left != 0 {
						t.Errorf("%d VMs after up, and %d after down", made, left)
					}
				})
			})
		}
	})
}

func TestEveryRequiredPrivilegeIsMissedBeforeTheFirstWrite(t *testing.T) {
	eachVersion(t, func(t *testing.T, version pvesim.Version) {
		at(t, scenario(version), func(s *site) {
			given := s.follow(shop, 9000)
			if len(given) < 15 {
				t.Fatalf("only %v were granted", given)
			}
			for _, dropped := range given {
				for _, who := range []string{token, user} {
					one := pvesim.Grant{Path: dropped.path, Privileges: []string{dropped.privilege}}
					s.must(s.Revoke(who, one))
					diagnosis := s.examine(shop)
					if diagnosis.OK || !slices.ContainsFunc(diagnosis.Missing, func(g access.Grant) bool {
						return slices.Contains(g.Privileges, dropped.privilege)
					}) {
						t.Errorf("%s lost %v, and the doctor says:\n%s", who, dropped, printed(diagnosis))
					}
					if result := s.up(shop); !result.Refused() || len(s.writes()) > 0 {
						t.Fatalf("%s lost %v, and up ended with %v after %v", who, dropped, result.Error, s.writes())
					}
					s.must(s.Grant(who, one))
				}
			}
			s.succeeds(s.up(shop))
		})
	})
}

func TestRefusalsNameThePrivilegeAndItsPath(t *testing.T) {
	waits := strings.Replace(plainShop, "pool:", "wait: address, pool:", 1)
	for name, c := range map[string]struct {
		version pvesim.Version
		dropped grant
	}{
		"upload":           {pvesim.V9, grant{"/storage/cephfs", "Datastore.AllocateTemplate"}},
		"inherited bridge": {pvesim.V8, grant{"/sdn/zones/localnetwork/vmbr0", "SDN.Use"}},
		"agent on 8":       {pvesim.V8, grant{"/pool/shop", "VM.Monitor"}},
		"agent on 9":       {pvesim.V9, grant{"/pool/shop", "VM.GuestAgent.Audit"}},
	} {
		t.Run(name, func(t *testing.T) {
			at(t, scenario(c.version), func(s *site) {
				s.follow(waits, 9000)
				s.must(s.Revoke(token, pvesim.Grant{Path: c.dropped.path, Privileges: []string{c.dropped.privilege}}))
				want := token + " lacks " + c.dropped.privilege + " on " + c.dropped.path
				if err := s.up(waits).Error; err == nil || err.Code != report.MissingPrivilege || err.Message != want {
					t.Errorf("got %v, want %s", err, want)
				}
				diagnosis := s.examine(waits)
				if got := s.paste(required(diagnosis)); !slices.Equal(got, []grant{c.dropped}) || diagnosis.RunAgain {
					t.Errorf("the doctor grants %v:\n%s", got, printed(diagnosis))
				}
			})
		})
	}
}

func TestAnEmptyRefusalOfAnUploadStillNamesThePrivilege(t *testing.T) {
	at(t, scenario(pvesim.V9), func(s *site) {
		s.follow(plainShop, 9000)
		s.must(s.AddFault(pvesim.Fault{Kind: pvesim.Refuse, Path: "/upload$", Status: 403}))
		err := s.up(plainShop).VMs[0].Error
		if err == nil || err.Code != report.MissingPrivilege ||
			!strings.Contains(err.Message, "Datastore.AllocateTemplate") || !strings.Contains(err.Message, "cephfs") {
			t.Errorf("got %+v", err)
		}
	})
}

func TestAHiddenTemplateIsToldFromAMissingOne(t *testing.T) {
	at(t, scenario(pvesim.V9), func(s *site) {
		if err := s.up(plainShop).Error; !strings.Contains(err.Message, "hidden from this token") {
			t.Errorf("a new token is told: %v", err)
		}
		s.give("/", pvesim.Administrator)
		diagnosis := s.examine(strings.Replace(plainShop, "debian-12", "debain-12", 1))
		s.says(diagnosis, "manifest", doctor.Failed, `"debain-12" does not exist`, "did you mean debian-12?")
		if len(diagnosis.Commands) > 0 {
			t.Errorf("an administrator is offered %q", diagnosis.Commands)
		}
	})
}

func TestAGrantKeepsWhatItsPathInherited(t *testing.T) {
	at(t, scenario(pvesim.V9), func(s *site) {
		s.give("/", "VM.Audit", "VM.Console", "Datastore.Audit")
		diagnosis := s.examine(plainShop)
		given := s.paste(required(diagnosis))
		for _, kept := range []grant{
			{"/vms/9000", "VM.Audit"}, {"/pool/shop", "VM.Console"}, {"/storage/cephfs", "Datastore.Audit"},
		} {
			if !slices.Contains(given, kept) {
				t.Errorf("%v is lost:\n%s", kept, printed(diagnosis))
			}
		}
		if diagnosis.RunAgain {
			t.Error("a token that sees everything is asked to come back")
		}
		s.succeeds(s.up(plainShop))
	})
}

func TestAnExistingStackIsCheckedForCreationAndRemoval(t *testing.T) {
	at(t, scenario(pvesim.V9), func(s *site) {
		s.follow(shop, 9000)
		s.succeeds(s.up(shop))
		s.must(s.Revoke(token, pvesim.Grant{Path: "/vms/9000", Privileges: []string{"VM.Clone"}}))
		s.must(s.Revoke(token, pvesim.Grant{Path: "/pool/shop", Privileges: []string{"VM.PowerMgmt"}}))
		want := []grant{{"/pool/shop", "VM.PowerMgmt"}, {"/vms/9000", "VM.Clone"}}
		if got := s.paste(required(s.examine(shop))); !slices.Equal(got, want) {
			t.Errorf("granted %v, want %v", got, want)
		}

		// A VM outside the pool is within the reach of no grant that creation needs.
		s.must(s.AddVM(pvesim.VM{ID: 500, Name: "old", Running: true, Config: map[string]string{
			"tags":        "seedd;seedd-shop",
			"description": "<!-- seedd v=1 stack=shop name=old vmid=500 state=ready template=debian-12 -->",
		}}))
		s.give("/vms/500", "VM.Audit")
		want = []grant{{"/vms/500", "VM.Allocate"}, {"/vms/500", "VM.PowerMgmt"}}
		if got := s.paste(required(s.examine(shop))); !slices.Equal(got, want) {
			t.Errorf("granted %v, want %v", got, want)
		}
		if s.succeeds(s.down()); len(s.members()) > 0 {
			t.Errorf("left: %+v", s.members())
		}
	})
}

func TestATokenThatMayNotDeleteSeedsIsToldWhatStays(t *testing.T) {
	eachVersion(t, func(t *testing.T, version pvesim.Version) {
		at(t, scenario(version), func(s *site) {
			s.follow(shop, 9000)
			s.succeeds(s.up(shop))
			var told, stay []string
			for _, file := range s.succeeds(s.down()).Files {
				if file.Result == report.Skipped &&
					strings.Contains(file.Reason, "Datastore.Allocate on /storage/cephfs") {
					told = append(told, file.VolID)
				}
			}
			for _, iso := range s.State().ISOs {
				stay = append(stay, iso.ID)
			}
			if diff := cmp.Diff(stay, told); diff != "" || len(stay) != 2 || len(s.members()) > 0 {
				t.Errorf("%d VMs and %d seeds stay (-stay +told):\n%s", len(s.members()), len(stay), diff)
			}
		})
	})
}

func TestEachOptionalGrantBuysWhatItSays(t *testing.T) {
	eachVersion(t, func(t *testing.T, version pvesim.Version) {
		at(t, scenario(version), func(s *site) {
			s.follow(plainShop, 9000)
			verified := func(text string) string {
				defer func() { s.succeeds(s.down()) }()
				return s.succeeds(s.up(text)).VMs[0].Seed.Verified
			}
			waiting := func(stage string) string {
				return strings.Replace(plainShop, "pool:", "wait: "+stage+", pool:", 1)
			}
			gc := func() int {
				s.succeeds(s.do(engine.GC, engine.EveryStack()))
				return len(s.State().ISOs)
			}

			s.says(s.examine(plainShop), "quorum", doctor.Unknown)
			s.buy("cluster status")
			s.says(s.examine(plainShop), "quorum", doctor.Passed)

			before := verified(plainShop)
			s.buy("hash read-back")
			if after := verified(plainShop); before != "size" || after != "hash" {
				t.Errorf("verified by %s, and then by %s", before, after)
			}

			s.buy("agent")
			verified(waiting("address"))
			if version == pvesim.V9 {
				s.buy("cloud-init status")
			}
			verified(waiting("cloud-init"))

			s.buy("seed deletion")
			kept := gc()
			s.buy("view of every VM")
			if left := gc(); kept != 1 || left != 0 {
				t.Errorf("gc left %d seeds, and then %d", kept, left)
			}

			s.buy("pool check")
			if diagnosis := s.examine(plainShop); !diagnosis.OK ||
				slices.ContainsFunc(diagnosis.Optional, func(o doctor.Option) bool { return !o.Granted }) {
				t.Errorf("one grant undid another:\n%s", printed(diagnosis))
			}
		})
	})
}

func TestWithoutAManifestOnePlainVMIsChecked(t *testing.T) {
	at(t, scenario(pvesim.V9), func(s *site) {
		s.follow("", 9000)
		s.succeeds(s.up("stack: shop\nvms: [{name: web, template: debian-12}]"))
	})
	at(t, scenario(pvesim.V9), func(s *site) {
		s.follow(plainShop, 9000)
		s.says(s.examine(""), "privileges", doctor.Passed)
	})
}

func TestCommandsNameWhoeverNeedsTheGrant(t *testing.T) {
	at(t, scenario(pvesim.V9), func(s *site) {
		s.cfg.Token, s.cfg.Username, s.cfg.Password = "", user, "password"
		s.follow(plainShop, 9000)
		s.succeeds(s.up(plainShop))
	})
	for _, owner := range []string{"root@pam", "o'$(brien)`x`@ldap"} {
		at(t, scenario(pvesim.V9), func(s *site) {
			s.must(s.AddUser(pvesim.User{ID: owner}))
			s.must(s.AddToken(pvesim.Token{ID: owner + "!ci", Secret: "secret"}))
			s.cfg.Token = owner + "!ci=secret"
			if text := required(s.examine(plainShop)); strings.Contains(text, "--users") == (owner == "root@pam") {
				t.Errorf("for %s:\n%s", owner, text)
			}
			s.follow(plainShop, 9000)
			s.succeeds(s.up(plainShop))
		})
	}
}

func TestTheDoctorHasTheGrantThatFreesKeptDisks(t *testing.T) {
	at(t, scenario(pvesim.V9), func(s *site) {
		keeping := strings.Replace(plainShop, "pool:", "disks: [{name: data, size: 1G, keep: true}], pool:", 1)
		s.follow(keeping, 9000)
		s.succeeds(s.up(keeping))
		free := func() report.Report {
			return s.engine().Do(s.t.Context(), engine.Request{
				Command: engine.Down, Scope: engine.WholeStack("shop"), DeleteData: true, Consent: engine.Yes(),
			}, engine.Controls{})
		}
		if refusal := free().Error; refusal == nil || !strings.Contains(refusal.Hint, "doctor --optional") {
			s.t.Fatalf("without the grant: %v", refusal)
		}
		s.paste(strings.Join(s.option(keeping, "freeing kept disks").Commands, "\n"))
		s.succeeds(free())
	})
}

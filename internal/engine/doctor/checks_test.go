package doctor_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"seedd/internal/engine/doctor"
	"seedd/internal/pvesim"
	"seedd/pve"
)

func TestEachKindOfTrustShowsTheFingerprint(t *testing.T) {
	cluster, err := pvesim.New(pvesim.Default())
	s := &site{Cluster: cluster, t: t}
	s.must(err)
	defer cluster.Close()
	s.must(cluster.Listen("127.0.0.1:0"))
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	s.must(os.WriteFile(caFile, cluster.CA(), 0o600))

	for _, c := range []struct {
		cfg    pve.Config
		status doctor.Status
		words  string
	}{
		{pve.Config{}, doctor.Failed, "PROXMOX_VE_CA_FILE"},
		{pve.Config{Fingerprints: []string{strings.Repeat("AB", 32)}}, doctor.Failed, "PROXMOX_VE_FINGERPRINT="},
		{pve.Config{Insecure: true}, doctor.Warning, "PROXMOX_VE_FINGERPRINT="},
		{pve.Config{CAFile: caFile}, doctor.Passed, "trusted CA"},
		{pve.Config{Fingerprints: []string{cluster.Fingerprint()}}, doctor.Passed, "pinned"},
	} {
		s.cfg = c.cfg
		s.cfg.Endpoints, s.cfg.Token = []string{cluster.Endpoint()}, cluster.Token()
		before := len(cluster.Requests())
		diagnosis := s.examine("")
		s.says(diagnosis, "tls", c.status, c.words, cluster.Fingerprint())
		if trusted := c.status != doctor.Failed; diagnosis.OK != trusted ||
			(len(cluster.Requests()) > before) != trusted {
			t.Errorf("after %d requests:\n%s", len(cluster.Requests())-before, printed(diagnosis))
		}
	}
}

func TestAWrongSecretFailsTheLoginAndIsNotShown(t *testing.T) {
	at(t, pvesim.Default(), func(s *site) {
		s.cfg.Token = "seedd@pve!sim=mistyped"
		diagnosis := s.examine("")
		s.says(diagnosis, "endpoint", doctor.Passed)
		s.says(diagnosis, "login", doctor.Failed, "PROXMOX_VE_API_TOKEN")
		if diagnosis.OK || strings.Contains(printed(diagnosis), "mistyped") {
			t.Error(printed(diagnosis))
		}
	})
}

func TestNodesThatAreDownWarnUntilTheQuorumIsLost(t *testing.T) {
	at(t, pvesim.Default(), func(s *site) {
		s.cfg.Endpoints = s.Endpoints()
		s.must(s.SetNodeDown("pve1", true))
		diagnosis := s.examine("")
		s.says(diagnosis, "endpoint", doctor.Warning, "pve1")
		s.says(diagnosis, "endpoint", doctor.Passed, "pve3")
		s.says(diagnosis, "nodes", doctor.Warning, "no answer from pve1")
		s.says(diagnosis, "quorum", doctor.Passed)

		s.must(s.SetNodeDown("pve2", true))
		s.says(s.examine(""), "quorum", doctor.Failed)
		s.must(s.SetNodeDown("pve3", true))
		s.says(s.examine(""), "endpoint", doctor.Failed, "PROXMOX_VE_ENDPOINT")
	})
}

func TestWhatNoGrantCanMendIsAFaultOfTheManifest(t *testing.T) {
	for keys, words := range map[string]string{
		"nodes: pve9":             `no node "pve9"`,
		"seed_storage: ceph":      "does not take the content type iso",
		"storage: cehp":           "did you mean ceph?",
		"nics: [{bridge: vmbr7}]": `no bridge "vmbr7"`,
		"vmid: 9001":              "belongs to another guest",
		"disk: 1G":                "disks only grow",
	} {
		at(t, pvesim.Default(), func(s *site) {
			diagnosis := s.examine("stack: shop\nvms: [{name: web, template: debian-12, " + keys + "}]")
			s.says(diagnosis, "manifest", doctor.Failed, "manifest:2:", words)
			if diagnosis.OK || len(diagnosis.Commands) > 0 {
				t.Error(printed(diagnosis))
			}
		})
	}
}

func TestAHiddenSeedStorageIsNotTakenForASecondSharedOne(t *testing.T) {
	for _, keys := range []string{"seed_storage: local", "seed_storage: local, storage: local"} {
		at(t, scenario(pvesim.V9), func(s *site) {
			s.give("/storage/cephfs", "Datastore.Audit")
			diagnosis := s.examine("stack: shop\ndefaults: {template: debian-12}\n" +
				"vms: [{name: web}, {name: db, " + keys + "}]")
			s.says(diagnosis, "manifest", doctor.Unknown, "storage local")
			if text := printed(diagnosis); strings.Contains(text, "several shared") || !diagnosis.RunAgain {
				t.Error(text)
			}
		})
	}
}

func TestAMissingPoolComesWithItsCommand(t *testing.T) {
	at(t, pvesim.Default(), func(s *site) {
		diagnosis := s.examine(plainShop)
		s.says(diagnosis, "pool", doctor.Failed, "does not exist")
		if !slices.Equal(diagnosis.Commands, []string{"pveum pool add shop"}) {
			t.Errorf("got %q", diagnosis.Commands)
		}
	})
}

func TestAGoodSetUpTakesALineForEachCheckAndRolesHaveNamesThatCanBeRead(t *testing.T) {
	good := scenario(pvesim.V9)
	delete(good.Templates[0].Config, "ide2")
	at(t, good, func(s *site) {
		first := printed(s.examine(shop))
		for _, role := range []string{"--roles seedd-ci-pve-seedd-on-pool-shop ", "--roles seedd-SDN.Use "} {
			if !strings.Contains(first, role) {
				t.Errorf("no %q in:\n%s", role, first)
			}
		}
		s.follow(shop, 9000)
		const others = 3 // the optional grants that are there, those that are not, and the fix for no TLS
		diagnosis := s.examine(shop)
		if text := printed(diagnosis); strings.Count(text, "\n") > len(diagnosis.Checks)+others {
			t.Error(text)
		}
	})
}

func TestTheOwnerOfATemplateWithACloudInitDriveHearsWhatItCosts(t *testing.T) {
	const fleet = "{stack: shop, vms: [{name: web, count: 3, template: 9000}]}"
	for _, drive := range []bool{true, false} {
		cluster := scenario(pvesim.V9)
		if !drive {
			delete(cluster.Templates[0].Config, "ide2")
		}
		at(t, cluster, func(s *site) {
			s.follow(fleet, 9000)
			text := printed(s.examine(fleet))
			if told := strings.Count(text, "qm set 9000 --delete ide2"); (told == 1) != drive || told > 1 {
				t.Errorf("with a drive: %t:\n%s", drive, text)
			}
		})
	}
}

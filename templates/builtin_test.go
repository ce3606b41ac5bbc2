package templates_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/templates"
)

// Generated files are a stored format: if they change, every VM that has one looks changed.
func TestGeneratedFilesNeverChange(t *testing.T) {
	for name, data := range map[string]templates.Data{
		"bare": {Stack: "shop", Name: "007"},
		"full": {
			Stack: "shop", Name: "web-1", User: "no", SSHKeys: []string{"ssh-ed25519 AAAA a: b", "ssh-rsa BBBB"},
			NICs: []templates.NIC{
				{
					MAC: "52:54:00:12:34:56", Addresses: []string{"192.0.2.10/24", "2001:db8::10/64"}, MTU: 9000,
					Bridge: "vmbr1", VLAN: 5,
					Gateway: "192.0.2.1", Gateway6: "fe80::1", DNS: []string{"192.0.2.1", "2001:db8::53"},
					Search: []string{"example.org"},
				},
				{MAC: "02:00:00:00:00:01", DHCP: true},
				{MAC: "02:00:00:00:00:02", Addresses: []string{"198.51.100.7/32"}, Gateway: "203.0.113.1"},
				{MAC: "02:00:00:00:00:03"},
			},
		},
	} {
		wantGolden(t, name, templates.NewRenderer(), data)
		wantGolden(t, "first-"+name, templates.NewFirstRenderer(), data)
	}
}

func wantGolden(t *testing.T, name string, renderer *templates.Renderer, data templates.Data) {
	t.Helper()
	files, err := renderer.Complete(t.Context(), templates.Files{}, data)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintf("-- user-data --\n%s-- meta-data --\n%s-- network-config --\n%s-- vendor-data --\n%s",
		files.UserData, files.MetaData, files.NetworkConfig, files.VendorData)
	want, err := os.ReadFile("testdata/" + name + ".golden")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s: %s", name, diff)
	}
}

func TestKeysAndDomainBesideGivenUserDataChangeTheInstanceID(t *testing.T) {
	ids := map[string]bool{}
	for _, data := range []templates.Data{{}, {Domain: "a"}, {SSHKeys: []string{"a"}}, {SSHKeys: []string{"b"}}} {
		given := templates.Files{UserData: []byte("#!/bin/sh")}
		files, err := templates.NewRenderer().Complete(t.Context(), given, data)
		if err != nil {
			t.Fatal(err)
		}
		id, _, _ := strings.Cut(string(files.MetaData), "\n")
		ids[id] = true
	}
	if len(ids) != 4 {
		t.Errorf("got %v", ids)
	}
}

func TestGivenFilesStayEvenIfEmpty(t *testing.T) {
	given := templates.Files{UserData: []byte{}, MetaData: []byte("m"), NetworkConfig: []byte{},
		VendorData: []byte("v")}
	got, err := templates.NewRenderer().Complete(t.Context(), given, sample())
	if diff := cmp.Diff(given, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestInstanceIDFollowsAllButMetaData(t *testing.T) {
	x := []byte("x")
	ids := map[string]bool{templates.InstanceID("other", "web", templates.Files{}): true}
	for _, files := range []templates.Files{{}, {UserData: x}, {NetworkConfig: x}, {VendorData: x}} {
		ids[templates.InstanceID("shop", "web", files)] = true
	}
	if len(ids) != 5 || !ids[templates.InstanceID("shop", "web", templates.Files{MetaData: x})] {
		t.Errorf("got %v", ids)
	}
}

package templates_test

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"seedd/internal/dev/cloudinittest"
	"seedd/templates"
)

// nicForms is each shape that a NIC of the manifest can have.
func nicForms() (forms []templates.NIC) {
	type family struct {
		addresses []string
		gateway   string
	}
	for _, four := range []family{
		{}, {[]string{"192.0.2.10/24"}, ""}, {[]string{"192.0.2.10/24", "198.51.100.10/24"}, "192.0.2.1"},
		{[]string{"203.0.113.10/32"}, "198.51.100.1"},
	} {
		for _, six := range []family{
			{}, {[]string{"2001:db8::10/64"}, "2001:db8::1"}, {[]string{"2001:db8::10/64"}, "fe80::1"},
			{[]string{"2001:db8::10/128"}, "2001:db8:1::1"},
		} {
			for _, dhcp := range []bool{false, true} {
				nic := templates.NIC{
					MAC: "52:54:00:12:34:56", DHCP: dhcp, Addresses: append(six.addresses, four.addresses...),
					Gateway: four.gateway, Gateway6: six.gateway,
				}
				if forms = append(forms, nic); len(nic.Addresses) > 0 {
					nic.DNS, nic.Search = []string{"192.0.2.53"}, []string{"example.org"}
					forms = append(forms, nic)
				}
			}
		}
	}
	return forms
}

func networkConfig(t *testing.T, userData string, nics ...templates.NIC) string {
	t.Helper()
	files, err := templates.NewRenderer().Complete(t.Context(), templates.Files{UserData: []byte(userData)},
		templates.Data{NICs: nics})
	if err != nil {
		t.Fatal(err)
	}
	return string(files.NetworkConfig)
}

// wantedLines is what a renderer must write for the NIC.
func wantedLines(renderer string, nic templates.NIC) (lines []string) {
	for _, address := range nic.Addresses {
		lines = append(lines, netip.MustParsePrefix(address).Addr().String())
	}
	gateway := map[string]string{
		"netplan":         "Gateway=",
		"networkd":        "Gateway=",
		"eni":             "  gateway ",
		"network-manager": "gateway=",
	}
	for _, route := range nic.Routes() {
		via, key := netip.MustParseAddr(route.Via), gateway[renderer]
		switch {
		case renderer == "sysconfig" && via.Is6():
			key = "IPV6_DEFAULTGW="
		case renderer == "sysconfig":
			key = "GATEWAY="
		case key == "Gateway=" && route.OnLink: // the others reach a far gateway by themselves
			lines = append(lines, fmt.Sprintf("Destination=%s/%d\n", via, via.BitLen()))
		}
		lines = append(lines, key+route.Via+"\n")
	}
	if nic.DHCP {
		lines = append(lines, map[string]string{
			"netplan": "ClientIdentifier=mac", "networkd": "DHCP=ipv4", "eni": "inet dhcp",
			"sysconfig": "BOOTPROTO=dhcp", "network-manager": "method=auto",
		}[renderer])
	}
	return append(append(lines, nic.DNS...), nic.Search...)
}

func TestEveryRendererGivesEveryGeneratedFormItsAddressesAndRoutes(t *testing.T) {
	forms := nicForms()
	var configs []string
	for _, nic := range forms {
		configs = append(configs, networkConfig(t, "#cloud-config", nic, templates.NIC{MAC: "52:54:00:12:34:57"}))
	}
	for i, results := range cloudinittest.Networks(t, configs) {
		if len(results) != 5 {
			t.Fatalf("got %v", results)
		}
		for renderer, got := range results {
			for _, line := range wantedLines(renderer, forms[i]) {
				if got.Error != "" || !strings.Contains(got.Files, line) {
					t.Fatalf("%s wrote no %q for\n%s\n%s%s", renderer, line, configs[i], got.Error, got.Files)
				}
			}
			if strings.Contains(got.Files, "::/64") || (renderer == "netplan" && strings.Contains(got.Files, "Name=")) {
				t.Fatalf("%s garbles a route, or renames a NIC:\n%s", renderer, got.Files)
			}
		}
	}
}

func TestASecondGatewayAndOneWithoutAnAddressAreRoutes(t *testing.T) {
	config := networkConfig(t, "#cloud-config",
		templates.NIC{MAC: "52:54:00:12:34:56", Addresses: []string{"192.0.2.10/24"}, Gateway: "192.0.2.1"},
		templates.NIC{
			MAC:       "52:54:00:12:34:57",
			Addresses: []string{"198.51.100.10/24"},
			Gateway:   "198.51.100.1",
			Gateway6:  "fe80::1",
		})
	results := cloudinittest.Networks(t, []string{config})[0]
	for renderer, got := range results {
		if got.Error != "" || !regexp.MustCompile(`(?s)192\.0\.2\.1\b.*198\.51\.100\.1\b`).MatchString(got.Files) {
			t.Errorf("%s: %+v", renderer, got)
		}
	}
	if strings.Count(results["eni"].Files, " gateway ") != 1 ||
		!strings.Contains(results["netplan"].Files, "Gateway=fe80::1") {
		t.Errorf("got %+v", results)
	}
}

func TestIgnitionGetsVersion1(t *testing.T) {
	const ignition = `{"ignition": {"version": "3.3.0"}}`
	got := networkConfig(t, ignition, templates.NIC{
		MAC: "52:54:00:12:34:56", Addresses: []string{"2001:db8::10/64", "192.0.2.10/24", "192.0.2.11/24"},
		Gateway: "192.0.2.1", Gateway6: "fe80::1", DNS: []string{"192.0.2.53"}, Search: []string{"example.org"},
	}, templates.NIC{
		MAC: "52:54:00:12:34:57", DHCP: true, DNS: []string{"::53"},
	}, templates.NIC{MAC: "52:54:00:12:34:58"})
	const want = `version: 1
config:
  - type: "physical"
    name: "eth0"
    mac_address: "52:54:00:12:34:56"
    subnets:
      - type: "static"
        address: "2001:db8::10/64"
        gateway: "fe80::1"
      - type: "static"
        address: "192.0.2.10/24"
        gateway: "192.0.2.1"
      - type: "static"
        address: "192.0.2.11/24"
  - type: "physical"
    name: "eth1"
    mac_address: "52:54:00:12:34:57"
    subnets:
      - type: "dhcp4"
  - type: "physical"
    name: "eth2"
    mac_address: "52:54:00:12:34:58"
    subnets: []
  - type: "nameserver"
    address: ["192.0.2.53","::53"]
    search: ["example.org"]
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
	if got := networkConfig(t, ignition); got != "version: 1\nconfig: []\n" {
		t.Errorf("without NICs: %q", got)
	}
}

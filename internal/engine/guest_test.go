package engine_test

import (
	"strings"
	"testing"

	"seedd/internal/pvesim"
)

func TestATemplateThatKeepsAGuestFromItsSeedGetsAWarning(t *testing.T) {
	t.Parallel()
	type options = map[string]string
	const both = "nics: [{address: [192.0.2.5/24, '2001:db8::5/64'], gateway: 192.0.2.1, gateway6: 'fe80::1'}]"
	golden := options{"smbios1": "base64=1,serial=ZHM9bm9jbG91ZDtoPWdvbGRlbjtpPWdvbGRlbg=="} // ds=nocloud;h=golden;...
	windows, q35 := options{"ostype": "win11"}, options{"machine": "pc-q35-7.2"}
	for _, test := range []struct {
		template       options
		version        pvesim.Version
		entry, warning string
	}{
		{q35, pvesim.V7, "name: a, seed_slot: ide3", "do not start with a disc on ide3"},
		{nil, pvesim.V7, "name: a, seed_slot: ide1, config: {machine: q35}", "do not start with a disc on ide1"},
		{q35, pvesim.V8, "name: a, seed_slot: ide3", ""},
		{q35, pvesim.V7, "name: a, seed_slot: ide2", ""},
		{golden, pvesim.V8, "name: a", "SMBIOS serial"},
		{options{"smbios1": "base64=1,serial=ZHM9bm9jbG91ZA=="}, pvesim.V8, "name: a", ""},
		{windows, pvesim.V8, "name: a, user: ops", "user has no effect"},
		{windows, pvesim.V8, "name: accounting-desktop", "is called accounting-desk:"},
		{windows, pvesim.V8, "name: accounting-desktop, count: 2", "are all called accounting-desk:"},
		{windows, pvesim.V8, "name: a, " + both, "takes only gateway6"},
		{windows, pvesim.V8, "name: accounting-desk", ""},
		{nil, pvesim.V8, "name: accounting-desktop, user: ops, " + both, ""},
	} {
		scenario := templateWith(test.template)
		scenario.Version = test.version
		simulate(t, scenario, func(w *world) {
			got := strings.Join(w.up(test.entry).Warnings, "\n")
			if (got == "") != (test.warning == "") || !strings.Contains(got, test.warning) ||
				strings.Contains(got, "\n") {
				w.Errorf("%v, %s: got %q, want %q", test.template, test.entry, got, test.warning)
			}
		})
	}
}

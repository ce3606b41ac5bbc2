package manifest_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/manifest"
	"seedd/internal/report/diag"
)

func faultsOf(t *testing.T, src string, opts manifest.Options) diag.List {
	t.Helper()
	_, err := manifest.Load(t.Context(), []byte(src), opts)
	faults, ok := errors.AsType[diag.List](err)
	if !ok {
		t.Errorf("%.200q: got %v, want faults", src, err)
	}
	if strings.Contains(faults.Error(), secret) {
		t.Errorf("%.200q: a secret is in %v", src, faults)
	}
	return faults
}

func wantOneFault(t *testing.T, src string, opts manifest.Options, want string) {
	t.Helper()
	if faults := faultsOf(t, src, opts); len(faults) != 1 || !strings.Contains(faults.Error(), want) {
		t.Errorf("%.200q\n got %.600v\nwant one fault with %q", src, faults, want)
	}
}

func TestEachFaultOfAVMIsNamed(t *testing.T) {
	for _, test := range [][2]string{
		{"memroy: 1G", `did you mean "memory"?`},
		{"ram: 1G", `did you mean "memory"?`},
		{"bridge: vmbr0", "put it in an entry of nics"},
		{"sockets: 2", "go under config"},
		{"nics: [{ip: dhcp}]", `did you mean "address"?`},
		{"cores: 1, cores: 2", "already on line 1"},
		{"domain: example.org.", "no dot at either end"},
		{"domain: " + strings.Repeat("a.", 126) + "b", "longer than 253"},
		{"cores: 0", "from 1 to 8192"},
		{"cores: [1]", "single value"},
		{"cores: {{ x }}", "the manifest itself is not a template"},
		{"memory: 8", "did you mean 8G?"},
		{"memory: -1G", "must be a size"},
		{"disk: 20", "did you mean 20G?"},
		{"disk: 99999999999999T", "must be a size"},
		{"ttl: 60", "such as 90m"},
		{"start: maybe", "true or false"},
		{"wait: cloudinit", `did you mean "cloud-init"?`},
		{"vmid: 99", "from 100"},
		{"vmid: 999999999, count: 2", "count up beyond"},
		{"vmid_range: 200-100", "rising range"},
		{"vmid_range: 100-101, count: 3", "no room for 3"},
		{"clone: linked, storage: ceph", "cannot go with clone: linked"},
		{"seed_slot: virtio1", "slot for a CD drive"},
		{"count: 2, instance_id: x", "instance_id cannot go with count"},
		{"count: 2, nics: [{mac: '02:00:00:00:00:01'}]", "mac cannot go with count"},
		{"count: 5, nics: [{address: 192.0.2.251/24}]", "5 addresses from 192.0.2.251/24 do not fit"},
		{"count: 2, nics: [{address: 192.0.2.8/24, gateway: 192.0.2.9}]", "a-2 has the address of its own gateway"},
		{"nics: [{address: 192.0.2.1}]", "with its prefix length"},
		{"nics: [{address: 192.0.2.0/24}]", "a host's address"},
		{"nics: [{gateway: '2001:db8::1'}]", "must be an IPv4 address"},
		{"nics: [{mac: '01:00:00:00:00:01'}]", "unicast"},
		{"after: [a]", "cycle: a after a"},
		{"after: [b]", "not an entry of vms"},

		// What would break out of a property string, a URL or the mark.
		{"nics: [{bridge: 'vmbr0,firewall=0'}]", "a bridge's name"},
		{`nics: [{bridge: "vmbr0\n"}]`, "a bridge's name"},
		{"seed_storage: 'local:iso/x.iso,media=disk'", "a storage's id"},
		{"nodes: ../pve1", "a node's name"},
		{"pool: ../x", "a pool's id"},
		{"template: 'x --> y'", "a template's name"},
		{"tags: 'a;b'", "a Proxmox tag"},
		{"tags: [Seedd-other]", "finds its VMs by such tags"},
		{"tags: [seedd.ip.192.0.2.7]", "claim their addresses by such tags"},
		{`description: "hi\n<!--  SEEDD v=1 -->"`, "imitates the mark"},
		{"description: " + strings.Repeat("x", 7001), "longer than 7000"},
		{`config: {args: "hunter2\nlock: backup"}`, "line break"},
		{"config: {'a=b': 1}", "the name of a Proxmox option"},
		{"config: {skiplock: 1}", "config cannot set skiplock"},
		{"config: {delete: scsi0}", "config cannot set delete"},
		{"config: {net1: virtio}", "use nics"},
		{"config: {protection: 0}", "own key protect"},
		{"config: {cipassword: hunter2}", "takes the place of Proxmox's cloud-init drive"},
		{"config: {ide0: 'local:cloudinit,media=cdrom'}", "one seed only"},
		{"seed_slot: ide0, config: {ide0: none}", "the seed's slot"},

		{"user_data: {password: hunter2}", "write user_data: |"},
		{"user_data: web.yaml", "did you mean user_data_file?"},
		{"user_data: '', user_data_base64: ''", "a second time"},
		{"user_data_base64: hunter2!", "is not base64"},
		{"user_data_file: gone.yaml", `cannot read "gone.yaml": file does not exist`},
		{`user_data_file: "#cloud-config\npassword: hunter2"`, "must be a file's name"},
		{"vars: {a: !vault hunter2}", "YAML tag"},
		{"vars: hunter2", "must be a map"},
		{"ssh_keys: '-----BEGIN OPENSSH PRIVATE KEY----- hunter2'", "private key"},
		{"ssh_keys: [hunter2]", "not an SSH public key"},
	} {
		wantOneFault(t, "vms: [{name: a, "+test[0]+"}]", options(), test[1])
	}
}

func TestEachFaultOfAStackIsNamed(t *testing.T) {
	for _, test := range [][2]string{
		{"", "the manifest is empty"},
		{"#cloud-config\npassword: hunter2", "user-data, not a manifest"},
		{"- name: a", "must be a map"},
		{"stack: shop", "has no vms"},
		{"vms: {a: {}}", "must be a list"},
		{"stack: My_Shop\nvms: []", "at most 40"},
		{"cores: 2\nvms: []", "under defaults"},
		{"defaults: {name: a}\nvms: []", "defaults cannot have a name"},
		{"defaults: {cores: x}\nvms: [{name: a}, {name: b}]", "m.yaml:1:19: error: cores"},
		{"vms: [{cores: 1}]", "has no name"},
		{"vms: [{name: Web}]", "lower-case"},
		{"vms: [{count: 10, name: " + strings.Repeat("a", 61) + "}]", "longer than 63"},
		{"vms:\n- {name: a, count: 2}\n- name: a-2", `m.yaml:3:9: error: the name "a-2" is already used on line 2`},
		{"vms: [{name: a, count: 2}, {name: a}]", "already used"},
		{"vms: [{name: a, count: 3, vmid: 100}, {name: b, vmid: 102}]", "b has the VMID 102, and so does a-3"},
		{"defaults: {nics: [{mac: '02:00:00:00:00:01'}]}\nvms: [{name: a}, {name: b}]", "b has the MAC"},
		{"defaults: {nics: [{address: 192.0.2.5/24}]}\nvms: [{name: a}, {name: b}]", "used twice"},
		{"vms: [{name: a, after: b}, {name: b, after: c}, {name: c, after: a}]", "a after b after c after a"},
		{"vms: [{name: server}, {name: b, after: sever}]", `did you mean "server"?`},
		{"vms:\n\t- name: a", "a tab"},
	} {
		wantOneFault(t, test[0], options(), test[1])
	}
}

func TestOptionsAreEnforced(t *testing.T) {
	const bare = "vms: [{name: a}]"
	wantOneFault(t, bare, manifest.Options{Offline: true}, "names no stack")
	wantOneFault(t, bare, manifest.Options{Offline: true, DefaultStack: "My Stack"}, "cannot be a stack's name")
	wantOneFault(t, "vms: [{name: app.example.org}]", options(), "name it app, and give example.org as its domain")
	wantOneFault(t, bare, manifest.Options{Stack: "s"}, "a has no template")
	wantOneFault(t, "stack: a\nvms: []", manifest.Options{Stack: "b"}, `stack is "a", but "b" was asked for`)
	wantOneFault(t, "defaults: {vendor_data_file: /etc/passwd}\nvms: []", manifest.Options{Stack: "s"},
		"not allowed here")
	wantOneFault(t, "defaults: {config: {cpu: host}}\nvms: []", manifest.Options{Stack: "s", ForbidConfig: true},
		"not allowed here")
	if got := load(t, "stack: own\nvms: []", options()).Name; got != "own" {
		t.Errorf("the default stack beat the manifest's: %s", got)
	}

	const unheaded = "vms: [{name: a, user_data: 'password: hunter2'}]"
	opts := options()
	wantOneFault(t, unheaded, opts, "#cloud-config")
	opts.NoLint = true
	load(t, unheaded, opts)
}

func TestWarningsStopOnlyAStrictLoad(t *testing.T) {
	strict := options()
	strict.Strict = true
	for src, want := range map[string]string{
		`vms: [{name: a, user: ops, user_data: "#ps1\ndir"}]`:                   "user does not reach the guest",
		"vms: [{name: a, nics: [{address: 192.0.2.5/24, gateway: 192.0.3.1}]}]": "outside the NIC's subnets",

		"vms: [{name: a, nics: [{address: '2001:db8::5/64', gateway6: '2001:db8:1::1'}]}]": "outside the NIC's subnets",

		"vms: [{name: a, nics: [{address: none, gateway: 192.0.2.1}]}]": "only a guest with netplan",
		"vms: [{name: a, user_data: ''}]":                               "user-data is empty",
		"vms: [{name: a, user: ops, user_data_parts: {text: ''}}]":      "user-data is empty",
		"vms: [{name: a, count: 2, meta_data: ''}]":                     "meta-data is empty",
		"vms: [{name: a, meta_data: '# later'}]":                        "meta-data is empty",
		"vms: [{name: a, count: 2, network_config: ''}]":                "network-config is empty",
		"vms: [{name: a, ssh_keys: ''}]":                                "holds no key",
		"vms: [{name: a, ssh_keys: '# none yet'}]":                      "holds no key",
		"vms: [{name: a, config: {balloon: true}}]":                     "shrink to 1 MiB",
		"vms: [{name: a, config: {balloon: 4}}]":                        "shrink to 4 MiB",
		"vms: [{name: a, config: {cpulimit: on}}]":                      "an amount and no switch",
		`vms: [{name: a, user_data: "#cloud-config\npackges: [git]"}]`:  "packages",
	} {
		if warnings := load(t, src, options()).Warnings; len(warnings) != 1 || warnings[0].Severity != diag.Warning {
			t.Errorf("%s: got %v, want one warning", src, warnings)
		}
		wantOneFault(t, src, strict, want)
	}
	load(t, "defaults: {user: ops}\nvms: [{name: a, user_data: '#!/bin/sh'}]", strict)
}

func TestAFileThatAFailedCopyLeftEmptyGetsAWarning(t *testing.T) {
	opts := options("empty", "", "empty.tmpl", "\n", "silent.tmpl", "{{/* nothing for this VM */}}")
	opts.Strict = true
	wantOneFault(t, "vms: [{name: a, user_data_parts: [empty.tmpl]}]", opts, "user-data is empty")
	wantOneFault(t, "vms: [{name: a, network_config_file: empty}]", opts, "network-config is empty")
	load(t, "vms: [{name: a, user_data_parts: [silent.tmpl]}]", opts)

	opts.VarFiles = []manifest.VarFile{{Name: "vars.yaml", Text: []byte("# none yet")}}
	load(t, "vms: [{name: a}]", opts)
	opts.VarFiles[0].Text = nil
	wantOneFault(t, "vms: [{name: a}]", opts, "vars.yaml: error: this var file is empty")
}

func TestEveryKeyIsReadWhateverEndsItsLine(t *testing.T) {
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB0um7KCx5JD0Cr9gEYBcFantnEB1O3w1HTGFOUHSt43"
	for _, end := range []string{"\n", "\r\n", "\r"} {
		text := strings.Join([]string{"# the team", key + " ann", key + " bo", ""}, end)
		got := load(t, fmt.Sprintf("vms: [{name: a, ssh_keys: %q}]", text), options()).VMs[0].SSHKeys
		if !slices.Equal(got, []string{key + " ann", key + " bo"}) {
			t.Errorf("with %q: got %q", end, got)
		}
	}
}

func TestAllFaultsComeAtOnceEachInItsPlace(t *testing.T) {
	faults := faultsOf(t, `vars: {domain: hunter2}
vms:
  - name: a
    count: 50
    memory: lots
    user_data: |
      ## template: go
      #!/bin/sh
      echo {{ .Vars.domian }}
  - name: b
    colour: red
    user_data: |
      #cloud-config
      runcmd: hunter2: x
    vendor_data_file: v.tmpl
  - name: c
    user_data_file: u.yaml
`, options("v.tmpl", "#!/bin/sh\n{{ if }}", "u.yaml", "#cloud-config\n\nruncmd:\n\t- x"))
	var got []string
	for _, fault := range faults {
		got = append(got, fault.Position.String())
	}
	if diff := cmp.Diff([]string{"m.yaml:5:13", "m.yaml:9:20", "m.yaml:11:5", "m.yaml:14:22", "u.yaml:4:1", "v.tmpl:2"},
		got); diff != "" {
		t.Fatal(diff, faults)
	}
	if got := faults[1]; !strings.HasSuffix(got.Message, "for a-1") || got.Hint != `did you mean "domain"?` {
		t.Errorf("got %v", got)
	}
}

func TestLimitsAreRefusedByName(t *testing.T) {
	large := "#!/bin/sh\n" + strings.Repeat("#", 9<<20)
	opts := options("large", large, "huge", large+large)
	opts.NoLint = true
	for _, test := range [][2]string{
		{strings.Repeat("#", manifest.MaxSize+1), "larger than 4 MiB"},
		{"vms: [{name: a, count: 5001}]", "from 0 to 5000"},
		{"vms: [{name: a, count: 5000}, {name: b}]", "more than 5000 VMs"},
		{"vms: [{name: a, count: 5000, nics: [" + strings.Repeat("{},", 11) + "]}]", "50000 NICs and addresses"},
		{"vms: [{name: a, nics: [" + strings.Repeat("{},", 33) + "]}]", "more than 32 items"},
		{"vms: [{name: a, user_data_file: huge}]", "larger than 16 MiB"},
		{"vms: [{name: a, user_data_file: large, vendor_data_file: large}]", "16 MiB together"},
		{"vms: [{name: a, count: 200, user_data_file: large}]", "1024 MiB in all"},
	} {
		wantOneFault(t, test[0], opts, test[1])
	}
}

func TestAFloodOfFaultsIsCutShort(t *testing.T) {
	var src strings.Builder
	for i := range 500 {
		fmt.Fprintf(&src, "key%d: 1\n", i)
	}
	if faults := faultsOf(t, src.String(), options()); len(faults) != 101 ||
		!strings.Contains(faults[100].Message, "only the first 100") {
		t.Errorf("got %d faults", len(faults))
	}
}

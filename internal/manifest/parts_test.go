package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/manifest"
)

const withParts = `defaults:
  user: ops
  domain: example.org
  user_data_parts: [base.yaml]
vms:
  - name: web
    count: 2
    user_data_parts: [web.tmpl, {text: "#cloud-config\nruncmd: [text]"}]
    user_data: "#cloud-config\nruncmd: [own]"
    members: {2: {user_data_parts: {base64: IyEvYmluL3No}}}
  - {name: bare, user_data_parts: null}
`

func partFiles() manifest.Options {
	return options(
		"base.yaml",
		"\ufeff#cloud-config\r\nruncmd: [base]\r\n",
		"web.tmpl",
		"#cloud-config\nruncmd: [{{ .FQDN }}]",
		"typo.yaml",
		"#cloud-config\n\nruncmd: {a: b}\n",
	)
}

func TestPartsFollowTheGeneratedAndTheInheritedOnes(t *testing.T) {
	_, stack := checkInline(t, withParts, partFiles())
	const want = `#cloud-config
fqdn: "web-1.example.org"
manage_etc_hosts: true
user:
  name: "ops"
runcmd:
  - base
  - own
  - web-1.example.org
  - text
`
	if diff := cmp.Diff(want, string(stack.VMs[0].Files.UserData)); diff != "" {
		t.Error(diff)
	}
	if got := string(stack.VMs[1].Files.UserData); !strings.Contains(got, "text/x-shellscript") ||
		!strings.Contains(got, "  - web-2.example.org\n") {
		t.Errorf("web-2 got %s", got)
	}
	if got := fmt.Sprintf("%s", stack.VMs[2].Files); strings.Contains(got, "runcmd") ||
		!strings.Contains(
			got,
			`fqdn: "bare.example.org"`,
		) || !strings.Contains(got, `local-hostname: "bare.example.org"`) {
		t.Errorf("bare got %s", got)
	}
}

func TestUserAndKeysWorkBesideOwnUserData(t *testing.T) {
	strict := partFiles()
	strict.Strict = true
	filesOf := func(keys string) (user, meta string) {
		files := load(t, "vms: [{name: a, ssh_keys: "+publicKey+", "+keys+"}]", strict).VMs[0].Files
		return string(files.UserData), string(files.MetaData)
	}
	if user, meta := filesOf("user_data_file: base.yaml"); user != "#cloud-config\nruncmd: [base]\n" ||
		!strings.Contains(meta, "public-keys:\n  - \""+publicKey) {
		t.Errorf("with keys alone:\n%s%s", user, meta)
	}
	for keys, want := range map[string]string{
		"user: ops, user_data_file: web.tmpl":                   `name: "ops"`,
		"user: ops, user_data: '#!/bin/sh'":                     `name: "ops"`,
		"user: ops, user_data: '# none'":                        `name: "ops"`,
		"user_data_file: web.tmpl, meta_data: 'instance-id: a'": publicKey,
	} {
		if user, _ := filesOf(keys); !strings.Contains(user, want) {
			t.Errorf("%s: got %s", keys, user)
		}
	}
	const ignition = `user_data: '{"ignition": {"version": "3.3.0"}}'`
	wantOneFault(t, "vms: [{name: a, ssh_keys: "+publicKey+", "+ignition+"}]", strict, "ssh_keys does not reach")
	wantOneFault(t, "vms: [{name: a, user_data_parts: base.yaml, "+ignition+"}]", strict, "cannot go with other parts")
}

func TestFaultsOfPartsAndMembersAreNamed(t *testing.T) {
	for keys, want := range map[string]string{
		"user_data_parts: [typo.yaml, {text: '#!/bin/sh'}]":             "typo.yaml:3:9: error: runcmd must be a list",
		"user_data_parts: [base.yaml, {text: 'runcmd: [a]'}]":           "does not say what this is",
		"user_data_parts: [gone.yaml]":                                  `cannot read "gone.yaml"`,
		"user_data_parts: [{file: base.yaml}]":                          "has an item that is no part",
		"user_data_parts: [null]":                                       "has an item that is no part",
		"user_data_parts: [{text: base.yaml}]":                          "by itself",
		"members: {1: {cores: 2}}":                                      "members needs count",
		"count: 2, members: {3: {cores: 2}}":                            "no member 3",
		"count: 2, members: {0: {cores: 2}}":                            "from 1 to",
		"count: 2, members: {1: {name: b}}":                             "name cannot differ",
		"count: 2, members: {1: {coers: 2}}":                            `did you mean "cores"?`,
		"count: 2, vmid: 200, members: {2: {vmid: 200}}":                "VMID 200",
		"count: 2, members: {1: &a {config: {scsi1: /dev/sdb}}, 2: *a}": "the host disk",
	} {
		wantOneFault(t, "vms: [{name: a, "+keys+"}]", partFiles(), want)
	}
	wantOneFault(t, "defaults: {members: {1: {}}}\nvms: []", partFiles(), "defaults cannot have members")
	wantOneFault(t, "vms: [{name: a, user_data_parts: base.yaml}]", manifest.Options{Stack: "s", Offline: true},
		"cannot name a file here")

	large := options("a", "#!/bin/sh\n"+strings.Repeat("a", 9<<20), "b", "#!/bin/sh\n"+strings.Repeat("b", 9<<20))
	wantOneFault(t, "vms: [{name: a, user_data_parts: [a, b]}]", large, "16 MiB together")
}

func TestAMemberDiffersOnlyInItsOwnKeys(t *testing.T) {
	_, stack := checkInline(t, `vms:
- name: web
  count: 3
  vmid: 500
  memory: 1G
  vars: {role: agent}
  config: {cpu: host}
  user_data: "## template: go\n#!/bin/sh\n{{ .Vars.role }} {{ .Count }} {{ .Groups.web.Addresses | join \",\" }}"
  nics: {address: 192.0.2.1/24}
  members:
    1: {memory: 8G, vars: {role: server}, config: {numa: 1}}
    2: {vmid: 900, nics: {address: 192.0.2.99/24, mac: "02:00:00:00:00:01"}, start: false}
`, options())
	var got []string
	for _, vm := range stack.VMs {
		got = append(
			got,
			fmt.Sprintf("%s %s %d %d %v %v %s", vm.Name, vm.Group, vm.VMID, vm.MemoryMiB, vm.Config, vm.Start,
				vm.Files.UserData[len("#!/bin/sh\n"):]),
		)
	}
	const addresses = " 3 192.0.2.1,192.0.2.99,192.0.2.3"
	if diff := cmp.Diff([]string{
		"web-1 web 500 8192 map[cpu:host numa:1] true server" + addresses,
		"web-2 web 900 1024 map[cpu:host] false agent" + addresses,
		"web-3 web 502 1024 map[cpu:host] true agent" + addresses,
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestNICsThatReplaceInheritedOnesSayWhatIsLost(t *testing.T) {
	const defaults = "defaults: {nics: [{bridge: vmbr1, dns: 192.0.2.53}, {}]}\nvms: [{name: a, nics: %s}]"
	for nics, want := range map[string]string{
		"[{address: 192.0.2.5/24}]":        "lose bridge, dns, NIC 2",
		"[{bridge: vmbr2, dns: null}, {}]": "",
		"null":                             "",
	} {
		got := load(t, fmt.Sprintf(defaults, nics), options()).Warnings
		if (want == "") != (len(got) == 0) || !strings.Contains(got.Error(), want) {
			t.Errorf("%s: got %v", nics, got)
		}
	}
}

func TestDigestsFollowTheSourcesAndTheGroupsButNotTheVars(t *testing.T) {
	const src = "vars: {v: %s}\nvms: [{name: a, count: %d, user_data_parts: [p.tmpl]}]"
	digests := func(value string, count int, part string) (string, string, bool) {
		stack := load(t, fmt.Sprintf(src, value, count), options("p.tmpl", "#!/bin/sh\n{{ .Vars.v }}"+part))
		return stack.VMs[0].SourceDigest, stack.VMs[0].GroupsDigest, stack.VMs[0].GroupsDigest != ""
	}
	plain, groups, reads := digests("x", 1, "")
	if other, _, _ := digests("y", 2, ""); plain == "" || other != plain || groups != "" || reads {
		t.Errorf("got %q, %q, %q, %v", plain, other, groups, reads)
	}
	counting, one, reads := digests("x", 1, "{{ .Count }}")
	if _, two, _ := digests("x", 2, "{{ .Count }}"); counting == plain || one == two || !reads {
		t.Errorf("got %q, %q, %q, %v", counting, one, two, reads)
	}
}

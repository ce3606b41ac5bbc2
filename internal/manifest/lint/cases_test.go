package lint_test

import (
	"testing"

	"seedd/internal/manifest/lint"
)

func TestFaultsInsideModulesAreFound(t *testing.T) {
	const files = "write_files:\n- {path: /a, owner: "
	examples{
		"packages:\n  curl\n  git\n":                                    "3 error: the name of one package",
		"packages:\n- curl, git\n":                                      "3 error: the name of one package",
		"packages:\n  -git\n":                                           "3 error: the name of one package",
		"packages: ['@Development Tools', a >= 1, {snap: [b]}]":         "",
		"ntp:\n  enabled: true\n  runcmd: [a]\n":                        "4 warning: indented too far",
		"ntp:\n  servers: ntp.example.org\n":                            "3 error: must be a list",
		"apt:\n  sources:\n  - source: a\n":                             "4 error: must be a map",
		"fs_setup:\n- {device: a, filesytem: ext4}\n":                   `3 warning: did you mean "filesystem"?`,
		"yum_repos:\n  a: {baseurl: b, gpgchek: true}\n":                `3 warning: did you mean "gpgcheck"?`,
		"yum_repos:\n  a: {metalink: b, metadata_expire: 6h}\n":         "",
		"keyboard:\n  layout: no\n":                                     "3 warning: quote it",
		"keyboard: {model: pc105}\n":                                    "2 warning: has no layout",
		"runcmd:\n":                                                     "2 warning: has no value",
		"power_state: {mode: reboot, delay: 30s}\n":                     "2 error: not a number of minutes",
		"power_state: {mode: reboot, delay: '+5'}\n":                    "",
		files + "'ops:ops'}\nusers: [{name: ops}]\n":                    "3 warning: defer: true",
		files + "'root:dev'}\ngroups: [dev]\n":                          "3 warning: defer: true",
		files + "ops, defer: true}\nuser: ops\n":                        "",
		files + "root}\nusers: [{name: root}]\n":                        "",
		"chpasswd: {users: [{name: a, password: " + secret + "}]}":      "2 warning: type: text",
		"chpasswd: {users: [{name: a, password: $6$a$b}]}":              "",
		"users: [{name: a, passwd: " + secret + "}]":                    "2 warning: plain_text_passwd",
		"users: [{name: a, passwd: b, groups: Administrators}]":         "",
		"users: [a]\nssh_authorized_keys: [" + publicKey + "]":          "2 warning: users lacks default",
		"users: [a, default]\nssh_authorized_keys: [" + publicKey + "]": "",
	}.run(t, lint.UserData, header)
	examples{
		"{% if a %}\npackages: [git]\n":   "3 error: never closed",
		"{% for a in b %}\n{% endif %}\n": "4 error: endfor",
		"runcmd: ['echo ${#a[@]}']\n":     "3 error: {% raw %}",
	}.run(t, lint.UserData, "## template: jinja\n"+header)
	examples{"// a\n" + `{"ignition": {}}`: "1 error: JSON has no comments"}.run(t, lint.UserData, "")
}

func TestTheManifestsKeysMustReachAUser(t *testing.T) {
	for config, want := range map[string]string{
		"users: [ops]":                 "2 warning: users lacks default",
		"allow_public_ssh_keys: false": "2 warning: drops the manifest's ssh_keys",
		"users: [ops]\nuser: ops":      "",
		"users: [{name: ops, ssh_authorized_keys: [" + publicKey + "]}]": "",
	} {
		vm := lint.VM{SSHKeys: []string{publicKey}, Files: []lint.File{file(lint.UserData, header+config)}}
		if problem := mismatch(lint.Stack([]lint.VM{vm}), want); problem != "" {
			t.Errorf("%s: %s", config, problem)
		}
	}
}

func TestWhatNetplanRefusesIsAnError(t *testing.T) {
	examples{
		"set-name: lan":                                     "4 error: no match",
		"dhcp4-overrides: {use_dns: false}":                 `4 error: did you mean "use-dns"?`,
		"gateway4:":                                         "4 error: has no value",
		"gateway4: '2001:db8::1'":                           "4 error: put it under gateway6",
		"netmask: 255.255.255.0":                            "4 error: unknown",
		"eth1: {dhcp4: true}":                               "4 error: check its indentation",
		"dhcp4: 1":                                          "4 error: neither true nor false",
		"routes: [{via: 192.0.2.1}]":                        "4 error: has no to",
		"routes: [{to: 0.0.0.0/0, via: 'fe80::1'}]":         "4 error: same IP family",
		"routes: [{to: default, via: 192.0.2.1}]":           "4 warning: 0.0.0.0/0",
		"routes: [{to: '::/0', via: 'fe80::1'}]":            "4 warning: gateway6",
		"routes: [{to: 198.51.100.0/24}]":                   "4 warning: without via",
		"mtu: 1500\nvlans: {a: {id: 5, link: eth1}}":        "5 error: does not define",
		"mtu: 1500\nbonds: {a: {parameters: {mode: lacp}}}": "5 error: 802.3ad",
		"mtu: 1500\nbonds: {a: {interfaces: [eth0]}}\nbridges: {b: {interfaces: [eth0]}}": "6 error: already belongs",
	}.run(t, lint.NetworkConfig, v2Device+"    ")
	examples{
		"network:\n  version: 2\nethernets: {a: {}}\n":                       "3 error: not under network",
		"x-a: &a {dhcp4: true}\nnetwork: {version: 2, ethernets: {a: *a}}\n": "",
	}.run(t, lint.NetworkConfig, "")

	vm := networked("a", v2Device+"    dhcp4: true\n")
	vm.Files = append(vm.Files, file(lint.UserData, `{"ignition": {"version": "3.3.0"}}`))
	if problem := mismatch(lint.Stack([]lint.VM{vm}), "1 warning: Afterburn reads only version 1"); problem != "" {
		t.Error(problem)
	}
}

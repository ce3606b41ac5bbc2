package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"seedd/internal/manifest/lint"
)

func TestSyntaxIsJudgedAsTheGuestsReaderDoes(t *testing.T) {
	examples{
		"password: \"" + secret + "\n":       "2 error: never closed",
		"password: *" + secret + "\n":        "2 error: no anchor",
		"password: !" + secret + "\n":        "2 error: no such YAML tag",
		"final_message: caf\xe9\n":           "2 error: not UTF-8",
		"runcmd:\n\t- a\n":                   "3 error: tab",
		"fqdn: a\nhostname:\ta\n":            "3 error: tab",
		"fqdn: a\t\n":                        "2 error: tab",
		"runcmd:\n  - echo\ta\n":             "3 error: tab",
		"runcmd:\n\u00a0\u00a0- a\n":         "3 error: no-break space",
		"password:\u00a0" + secret + "\n":    "2 error: no-break space",
		"fqdn: a\n---\nhostname: b\n":        "3 error: second YAML document",
		"fqdn: a\n---\n":                     "3 error: second YAML document",
		"runcmd:\n  - [test, a, =, b]\n":     "3 error: bare =",
		"runcmd:\n  - [curl, http://h/?a]\n": "3 error: a ? or a leading colon",
		"ntp: {servers: [::1]}\n":            "2 error: a ? or a leading colon",
		"final_message: 2024-13-01\n":        "2 error: date that does not exist",
		"fqdn: {{ name }}\n":                 "2 error: key that is a map",
		"fqdn: &a x\ntimezone: &a y\n":       "3 error: anchor",
		"fqdn: a\n: b\n":                     "3 error: no key",
		"- a\n":                              "2 error: must be a map",

		"runcmd: [a]\nfqdn: a\nruncmd: [b]\n": `4 warning: "runcmd" is a duplicate of the one 2 lines above`,

		"runcmd: 1\nruncmd: [b]\n":                           "3 warning: duplicate",
		"runcmd:\n  - [kubectl, apply, -f, -]\n":             "",
		"packages: [a]# why\nfqdn: \"a\"#b\n":                "",
		"# a\tb\nfqdn: \"a\tb\"\nruncmd:\n- |\n  a\n  \tb\n": "",

		"x-base: &base {owner: root}\nwrite_files:\n  - {<<: *base, path: /a}\n": "",
	}.run(t, lint.UserData, header)
}

func TestUnknownKeysGetASuggestion(t *testing.T) {
	examples{
		"pakages: [git]\n":                                  `2 warning: did you mean "packages"?`,
		"ssh-authorized-keys: []\n":                         `2 warning: did you mean "ssh_authorized_keys"?`,
		"frobnicate: 1\n":                                   `2 warning: "frobnicate" is unknown`,
		secret + ": 1\n":                                    "2 warning: this key is unknown",
		"write_files:\n- {path: /a, contents: b}\n":         `3 warning: did you mean "content"?`,
		"users:\n- {name: a, lock_password: false}\n":       `3 warning: did you mean "lock_passwd"?`,
		"users:\n- {name: a, lock-passwd: false}\n":         "",
		"network: {version: 2}\n":                           "2 warning: move it to network-config",
		"set_timezone: UTC\nmanual_cache_clean: true\nntp:": "",
	}.run(t, lint.UserData, header)
}

func TestWrongTypesInTheCommonModulesAreFound(t *testing.T) {
	examples{
		"runcmd: echo " + secret:                                      "2 error: runcmd must be a list",
		"bootcmd:\n- echo user: " + secret:                            "3 error: reads this as a map",
		"runcmd:\n- true\n":                                           "3 error: quote it",
		"runcmd:\n-\n- [sleep, 5]\n":                                  "",
		"packages: {git: 1}\n":                                        "2 error: must be a list",
		"packages: git\n":                                             "",
		"write_files:\n  path: /a\n":                                  "3 error: must be a list",
		"write_files:\n- content: " + secret:                          "3 error: has no path",
		"write_files:\n- {path: /a, content: 1}\n":                    "3 error: content must be text",
		"write_files:\n- {path: /a, content: !!binary YQ==}":          "",
		"write_files:\n- {path: /a, encoding: base-64}\n":             "3 warning: no such encoding",
		"write_files:\n- {path: /a, encoding: b64, content: $}":       "3 warning: not the base64",
		"users:\n  name: ops\n":                                       "3 error: does not create this user",
		"users:\n- default\n- {name: a, lock_passwd: 'false'}":        "4 warning: take it for true",
		"users:\n- {name: a, ssh_authorized_keys: " + publicKey + "}": "",
		"ssh_authorized_keys: " + publicKey:                           "2 error: must be a list",
		"chpasswd:\n  list:\n  - root: " + secret:                     "4 error: must be text",
		"chpasswd:\n  users: [{name: a, password: 1234}]":             "3 error: password must be text",
		"package_update: ture\n":                                      "2 warning: take it for false",
		"package_update: 'yes'\npackage_upgrade: 1\n":                 "",
		"power_state: {mode: restart}\n":                              "2 error: poweroff, reboot, halt",
		"ntp: [a]\n":                                                  "2 warning: must be a map",
		"hostname: my host\n":                                         "2 warning: host name",
	}.run(t, lint.UserData, header)
}

func TestTextThatYAML11TakesForSomethingElseIsFound(t *testing.T) {
	examples{
		"hostname: 007\n":                                      "2 error: fails to set its name",
		"hostname: 123\n":                                      "2 error: fails to set its name",
		"hostname: no\n":                                       "2 error: as true or false",
		"hostname: 123\nfqdn: a.example.org\n":                 "",
		"hostname: '007'\n":                                    "",
		"hostname: 1e3\n":                                      "",
		"password: 0123\n":                                     "2 error: not get it as written",
		"password: 123456\n":                                   "",
		"runcmd:\n- [docker, run, -p, 22:22]\n":                "3 warning: as a number",
		"runcmd:\n- [docker, run, -p, 80:80]\n":                "",
		"runcmd:\n- [chmod, 0644, /a]\n":                       "3 warning: as a number",
		"runcmd:\n- [systemctl, off]\n":                        "3 warning: as true or false",
		"packages:\n- [lxd, 22.10]\n":                          "3 warning: as a number",
		"packages:\n- [lxd, 22.04]\n":                          "",
		"puppet: {version: 7.10}\n":                            "2 warning: as a number",
		"salt_minion: {grains: {hwaddr: 52:54:00:12:34:56}}\n": "2 warning: as a number",
		"users:\n- {name: a, expiredate: 2024-01-01}":          "3 warning: as a date",
		"write_files:\n- {path: /a, owner: 33:33}":             "3 error: as a number",
	}.run(t, lint.UserData, header)
}

func TestADecimalModeIsRefusedUnlessItIsMeant(t *testing.T) {
	examples{
		"644": "4 error: mode 1204", "755": `4 error: write "0755"`, "600": "4 error: mode 1130",
		"400": "4 error: mode 0620",
		"500": "4 warning: mode 0764", "999": "4 warning: mode 1747", "rw-r--r--": "4 warning: not an octal mode",
		"0644": "", "'644'": "", `"0644"`: "", "0o600": "", "420": "", "493": "", "384": "",
	}.run(t, lint.UserData, header+"write_files:\n- path: /a\n  permissions: ")
}

func TestMalformedSSHKeysAreExplained(t *testing.T) {
	body := strings.Fields(publicKey)[1]
	private := "-----BEGIN OPENSSH PRIVATE KEY-----\n" + secret
	for key, want := range map[string]string{
		publicKey:                              "",
		publicKey + "\n":                       "",
		`from="192.0.2.1",no-pty ` + publicKey: "",
		publicKey[:40]:                         "cut short",
		publicKey[:40] + "\n" + publicKey[40:]: "line break",
		"ssh-ed25519\u00a0" + body:             "no-break space",
		body:                                   "lacks its type",
		"~/.ssh/id_ed25519.pub":                "name of a key file",
		"---- BEGIN SSH2 PUBLIC KEY ----\n":    "ssh-keygen -i",
		private:                                "private key",
		secret:                                 "not an SSH public key",
		"":                                     "not an SSH public key",
	} {
		err := lint.SSHKey(key)
		got := fmt.Sprint(err)
		if (err == nil) != (want == "") || !strings.Contains(got, want) || strings.Contains(got, secret) {
			t.Errorf("%q: got %v, want %q", key, err, want)
		}
	}
	examples{
		"- " + publicKey: "",
		"- |\n  " + publicKey + "\n  # b\n  " + publicKey: "",
		"- " + publicKey[:40]:                             "3 warning: nobody can log in",
		`- "` + private + `"`:                             "3 error: private key",
	}.run(t, lint.UserData, header+"ssh_authorized_keys:\n")
}

func TestMetaDataMistakesAreFound(t *testing.T) {
	const id = "instance-id: a\n"
	examples{
		"":                                   "",
		id + "local-hostname: web\nrack: 4":  "",
		`{"instance-id": "a"}`:               "",
		"instance-id=a\n":                    "1 error: must be a map",
		"local-hostname: web\n":              "1 warning: no instance-id",
		"instance-id: 1.10\n":                "1 warning: as a number",
		id + "local_hostname: web\n":         `2 warning: did you mean "local-hostname"?`,
		id + "hostname: web\n":               "2 warning: local-hostname",
		id + "local-hostname:\n":             "2 warning: has no value",
		id + "local-hostname: 007\n":         "2 error: must be text",
		id + "runcmd: [a]\n":                 "2 warning: move it to user-data",
		id + "public-keys: [" + secret + "]": "2 warning: not an SSH public key",
		id + "dsmode: disabled\n":            "2 warning: uses nothing",
	}.run(t, lint.MetaData, "")
}

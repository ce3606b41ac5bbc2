package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"seedd/internal/manifest/lint"
	"seedd/internal/report/diag"
)

func TestFindingsPointIntoTheSource(t *testing.T) {
	content, manifest := []byte(header+"hostname: 007\n"), diag.Position{File: "seedd.yaml", Line: 10, Column: 7}
	for want, f := range map[string]lint.File{
		"web.yaml:2:11: error":        {At: diag.Position{File: "web.yaml"}},
		"user-data:2:11: error":       {},
		"seedd.yaml:11:17: error":     {At: manifest},
		"seedd.yaml:11: error":        {At: manifest, Template: true},
		"(lines counted as rendered)": {At: manifest, Template: true},
		"seedd.yaml:10:7: error":      {At: manifest, Encoded: true},
		"(line 2 of the user-data)":   {At: manifest, Encoded: true},
	} {
		f.Kind, f.Content = lint.UserData, content
		if got := lint.Stack([]lint.VM{{Files: []lint.File{f}}}).Error(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

// fleet is count VMs that each have their own rendering of one template, and their own address.
func fleet(count int, userData string) []lint.VM {
	vms := make([]lint.VM, count)
	for i := range vms {
		name, mac := fmt.Sprint("web-", i), fmt.Sprintf("02:00:00:00:%02x:%02x", i>>8, i&255)
		vms[i] = networked(name, "version: 2\nethernets:\n"+byMAC(mac, fmt.Sprintf("10.0.%d.%d/16", i>>8, i&255)), mac)
		rendered := file(lint.UserData, userData+"fqdn: "+name+"\n")
		rendered.Template = true
		vms[i].Files = append(vms[i].Files, rendered)
	}
	return vms
}

func TestAFaultThatManyVMsShareIsReportedOnce(t *testing.T) {
	if problem := mismatch(lint.Stack(fleet(100, header+"runcmd: a\n")), "2 error: runcmd"); problem != "" {
		t.Error(problem)
	}
}

// Checked once for each VM, this file would use up the stack's allowance of work, which is a finding.
func TestAFileThatManyVMsShareIsCheckedOnce(t *testing.T) {
	shared := []lint.File{file(lint.UserData, "#!/bin/sh\n"+strings.Repeat("#", 1<<20))}
	vms := make([]lint.VM, 5000)
	for i := range vms {
		vms[i].Files = shared
	}
	if findings := lint.Stack(vms); len(findings) > 0 {
		t.Error(findings)
	}
}

func TestAVMsFilesAreLimitedTogetherAndUnpacked(t *testing.T) {
	script := func(size int) string { return "#!/bin/sh\n" + strings.Repeat("#", size-10) }
	const half, over = lint.MaxSeedBytes / 2, "0 error: more than 16 MiB"
	halfPacked := packed(script(half))
	for name, c := range map[string]struct{ userData, vendorData, want string }{
		"at the limit":     {halfPacked, script(half), ""},
		"a byte beyond it": {halfPacked, script(half + 1), over},
		"a gzip bomb":      {strings.Repeat(halfPacked, 100), "", over},
		"bombs in parts": {message(base64Part("application/gzip", halfPacked),
			base64Part("application/gzip", halfPacked+halfPacked)), "", over},
	} {
		vm := lint.VM{Files: []lint.File{file(lint.UserData, c.userData), file(lint.VendorData, c.vendorData)}}
		if problem := mismatch(lint.Stack([]lint.VM{vm}), c.want); problem != "" {
			t.Errorf("%s: %s", name, problem)
		}
	}
}

func TestRunawayStructuresAreStopped(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		laughs += fmt.Sprintf("a%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	nested := ""
	for i := range 20 {
		nested += fmt.Sprintf("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=%d\n\n--%d\n", i, i)
	}
	examples{
		header + laughs: "7 error: aliases expand",
		header + "a: " + strings.Repeat("[", 1000):                   "2 error: nested more than",
		header + "packages: [" + strings.Repeat("a,", 300_000) + "]": "1 warning: not checked",
		message(strings.Repeat("\n--==B==\n", 60_000)):               "0 warning: too much distinct seed text",
		nested: "33 error: nested more than",
	}.run(t, lint.UserData, "")
}

func TestAFloodOfFindingsIsCutShortButKeepsItsErrors(t *testing.T) {
	findings := check(t, lint.UserData, header+strings.Repeat("frobnicate: 1\n", 500)+"hostname: 007\n")
	if len(findings) != 52 || findings.Err() == nil || !strings.Contains(findings.Error(), "the rest are not shown") {
		t.Errorf("got %d findings, want 50 warnings, a note of the rest, and the error", len(findings))
	}
}

func FuzzAnyFileIsJudgedWithoutAPanic(f *testing.F) {
	for _, content := range append(workingForms(),
		v1Link+"  mac_address: 52:54:00:12:34:56\n"+
			"  subnets: [{type: static, address: 192.0.2.10, routes: [{network: default}]}]\n",
		"version: 2\nethernets:\n"+byMAC("02:00:00:00:00:0a", "192.0.2.10/24")+"vlans: {a: {id: 5, link: b}}\n",
		header+"users: [{name: a, ssh_authorized_keys: [b]}]\n"+
			"write_files: [{path: a, permissions: 644, encoding: b64, content: YQ==}]\n",
		header+"runcmd: [[a, -], !!int 1, &b 1.10, *b]#\t\nchpasswd: {users: [{name: a}]}\n",
	) {
		f.Add([]byte(content))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, kind := range []lint.Kind{lint.UserData, lint.MetaData, lint.NetworkConfig} {
			content, err := lint.Repair(kind, raw)
			if err != nil {
				return
			}
			for _, finding := range lint.Stack([]lint.VM{{Files: []lint.File{file(kind, string(content))}}}) {
				if finding.File != "f" || finding.Message == "" ||
					strings.ContainsAny(finding.Message+finding.Hint, "\x1b\r\n") {
					t.Errorf("%s: malformed finding %+v", kind, finding)
				}
			}
		}
	})
}

func BenchmarkStack(b *testing.B) {
	userData := header + "users:\n- name: ops\n  ssh_authorized_keys: [" + publicKey + "]\npackages: [git, nginx]\n" +
		"write_files:\n" + strings.Repeat("- {path: /etc/a, content: some text, permissions: '0644'}\n", 5) +
		"runcmd:\n- [systemctl, restart, nginx]\n"
	for _, count := range []int{1, 5000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			vms := fleet(count, userData)
			for b.Loop() {
				if findings := lint.Stack(vms); len(findings) > 0 {
					b.Fatal(findings)
				}
			}
		})
	}
}

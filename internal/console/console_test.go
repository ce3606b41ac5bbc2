package console

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/internal/report/diagnosis"
)

func expect(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTablesHaveOnlyTheColumnsThatSaySomething(t *testing.T) {
	seed := func(name string) report.Seed { return report.Seed{VolID: "cephfs:iso/" + name + ".iso"} }
	for name, c := range map[string]struct {
		report report.Report
		want   string
	}{
		"nothing": {},
		"run": {report.Report{Stack: "shop", VMs: []report.VM{
			{Name: "db", VMID: 200, Node: "pve1", Result: report.Updated, RebootNeeded: true,
				Changes: []string{"cores: 1 to 2", "tags: a"}},
			{Name: "web-1", VMID: 412007, Node: "pve2", Result: report.Created, Seed: &report.Seed{Verified: "hash"},
				Addresses: []string{"192.0.2.1", "2001:db8::1"}},
			{Name: "web-2", VMID: 300, Node: "pve3", Result: report.Failed,
				Error: report.Errorf(report.StuckLock, "long story")},
			{Name: "cache", Result: report.Skipped, Error: report.Errorf(report.DependencyFailed, "group web failed")},
		}}, `
NAME   VMID    NODE  RESULT   ADDRESSES              VERIFIED  NOTE
db     200     pve1  updated  -                      -         reboot needed; cores: 1 to 2; tags: a
web-1  412007  pve2  created  192.0.2.1,2001:db8::1  hash
web-2  300     pve3  failed   -                      -         stuck lock
cache  -       -     skipped  -                      -         group web failed

shop: 1 updated, 1 created, 1 failed, 1 skipped. Reboot 1 VM for the changes to take effect.
`},
		"plan": {report.Report{Stack: "shop", VMs: []report.VM{
			{Name: "db", Action: report.Keep},
			{Name: "web", Action: report.Replace, Reason: "the seed files differ",
				Changes: []string{"linked clone of debian-12"}, Seed: new(seed("web"))},
		}}, `
NAME  ACTION     NOTE
db    unchanged
web   replace    the seed files differ; linked clone of debian-12; seed on cephfs

shop: 1 unchanged, 1 to replace.
`},
		"losses": {report.Report{Stack: "shop", VMs: []report.VM{
			{Name: "db", Action: report.Remove, Reason: "it is extra", Loses: []string{"scsi0 (4G)", "snapshot a"}},
		}}, `
NAME  ACTION  NOTE
db    remove  it is extra; loses scsi0 (4G), snapshot a

shop: 1 to remove.
`},
		"a newer server's plan": {report.Report{Stack: "shop", VMs: []report.VM{
			{Name: "db", Action: "adopt", Reason: "it has no mark", RebootNeeded: true},
		}}, `
NAME  ACTION  NOTE
db    adopt   reboot needed; it has no mark

shop: 1 to adopt. Reboot 1 VM for the changes to take effect.
`},
		"a newer server's listing": {report.Report{VMs: []report.VM{
			{Name: "a", State: "paused", Reason: "its storage is full", RebootNeeded: true},
			{Name: "b", State: "failed", Reason: "it took too long", Error: report.Errorf(report.WaitFailed, "no")},
		}}, `
NAME  STATE   NOTE
a     paused  reboot needed; its storage is full
b     failed  wait failed; it took too long
`},
		"removal": {report.Report{Stack: "shop", VMs: []report.VM{
			{Name: "a", Result: report.Removed}, {Name: "b", Result: report.Removed},
		}, Files: []report.File{
			{Name: "a", Seed: seed("a"), Result: report.Removed},
			{Name: "old", Seed: seed("old"), Result: report.Removed},
			{Name: "b", Seed: seed("b"), Result: report.Skipped, Reason: "it may be in use"},
		}}, `
NAME  RESULT
a     removed
b     removed

FILE                RESULT   NOTE
cephfs:iso/old.iso  removed
cephfs:iso/b.iso    kept     it may be in use

shop: 2 removed. Seeds: 2 removed, 1 kept.
`},
		"listing": {report.Report{VMs: []report.VM{
			{Stack: "ci", Name: "a", State: report.Ready, Template: "模板",
				Expires: time.Date(2030, 1, 2, 3, 4, 0, 0, time.Local)},
			{Stack: "ci", Name: "b", State: report.Incomplete, Template: "debian-12"},
		}}, `
STACK  NAME  STATE       TEMPLATE   EXPIRES
ci     a     ready       模板       2030-01-02 03:04 ` + time.Date(2030, 1, 2, 3, 4, 0, 0, time.Local).Format("MST") + `
ci     b     incomplete  debian-12
`},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			Table(&out, c.report, Style{})
			expect(t, out.String(), c.want)
		})
	}
}

func TestWhatManyVMsShareIsSaidOnce(t *testing.T) {
	r := report.Report{Warnings: []string{"node pve3 does not answer"}}
	for i := 1; i <= 100; i++ {
		vm := report.VM{
			Name: fmt.Sprint("web-", i), VMID: 1000 + i, Warnings: []string{"it is stopped"},
			Seed: &report.Seed{VolID: fmt.Sprintf("nas:iso/%d.iso", i)},
		}
		switch {
		case i == 3 || i == 4:
			vm.Error = report.Errorf(report.StuckLock, "VM %d is locked", vm.VMID).Fix("qm unlock %d", vm.VMID)
		case i == 50:
			vm.Error = report.Errorf(report.StorageFull, "no room for the disk of VM %d", vm.VMID).Fix("free space")
		case i < 99:
			vm.Error = report.Errorf(report.StorageFull, "no room for %s of VM %d",
				vm.Seed.VolID, vm.VMID).Fix("free space")
		}
		r.VMs = append(r.VMs, vm)
	}
	var out strings.Builder
	Problems(&out, r, Style{})
	expect(t, out.String(), `
warning: node pve3 does not answer
warning: web-1 to web-100: it is stopped
error: web-1, web-2, web-5 to web-49, web-51 to web-98: no room for nas:iso/SEED of the VM
error: web-50: no room for the disk of VM 1050
  fix: free space
error: web-3: VM 1003 is locked
  fix: qm unlock 1003
error: web-4: VM 1004 is locked
  fix: qm unlock 1004
`)
}

// hostile would retitle the window, clear the screen, forge a line and reverse the text.
const hostile = "\x1b]0;x\a\x1b[2J\u009b2J\x9b\r\nforged\u202e\u2028"

func inert(t *testing.T, output string) {
	t.Helper()
	if !strings.Contains(output, "forged") || strings.Contains(output, "\nforged") ||
		strings.Contains(output, "\x9b") ||
		strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		t.Errorf("got %q", output)
	}
}

func TestNoTextInAReportSteersTheTerminal(t *testing.T) {
	many, failure := []string{hostile}, &report.Error{Code: hostile, Message: hostile, Hint: hostile}
	r := report.Report{
		Stack: hostile, Warnings: many,
		Error: report.Invalid(diag.List{{Position: diag.Position{File: hostile}, Message: hostile, Hint: hostile}}),
		VMs: []report.VM{
			{Stack: hostile, Name: hostile, Node: hostile, Result: hostile, Status: hostile, Template: hostile,
				Addresses: many, Reason: hostile, Changes: many},
			{Name: hostile, Warnings: many, Error: failure},
		},
		Files: []report.File{
			{Name: hostile, Seed: report.Seed{VolID: hostile}, Nodes: many, Reason: hostile, Error: failure},
		},
	}
	var out strings.Builder
	Table(&out, r, Style{})
	Problems(&out, r, Style{})
	Diagnosis(&out, diagnosis.Report{
		User: hostile, Checks: []diagnosis.Check{{Detail: hostile, Hint: hostile}},
		Missing:  []diagnosis.Grant{{Path: hostile, Privileges: many, Why: many}},
		Commands: many, Notes: many, Blanks: []diagnosis.Blank{{Name: hostile, Meaning: hostile}},
		Optional: []diagnosis.Option{{Buys: hostile, Commands: many}},
	}, true, Style{})
	List(&out, "", many)
	Excerpt(&out, "", strings.NewReplacer("\t", "", "\n", "").Replace(hostile))
	inert(t, out.String())
}

package inventory

import (
	"strings"
	"testing"

	"seedd/internal/report"
)

func TestARowThatSeeddCannotHaveMadeIsNeverWritten(t *testing.T) {
	good := report.VM{Stack: "shop", Name: "web", VMID: 100, Status: "running", Addresses: []string{"192.0.2.1"}}
	for words, edit := range map[string]func(*report.VM){
		"seedd did not write": func(vm *report.VM) { vm.Name = "db\n  Port 1" },
		"VM 100 has a mark":   func(vm *report.VM) { vm.Stack = "*" },
		"two VMs carry":       func(*report.VM) {},
		"no address is known": func(vm *report.VM) {
			vm.Name, vm.Addresses = "db", []string{"2001:db8::1%{{ x }}", "x"}
		},
	} {
		odd := good
		edit(&odd)
		for _, format := range []Format{Ansible, SSHConfig, Prometheus} {
			text, _, err := Write(report.Report{VMs: []report.VM{good, odd}}, Options{Format: format, Port: 1})
			if text != nil || err == nil || !strings.Contains(err.Error(), words) {
				t.Errorf("%s: got %s and %v, want %q", format, text, err, words)
			}
		}
	}
}

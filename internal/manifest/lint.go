package manifest

import (
	"fmt"

	"seedd/internal/manifest/lint"
	"seedd/templates"
)

// lint checks the seeds as the guests will get them. Of an entry that has none, it checks the fixed files.
func (l *loader) lint(doc *document) {
	var vms []lint.VM
	for _, e := range doc.entries {
		for _, vm := range e.members[:e.finished] {
			vms = append(vms, e.forLint(vm))
		}
		if e.finished == 0 {
			vms = append(vms, e.fixedFiles())
		}
	}
	for _, finding := range lint.Stack(vms) {
		l.add(finding)
	}
}

func (e *entry) forLint(vm VM) lint.VM {
	seed := lint.VM{Name: vm.Name}
	for _, nic := range vm.NICs {
		seed.MACs = append(seed.MACs, nic.MAC)
		seed.Networks = append(seed.Networks, fmt.Sprint(nic.Bridge, "/", nic.VLAN))
	}
	for i, s := range e.sources {
		file := lint.File{Kind: seedFile(i).kind(), At: vm.At("nics"), Generated: true}
		if s != nil {
			file = s.place
			file.Template = s.isTemplate
			if s.isTemplate && !file.Encoded && templates.IsTemplate("", s.raw) {
				file.At.Line = max(file.At.Line, 1) + 1 // the header is not part of the output
			}
		}
		file.Content = *seedFile(i).in(&vm.Files)
		seed.Files = append(seed.Files, file)
	}
	return seed
}

// fixedFiles leaves out network-config, which is judged against NICs that may be in doubt.
func (e *entry) fixedFiles() lint.VM {
	seed := lint.VM{Name: e.Name}
	for _, s := range e.sources {
		if s != nil && s.file != networkConfig {
			file := s.place
			file.Content = s.content
			seed.Files = append(seed.Files, file)
		}
	}
	return seed
}

package manifest

import (
	"fmt"

	"seedd/internal/manifest/lint"
	"seedd/templates"
)

// lint checks the seeds as the guests will get them. Of an entry that has none, it checks the fixed files.
func (r *rendering) lint(entries []*entry) {
	var vms []lint.VM
	for _, e := range entries {
		if vms = append(vms, r.seeds[e]...); len(r.seeds[e]) == 0 {
			vms = append(vms, r.fixedFiles(e))
		}
	}
	for _, finding := range lint.Stack(vms) {
		r.add(finding)
	}
}

func (r *rendering) forLint(e *entry, vm VM) lint.VM {
	seed := lint.VM{Name: vm.Name, SSHKeys: vm.SSHKeys}
	for _, nic := range vm.NICs {
		seed.MACs = append(seed.MACs, nic.MAC)
		seed.Networks = append(seed.Networks, fmt.Sprint(nic.Bridge, "/", nic.VLAN))
	}
	for i, s := range e.sources {
		file := lint.File{Kind: seedFile(i).kind(), At: vm.At("nics"), Generated: true}
		if s != nil {
			file = s.place
			file.Template = r.prepared[s].isTemplate
			if file.Template && !file.Encoded && templates.IsTemplate("", r.prepared[s].raw) {
				file.At.Line = max(file.At.Line, 1) + 1 // the header is not part of the output
			}
		}
		file.Content = *seedFile(i).in(&vm.Files)
		seed.Files = append(seed.Files, file)
	}
	return seed
}

// fixedFiles leaves out network-config, which is judged against NICs that may be in doubt.
func (r *rendering) fixedFiles(e *entry) lint.VM {
	seed := lint.VM{Name: e.Name}
	for _, s := range e.sources {
		if s != nil && s.file != networkConfig {
			file := s.place
			file.Content = r.prepared[s].content
			seed.Files = append(seed.Files, file)
		}
	}
	return seed
}

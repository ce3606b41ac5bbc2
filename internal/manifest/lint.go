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

// forLint gives the linter the files that the user-data was made of, if there are any, in its place.
func (r *rendering) forLint(e *entry, vm VM, userDataFiles []lint.File) lint.VM {
	seed := lint.VM{Name: vm.Name, SSHKeys: vm.SSHKeys, Files: userDataFiles, KeepsDisks: len(vm.Keeps()) > 0}
	for _, nic := range vm.NICs {
		seed.MACs = append(seed.MACs, nic.MAC)
		seed.Networks = append(seed.Networks, fmt.Sprint(nic.Bridge, "/", nic.VLAN))
	}
	for i, s := range e.sources {
		switch file, content := seedFile(i), *seedFile(i).in(&vm.Files); {
		case file == userData && len(userDataFiles) > 0:
		case s != nil:
			seed.Files = append(seed.Files, r.fileOf(s, content))
		default:
			seed.Files = append(seed.Files,
				lint.File{Kind: file.kind(), Content: content, At: vm.At("nics"), Generated: true})
		}
	}
	return seed
}

// fileOf says where the content that a source gave stands.
func (r *rendering) fileOf(s *source, content []byte) lint.File {
	file := s.place
	file.Content, file.Template = content, r.prepared[s].isTemplate
	if file.Template && !file.Encoded && templates.IsTemplate("", r.prepared[s].raw) {
		file.At.Line = max(file.At.Line, 1) + 1 // the header is not part of the output
	}
	return file
}

// fixedFiles leaves out network-config, which is judged against NICs that may be in doubt, and parts, which are judged
// together.
func (r *rendering) fixedFiles(e *entry) lint.VM {
	seed := lint.VM{Name: e.Name}
	for _, s := range e.sources {
		if s != nil && s.file != networkConfig && (s.file != userData || len(e.parts) == 0) {
			file := s.place
			file.Content = r.prepared[s].content
			seed.Files = append(seed.Files, file)
		}
	}
	return seed
}

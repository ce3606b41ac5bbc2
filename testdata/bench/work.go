package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"seedd/internal/dev/seedtest"
)

const manifestText = `stack: bench
vms:
  - name: vm
    count: %d
    template: 9000
    clone: %s
    nics: [{bridge: vmbr0, address: 198.18.0.10/16, gateway: 198.18.0.1, dns: [198.18.0.1]}]
    user_data: |
      ## template: go
      #cloud-config
      fqdn: {{ .Name }}.example.org
      packages: [qemu-guest-agent]
      runcmd:
        - [systemctl, enable, --now, qemu-guest-agent]
`

// work is a set of VMs to make, each with its own seed.
type work struct {
	manifest string
	files    string // for the other programs: a folder of ready NoCloud files for each VM
	seeds    []seed
}

// seed is an entry of what seedd build --json prints.
type seed struct {
	VM, Path, SHA256 string
}

func (b bench) newWork(vms int, clone string) (work, error) {
	dir, err := os.MkdirTemp(b.dir, "work-")
	if err != nil {
		return work{}, err
	}
	w := work{manifest: filepath.Join(dir, "seedd.yaml"), files: filepath.Join(dir, "files")}
	if err := os.WriteFile(w.manifest, fmt.Appendf(nil, manifestText, vms, clone), 0o600); err != nil {
		return w, err
	}
	isos := filepath.Join(dir, "isos")
	defer os.RemoveAll(isos)
	used, err := process{}.run(b.seedd, "build", w.manifest, "--json", "-o", isos)
	if err != nil {
		return w, err
	}
	var built struct{ Seeds []seed }
	if err := json.Unmarshal(used.stdout, &built); err != nil {
		return w, err
	}
	if w.seeds = built.Seeds; len(w.seeds) != vms {
		return w, fmt.Errorf("%d seeds were built, not %d", len(w.seeds), vms)
	}
	for _, s := range w.seeds {
		if err := w.unpack(s); err != nil {
			return w, err
		}
	}
	return w, nil
}

func (w work) unpack(s seed) error {
	iso, err := os.ReadFile(s.Path)
	if err != nil {
		return err
	}
	files, err := seedtest.Read(iso)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(w.files, s.VM), 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(w.files, s.VM, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// ownLine is what sets a VM's user-data apart. An ISO holds its files as they are, whoever wrote it.
func (s seed) ownLine() []byte { return []byte("fqdn: " + s.VM + ".example.org\n") }

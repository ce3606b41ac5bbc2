package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"seedd/internal/engine/observe"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// Uses returns what a VM takes, now or after its pending changes.
func Uses(vm *observe.VM) *report.Uses {
	return uses(&manifest.VM{}, vm.Config.Current, vm.Config.Next)
}

// uses returns what the step's VM will take, or nil if the step configures none.
func (s *Step) uses() *report.Uses {
	if s.Target() == nil {
		return nil
	}
	var clone *Clone
	var configs []pve.Options
	switch work := s.Work.(type) {
	case *Update:
		configs = append(configs, work.VM.Config.Next)
	case *Finish:
		clone, configs = work.Clone, append(configs, work.VM.Config.Next)
	default:
		clone = s.Creation().Clone
	}
	if clone == nil {
		return uses(s.Spec, configs...)
	}
	u := uses(s.Spec, append(configs, clone.Config)...)
	if u.Storages = clone.Storages; clone.MigrateStorage != "" {
		u.Storages = []string{clone.MigrateStorage}
	}
	return u
}

// uses returns the most that any of the configs takes, once the spec is laid over it.
func uses(spec *manifest.VM, configs ...pve.Options) *report.Uses {
	u := &report.Uses{}
	for _, config := range configs {
		cores, _ := strconv.Atoi(config["cores"])
		sockets, _ := strconv.Atoi(config["sockets"])
		u.Cores = max(u.Cores, int64(cmp.Or(spec.Cores, cores, 1)*cmp.Or(sockets, 1)))
		u.MemoryBytes = max(u.MemoryBytes, int64(cmp.Or(spec.MemoryMiB, config.MemoryMiB()))<<20)

		boot, _ := config.BootDisk()
		disk := max(0, spec.DiskBytes-boot.Size)
		for _, drive := range config.Drives() {
			if drive.Owned() && !drive.CloudInit() {
				disk += drive.Size
			}
		}
		for _, data := range spec.Disks {
			attached, _ := (&observe.VM{Config: pve.VMConfig{Next: config}}).DataDisk(data.Name)
			disk += max(0, data.Bytes-attached.Size)
		}
		u.DiskBytes = max(u.DiskBytes, disk)
		u.Bridges = append(u.Bridges, bridges(spec, config)...)
	}
	slices.Sort(u.Bridges)
	u.Bridges = slices.Compact(u.Bridges)
	return u
}

func bridges(spec *manifest.VM, config pve.Options) []string {
	byKey := observe.Bridges(config)
	for i, nic := range spec.NICs {
		if nic.Bridge != "" {
			byKey["net"+strconv.Itoa(i)] = nic.Bridge
		}
	}
	return slices.Collect(maps.Values(byKey))
}

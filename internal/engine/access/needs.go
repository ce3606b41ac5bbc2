package access

import (
	"maps"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/shape"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// Needs returns what carrying out the plan takes.
func Needs(p *plan.Plan, version pve.Version) []Need {
	c := &collector{version: version}
	for _, build := range p.Builds {
		c.build(build)
	}
	for _, step := range p.Steps {
		c.step(step)
	}
	return c.needs
}

// ForUpload returns what placing a file on a storage takes.
func ForUpload(storage string) []Need {
	path := []string{StoragePath(storage)}
	return []Need{
		{path, []string{"Datastore.AllocateTemplate"}, "upload seeds"},
		{path, []string{"Datastore.Audit", "Datastore.AllocateSpace"}, "list and attach seeds"},
	}
}

type collector struct {
	version pve.Version
	needs   []Need
	vm      []string // the paths that cover the VM at hand
}

func (c *collector) on(path, why string, privileges ...string) {
	c.needs = append(c.needs, Need{[]string{path}, privileges, why})
}

func (c *collector) onVM(why string, privileges ...string) {
	c.needs = append(c.needs, Need{c.vm, privileges, why})
}

func (c *collector) step(step *plan.Step) {
	var config pve.Options
	if vm := step.Existing(); vm != nil {
		c.vm, config = []string{VMPath(vm.VMID)}, vm.Config.Current
	}
	if removal := step.Removal(); removal != nil {
		c.removal(removal.VM)
	}
	if creation := step.Creation(); creation != nil {
		c.clone(creation)
		config = creation.Clone.Config
	}
	if _, switches := step.Work.(*plan.Power); switches {
		c.onVM("start and stop VMs", "VM.PowerMgmt")
		c.wait(step)
	}
	if _, adopts := step.Work.(*plan.Adopt); adopts {
		c.onVM("mark the VM", "VM.Config.Options")
	}
	target := step.Target()
	if target == nil {
		return
	}
	if target.Place != nil {
		c.needs = append(c.needs, ForUpload(target.Place.Storage.Name)...)
	}
	for _, change := range []pve.Change{target.Diff.Release, target.Diff.Main, target.Diff.Boot} {
		c.change(change, config)
	}
	for _, growth := range target.Diff.Grow {
		storage := pve.StorageOf(growth.Volume)
		if step.Creation() != nil && step.Spec.Storage != "" {
			storage = step.Spec.Storage
		}
		c.onVM("grow disks", "VM.Config.Disk")
		c.on(StoragePath(storage), "grow disks", "Datastore.AllocateSpace")
	}
	for _, disk := range target.Disks {
		if disk.Volume != "" && disk.On.Name != "" {
			c.keep(step.Spec, disk)
		}
	}
	if target.Start {
		c.onVM("start VMs", "VM.PowerMgmt")
	}
	c.wait(step)
}

// keep covers a kept disk that is still to be attached, and its holder.
func (c *collector) keep(spec *manifest.VM, disk shape.DataDisk) {
	const why = "keep disks"
	paths, privileges := []string{allVMs}, []string{"VM.Audit", "VM.Config.Disk", "VM.Config.Options"}
	if spec.Pool != "" {
		paths = []string{"/pool/" + spec.Pool, allVMs}
	}
	if holder := pve.OwnerOf(disk.Volume); holder != 0 {
		paths = []string{VMPath(holder)}
	} else {
		privileges = append(privileges, "VM.Allocate")
	}
	for _, privilege := range privileges {
		c.needs = append(c.needs, Need{paths, []string{privilege}, why})
	}
	c.on(StoragePath(disk.On.Name), why, "Datastore.AllocateSpace")
	c.on(StoragePath(disk.On.Name), why, "Datastore.Audit")
}

// ForFreeing returns what freeing the holders' disks takes.
func ForFreeing(holders []*observe.VM) []Need {
	const why = "free kept disks"
	c := &collector{}
	for _, holder := range holders {
		c.on(VMPath(holder.VMID), why, "VM.Allocate")
		c.on(VMPath(holder.VMID), why, "VM.Config.Options")
		for _, disk := range holder.Mark.Holds {
			c.on(StoragePath(pve.StorageOf(disk.Volume)), why, "Datastore.Allocate")
		}
	}
	return c.needs
}

func (c *collector) wait(step *plan.Step) {
	if power, ok := step.Work.(*plan.Power); !step.Spec.Waits() || (ok && power.To == report.Stop) {
		return
	}
	c.onVM("wait for the guest", agentPrivileges(c.version, step.Spec.Wait)...)
	if len(step.Spec.WaitCommand) > 0 {
		c.onVM("run wait_command", agentPrivileges(c.version, manifest.WaitCloudInit)...)
	}
}

// agentPrivileges returns the privileges of which waiting needs one.
func agentPrivileges(version pve.Version, wait manifest.Wait) []string {
	switch {
	case !version.AtLeast(9, 0):
		return []string{"VM.Monitor"}
	case wait == manifest.WaitCloudInit:
		return []string{"VM.GuestAgent.Unrestricted"}
	}
	return []string{"VM.GuestAgent.Audit", "VM.GuestAgent.Unrestricted"}
}

func (c *collector) removal(vm *observe.VM) {
	c.onVM("destroy VMs", "VM.Allocate")
	if vm.Running {
		c.onVM("stop VMs", "VM.PowerMgmt")
	}
	if vm.Config.Current.On("protection") {
		c.onVM("lift protection", "VM.Config.Options")
	}
}

// newVMPaths returns the paths that cover a VM that is yet to be made.
func newVMPaths(creation *plan.Create) []string {
	paths := []string{allVMs, VMPath(creation.At.VMID)}
	if creation.Spec.Pool != "" {
		return append([]string{"/pool/" + creation.Spec.Pool}, paths...)
	}
	return paths
}

func (c *collector) clone(creation *plan.Create) {
	clone := creation.Clone
	if c.vm = []string{VMPath(clone.Template.VMID)}; clone.Build != nil {
		c.vm = templatePaths(clone.Build)
	}
	c.onVM("clone the template", "VM.Clone")
	c.onVM("read the template", "VM.Audit")
	c.vm = newVMPaths(creation)
	c.onVM("create VMs", "VM.Allocate")
	c.onVM("find VMs", "VM.Audit")
	for _, storage := range clone.Storages {
		c.on(StoragePath(storage), "create disks", "Datastore.AllocateSpace")
	}
	for _, drive := range clone.Config.Drives() {
		if drive.Owned() && pve.Bus(drive.Slot) != "unused" {
			c.on(StoragePath(pve.StorageOf(drive.Volume)), "see how the template is stored",
				"Datastore.Audit", "Datastore.AllocateSpace")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(clone.Config)) {
		c.hostDrive(key, clone.Config[key])
		c.device(key, clone.Config[key])
	}
	c.cpuModel(clone.Config["cpu"], "")
	if storage := clone.Config["vmstatestorage"]; storage != "" {
		c.on(StoragePath(storage), "clone a template that keeps its memory there", "Datastore.AllocateSpace")
	}
	if clone.Migrate {
		c.onVM("move VMs to their nodes", "VM.Migrate")
	}
	if clone.MigrateStorage != "" {
		c.onVM("move disks", "VM.Config.Disk")
		c.on(StoragePath(clone.MigrateStorage), "move disks", "Datastore.AllocateSpace")
	}
}

func (c *collector) change(change pve.Change, config pve.Options) {
	c.cpuModel(change.Set["cpu"], config["cpu"])
	for _, key := range append(slices.Sorted(maps.Keys(change.Set)), change.Delete...) {
		c.hostDrive(key, change.Set[key])
		c.device(key, change.Set[key])
		c.device(key, config[key])
		c.drive(key, change.Set[key])
		c.drive(key, config[key])
		if privilege := optionPrivilege(key); privilege != "" {
			c.onVM("configure VMs", privilege)
		}
		if key == "startup" {
			c.on("/", "set startup", "Sys.Modify")
		}
	}
}

func (c *collector) drive(key, value string) {
	switch drive, ok := pve.ParseDrive(key, value); {
	case !ok:
	case drive.CloudInit():
		c.onVM("remove the template's cloud-init drive", "VM.Config.Cloudinit")
		c.onVM("attach seeds", "VM.Config.CDROM")
	case drive.CDROM:
		c.onVM("attach seeds", "VM.Config.CDROM")
	default:
		c.onVM("configure VMs", "VM.Config.Disk")
		if drive.Allocates() {
			c.on(StoragePath(pve.StorageOf(drive.Volume)), "create disks", "Datastore.AllocateSpace")
		}
	}
}

// optionPrivilege returns "" for drives, and for options that Proxmox is left to judge.
func optionPrivilege(key string) string {
	switch key {
	case "cores", "cpu", "cpulimit", "cpuunits", "numa", "smp", "sockets", "vcpus":
		return "VM.Config.CPU"
	case "memory", "balloon", "shares", "allow-ksm":
		return "VM.Config.Memory"
	case "acpi", "hotplug", "kvm", "machine", "scsihw", "smbios1", "tablet", "vga", "watchdog", "audio0", "rng0":
		return "VM.Config.HWType"
	case "boot", "bootdisk", "vmstatestorage":
		return "VM.Config.Disk"
	case "name", "description", "tags", "agent", "autostart", "bios", "keyboard", "localtime", "migrate_downtime",
		"migrate_speed", "onboot", "ostype", "protection", "reboot", "startdate", "startup", "tdf":
		return "VM.Config.Options"
	}
	switch pve.Bus(key) {
	case "net":
		return "VM.Config.Network"
	case "numa":
		return "VM.Config.CPU"
	case "virtiofs":
		return "VM.Config.Disk"
	case "serial", "usb", "hostpci":
		return "VM.Config.HWType"
	}
	return ""
}

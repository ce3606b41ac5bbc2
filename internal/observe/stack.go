package observe

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"seedd/internal/manifest"
	"seedd/internal/mark"
	"seedd/internal/seed"
	"seedd/pve"
)

// InStack selects the guests that lists show as belonging to a stack, or with "" to any.
func InStack(stack string) func(Guest) bool {
	tag := mark.StackTag(stack)
	if stack == "" {
		tag = mark.Tag
	}
	return func(g Guest) bool {
		of, _, staging := mark.ParseStagingName(g.Name)
		return slices.Contains(g.Tags, tag) || staging && (of == stack || stack == "")
	}
}

// IDRange returns the ids that a VM may be created with.
func IDRange(spec *manifest.VM) manifest.Range {
	if spec.VMID != 0 {
		return manifest.Range{First: spec.VMID, Last: spec.VMID}
	}
	return cmp.Or(spec.VMIDRange, manifest.Range{First: mark.FirstVMID, Last: mark.LastVMID})
}

// HomeID returns the id that a VM is created with unless another guest has it.
func HomeID(stack string, spec *manifest.VM) int {
	ids := IDRange(spec)
	return mark.HomeVMID(stack, spec.Name, ids.First, ids.Last)
}

// Members surveys the cluster and reads every VM that may belong to the stack. One whose tags were taken away
// is still found if it has a spec's name or id, or the id that its own name derives.
func Members(ctx context.Context, client *pve.Client, stack string, specs []manifest.VM) (*Cluster, error) {
	c, err := Survey(ctx, client)
	if err != nil {
		return nil, err
	}
	names, ids := map[string]bool{}, map[int]bool{}
	for i := range specs {
		names[specs[i].Name], ids[HomeID(stack, &specs[i])] = true, true
	}
	inStack := InStack(stack)
	return c, c.Read(ctx, client, func(g Guest) bool {
		return inStack(g) || ids[g.VMID] || g.Untagged() && (names[g.Name] || g.VMID == mark.DefaultVMID(stack, g.Name))
	})
}

// ForStack reads everything that planning the stack needs.
func ForStack(ctx context.Context, client *pve.Client, stack *manifest.Stack) (*Cluster, error) {
	c, err := Members(ctx, client, stack.Name, stack.VMs)
	if err != nil {
		return nil, err
	}
	members := map[string]*VM{}
	for _, vm := range c.VMs {
		if vm.Marked && vm.Mark.Stack == stack.Name {
			members[vm.Mark.Name] = vm
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := c.readTemplates(ctx, client, templatesToClone(stack.VMs, members)); err != nil {
			return err
		}
		return c.readBridges(ctx, client, stack.VMs)
	})
	group.Go(func() error { return c.readSeeds(ctx, client, members) })
	group.Go(func() error { return readDiskSizes(ctx, client, stack.VMs, members) })
	return c, group.Wait()
}

func templatesToClone(specs []manifest.VM, members map[string]*VM) []string {
	var names []string
	for _, spec := range specs {
		vm := members[spec.Name]
		if vm == nil || vm.Mark.State == mark.New || spec.OnChange == manifest.Replace && Differs(vm, &spec) {
			names = append(names, spec.Template)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Differs reports whether the VM was made from other seed files or another template than the spec's.
func Differs(vm *VM, spec *manifest.VM) bool {
	return vm.Mark.Template != spec.Template || vm.Mark.Files != seed.Digest(spec.Files)
}

// TemplatesNamed returns the templates that have this name or id, by id.
func (c *Cluster) TemplatesNamed(name string) []Guest {
	var found []Guest
	if id, err := strconv.Atoi(name); err == nil && c.Guests[id].Template && !c.Guests[id].Container {
		return append(found, c.Guests[id])
	}
	for _, guest := range c.Guests {
		if guest.Template && !guest.Container && guest.Name == name {
			found = append(found, guest)
		}
	}
	slices.SortFunc(found, func(a, b Guest) int { return a.VMID - b.VMID })
	return found
}

func (c *Cluster) readTemplates(ctx context.Context, client *pve.Client, names []string) error {
	var guests []Guest
	for _, name := range names {
		found := c.TemplatesNamed(name)
		if len(found) == 0 && !c.HiddenRisk {
			all, err := SeesEveryVM(ctx, client)
			c.HiddenRisk = err == nil && !all
		}
		guests = append(guests, slices.DeleteFunc(found, func(g Guest) bool { return !g.Live })...)
	}
	configs := make([]pve.VMConfig, len(guests))
	err := each(ctx, guests, func(ctx context.Context, i int, guest Guest) (err error) {
		configs[i], err = client.Config(ctx, guest.VMRef)
		return err
	})
	c.Templates = map[int]pve.Options{}
	for i, guest := range guests {
		c.Templates[guest.VMID] = configs[i].Current
	}
	return err
}

func namesBridge(spec manifest.VM) bool {
	return slices.ContainsFunc(spec.NICs, func(nic manifest.NIC) bool { return nic.Bridge != "" })
}

// readBridges lists each node's bridges, if a spec names one or a template has one that not every node is installed with.
func (c *Cluster) readBridges(ctx context.Context, client *pve.Client, specs []manifest.VM) error {
	const installed = "vmbr0"
	needed := slices.ContainsFunc(specs, namesBridge)
	for _, template := range c.Templates {
		for _, bridge := range Bridges(template) {
			needed = needed || bridge != installed
		}
	}
	// Before 8.0 the list can lack networks that the token may use.
	if !needed || !c.Version.AtLeast(8, 0) {
		return nil
	}
	return each(ctx, c.Online(), func(ctx context.Context, _ int, node *Node) error {
		// This only lets a mistake be caught early, so a refusal is no reason to stop.
		node.Bridges, _ = client.Bridges(ctx, node.Name)
		return ctx.Err()
	})
}

func readDiskSizes(ctx context.Context, client *pve.Client, specs []manifest.VM, members map[string]*VM) error {
	return each(ctx, specs, func(ctx context.Context, _ int, spec manifest.VM) error {
		if vm := members[spec.Name]; vm != nil {
			vm.MeasureDisk(ctx, client, spec.DiskBytes)
		}
		return ctx.Err()
	})
}

// MeasureDisk fills DiskBytes if the config shows less than is wanted. A resize that timed out can have
// grown the volume and not the config, and no later resize to that size corrects the config.
func (vm *VM) MeasureDisk(ctx context.Context, client *pve.Client, wanted int64) {
	if disk, ok := vm.Config.Current.BootDisk(); ok && disk.Owned() && disk.Size < wanted {
		// If the size cannot be read, the config's stands.
		vm.DiskBytes, _ = client.VolumeSize(ctx, vm.Node, disk.Volume)
	}
}

// Stack returns the stack that the guest's tags or staging name show, or "".
func (g Guest) Stack() string {
	for _, tag := range g.Tags {
		if stack, ok := strings.CutPrefix(tag, mark.StackTag("")); ok {
			return stack
		}
	}
	if stack, _, ok := mark.ParseStagingName(g.Name); ok {
		return stack
	}
	return ""
}

// Untagged reports whether the guest lacks seedd's tag. Stacks often use the same names, so only then is a name a clue.
func (g Guest) Untagged() bool { return !slices.Contains(g.Tags, mark.Tag) }

// Bridges returns the bridge of each of a config's NICs, by the NIC's key.
func Bridges(config pve.Options) map[string]string {
	bridges := map[string]string{}
	for key, value := range config {
		if bridge := pve.ParseProperties(value).Get("bridge"); pve.Bus(key) == "net" && bridge != "" {
			bridges[key] = bridge
		}
	}
	return bridges
}

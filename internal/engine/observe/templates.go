package observe

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"seedd/internal/manifest"
	"seedd/pve"
)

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

func (c *Cluster) readTemplates(ctx context.Context, client *pve.Client, specs []manifest.VM) error {
	names := map[string]bool{}
	for _, spec := range specs {
		if spec.Image == nil {
			names[spec.Template] = true
		}
	}
	var guests []Guest
	for _, name := range slices.Sorted(maps.Keys(names)) {
		found := c.TemplatesNamed(name)
		if len(found) == 0 && !c.HiddenRisk {
			c.ReadHiddenRisk(ctx, client)
		}
		guests = append(guests, slices.DeleteFunc(found, func(g Guest) bool { return !g.Live })...)
	}
	configs, lost := make([]pve.VMConfig, len(guests)), make([][]pve.Drive, len(guests))
	err := each(ctx, guests, func(ctx context.Context, i int, guest Guest) (err error) {
		configs[i], err = client.Config(ctx, guest.VMRef)
		lost[i] = lostISOs(ctx, client, guest.Node, configs[i].Current)
		return err
	})
	c.Templates, c.LostISOs = map[int]pve.Options{}, map[int][]pve.Drive{}
	for i, guest := range guests {
		c.Templates[guest.VMID], c.LostISOs[guest.VMID] = configs[i].Current, lost[i]
	}
	return err
}

// lostISOs only lets a mistake be caught early, so an ISO that cannot be asked for counts as there.
func lostISOs(ctx context.Context, client *pve.Client, node string, config pve.Options) []pve.Drive {
	return slices.DeleteFunc(config.Drives(), func(drive pve.Drive) bool {
		if pve.ISOName(drive.Volume) == "" {
			return true
		}
		size, err := client.VolumeSize(ctx, node, drive.Volume)
		return size > 0 || err != nil
	})
}

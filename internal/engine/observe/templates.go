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

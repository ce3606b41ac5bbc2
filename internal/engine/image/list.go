package image

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/manifest/catalogue"
	"seedd/internal/report"
	"seedd/pve"
)

// Row returns a template as a report shows it.
func Row(t *observe.Image) report.Image {
	return report.Image{
		Name: t.Mark.Source, Template: t.Config.Current["name"], VMID: t.VMID, Node: t.Node, Storage: storageOf(t),
		Checksum: t.Mark.Checksum, Created: t.Mark.Created,
	}
}

func storageOf(t *observe.Image) string {
	disk, _ := t.Disk()
	return cmp.Or(pve.StorageOf(disk.Volume), path.Base(t.Mark.Place))
}

// List returns every template, and each entry of the catalogue that has none.
func (r *Run) List(ctx context.Context) ([]report.Image, error) {
	var rows []report.Image
	for i, t := range r.Cluster.Images {
		row := Row(t)
		newer := func(other *observe.Image) bool {
			return other.Ready() && other.Mark.Source == t.Mark.Source && other.Mark.Place == t.Mark.Place
		}
		if row.State = report.Ready; !t.Ready() {
			row.State = report.Incomplete
		} else if slices.ContainsFunc(r.Cluster.Images[:i], newer) {
			row.Reason = "a newer one exists"
		}
		var err error
		if row.UsedBy, err = r.usedBy(ctx, t); err != nil {
			return nil, err
		}
		entry, _ := catalogue.Find(row.Name)
		row.User = entry.User
		rows = append(rows, row)
	}
	for _, entry := range catalogue.All() {
		if !slices.ContainsFunc(rows, func(row report.Image) bool { return row.Name == entry.Name }) {
			rows = append(rows, report.Image{Name: entry.Name, State: report.Available, User: entry.User})
		}
	}
	slices.SortStableFunc(rows, func(a, b report.Image) int { return cmp.Compare(a.Name, b.Name) })
	return rows, nil
}

// usedBy returns the VMs that have a linked clone of the template's disk, as far as the token sees them. A full
// clone does not need the template, and neither does a linked one on LVM-thin, whose name does not tell its base.
func (r *Run) usedBy(ctx context.Context, t *observe.Image) (vmids []int, err error) {
	base, imported := t.Disk()
	if storage, _ := r.Cluster.Node(t.Node).Storage(storageOf(t)); !imported || !storage.Active {
		return nil, nil
	}
	disks, err := r.Client.Disks(ctx, t.Node, storageOf(t), 0)
	if err != nil {
		return nil, fmt.Errorf("listing the disks on %s: %w", storageOf(t), err)
	}
	for _, disk := range disks {
		if owner := pve.OwnerOf(disk.ID); owner != 0 && strings.HasPrefix(disk.ID, base.Volume+"/") {
			vmids = append(vmids, owner)
		}
	}
	slices.Sort(vmids)
	return slices.Compact(vmids), nil
}

package observe

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/pve"
)

// ImageSlot holds the disk of a template that is made from an image.
const ImageSlot = "scsi0"

// Image is a template that seedd has made from an image, or has begun to.
type Image struct {
	pve.VMRef
	Config pve.VMConfig
	Mark   identity.ImageMark
}

// AsImage returns the VM as an image's template, or nil if it has no such mark that names its id.
func (vm *VM) AsImage() *Image {
	if m, _, ok := identity.ParseImageMark(vm.Config.Current["description"]); ok && m.VMID == vm.VMID {
		return &Image{VMRef: vm.VMRef, Config: vm.Config, Mark: m}
	}
	return nil
}

// Disk returns the imported disk, also while that is pending.
func (t *Image) Disk() (pve.Drive, bool) { return pve.ParseDrive(ImageSlot, t.Config.Next[ImageSlot]) }

// Ready reports whether it may be cloned. Proxmox's own flag is set too early to tell.
func (t *Image) Ready() bool {
	_, hasDisk := t.Disk()
	return t.Mark.State == identity.Ready && t.Config.Current.On("template") && hasDisk
}

// ReadImages fills Images, from the nodes that answer.
func (c *Cluster) ReadImages(ctx context.Context, client *pve.Client) error {
	guests := slices.DeleteFunc(c.SortedGuests(), func(g Guest) bool {
		likely := strings.HasPrefix(g.Name, identity.ImagePrefix) || (g.Template && identity.ImageRange().Has(g.VMID))
		return !likely || g.Container || !c.Node(g.Node).Online
	})
	found := make([]*Image, len(guests))
	err := each(ctx, guests, func(ctx context.Context, i int, guest Guest) error {
		vm, err := Find(ctx, client, guest.VMRef)
		if err == nil {
			found[i] = vm.AsImage()
		} else if Absent(err) {
			return nil
		}
		return err
	})
	c.Images = slices.DeleteFunc(found, func(t *Image) bool { return t == nil })
	slices.SortStableFunc(c.Images, func(a, b *Image) int {
		return cmp.Or(cmp.Compare(a.Mark.Source, b.Mark.Source), b.Mark.Created.Compare(a.Mark.Created))
	})
	return err
}

// UsesImage reports whether any of the VMs is made from an image.
func UsesImage(specs []manifest.VM) bool {
	return slices.ContainsFunc(specs, func(spec manifest.VM) bool { return spec.Image != nil })
}

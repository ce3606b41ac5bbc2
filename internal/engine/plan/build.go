package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/manifest/catalogue"
	"seedd/internal/report"
	"seedd/pve"
)

// Build makes a template from an image. Its id follows from the image's checksum, which only the publisher may know.
type Build struct {
	Image    *manifest.Image
	Node     string
	Disks    pve.Storage // gets the template's disk
	Files    pve.Storage // holds the image's file meanwhile
	Pool     string
	Hardware pve.Options
	Known    []*observe.Image // the image's templates in this place, whole or not

	clones []*Create
}

// Place is the template's part of an [identity.ImageKey].
func (b *Build) Place() string {
	if b.Disks.Shared {
		return b.Disks.Name
	}
	return b.Node + "/" + b.Disks.Name
}

// Row returns the build as a plan shows it.
func (b *Build) Row() report.Image {
	return report.Image{
		Name: b.Image.Source, Template: b.Hardware["name"], Node: b.Node, Storage: b.Disks.Name,
		ImageStorage: b.Files.Name, Checksum: b.Image.Checksum, Action: report.Create,
	}
}

// config is what the template will have, as far as that is known before its image is.
func (b *Build) config() pve.Options {
	config := maps.Clone(b.Hardware)
	config["template"], config["boot"] = "1", "order="+observe.ImageSlot
	config[observe.ImageSlot] = b.Disks.Name + ":base-0-disk-0"
	return config
}

// Fits refuses an image whose disk is larger than a VM asks for.
func (b *Build) Fits(diskBytes int64) error {
	config := pve.Options{observe.ImageSlot: "image,size=" + pve.FormatSize(diskBytes)}
	for _, c := range b.clones {
		if conflict := shape.TooLarge(c.Spec, config); conflict != nil {
			return conflict
		}
	}
	return nil
}

// Made points the plan's clones at the finished template.
func (b *Build) Made(t *observe.Image) {
	for _, c := range b.clones {
		c.Clone.Template, c.Clone.Config = t.VMRef, t.Config.Current
	}
}

// buildOn plans a template for the node, unless one is planned in that place.
func (p *planner) buildOn(node *observe.Node, spec *manifest.VM) error {
	if !p.cluster.Version.AtLeast(8, 4) {
		return report.Conflict("image", "image needs Proxmox VE 8.4 or later, and this is %s", p.cluster.Version).
			Fix("upgrade it; or have root make a template, and name that in template")
	}
	b := &Build{Image: spec.Image, Node: node.Name, Pool: spec.Pool}
	var err *report.Error
	if b.Disks, err = onlyStorage(node, "storage", spec.Storage, "images"); err != nil {
		return err
	}
	if b.Files, err = onlyStorage(node, "image_storage", spec.ImageStorage, "import"); err != nil {
		return err
	}
	if b.Hardware, err = hardware(node, spec); err != nil {
		return err
	}
	for _, t := range p.cluster.Images {
		if isOf(t, spec.Image) && t.Mark.Place == b.Place() {
			b.Known = append(b.Known, t)
		}
	}
	for _, planned := range p.builds {
		if *planned.Image == *b.Image && planned.Place() == b.Place() {
			return nil
		}
	}
	p.builds = append(p.builds, b)
	return nil
}

// onlyStorage returns the named storage. Without a name it is the only one for the content, preferring a shared one.
func onlyStorage(node *observe.Node, key, name, content string) (pve.Storage, *report.Error) {
	// An outage must not change the choice.
	var shared, own []string
	for _, s := range node.Storages {
		switch {
		case (!s.Active && !s.Offline) || !s.Holds(content):
		case s.Shared:
			shared = append(shared, s.Name)
		default:
			own = append(own, s.Name)
		}
	}
	candidates := shared
	if name != "" {
		candidates = []string{name}
	} else if len(shared) == 0 {
		candidates = own
	}
	switch {
	case len(candidates) > 1:
		return pve.Storage{}, report.Conflict(key, "several storages take %s: %s", content,
			strings.Join(candidates, ", ")).
			Fix("name one in %s, or with --%s", key, strings.ReplaceAll(key, "_", "-"))
	case len(candidates) == 0:
		return pve.Storage{}, report.Conflict(key, "the token sees no storage with the content type %s on %s",
			content, node.Name).Fix("%s", enableHint(node.Storages, content))
	}
	storage, err := usable(node, key, candidates[0], content)
	if err != nil && storage.Active && content == "import" {
		err.Hint = enableHint([]pve.Storage{storage}, content)
	}
	return storage, err
}

// enableHint gives the command that makes one of the storages take the content. It must repeat the present list.
func enableHint(storages []pve.Storage, content string) string {
	for _, s := range storages {
		if s.Active && holdsFiles(s) {
			return fmt.Sprintf("as root on a node, run: pvesm set %s --content %s",
				s.Name, strings.Join(append(slices.Clone(s.Content), content), ","))
		}
	}
	return "give a directory, NFS, CIFS, CephFS or Btrfs storage that content type, and the token Datastore.Audit on it"
}

func holdsFiles(s pve.Storage) bool {
	return slices.Contains([]string{"dir", "nfs", "cifs", "cephfs", "btrfs"}, s.Type)
}

// hardware is what cloud images need. Without a serial port, Debian and Ubuntu panic after their disk has grown.
func hardware(node *observe.Node, spec *manifest.VM) (pve.Options, *report.Error) {
	const usual = "vmbr0"
	// Other stacks inherit the template's bridge, so this VM's is only the second choice.
	bridge := usual
	switch {
	case slices.Contains(node.Bridges, usual):
	case len(spec.NICs) > 0 && spec.NICs[0].Bridge != "":
		bridge = spec.NICs[0].Bridge
	case len(node.Bridges) == 1:
		bridge = node.Bridges[0]
	case len(node.Bridges) > 1:
		return nil, report.Conflict("nics", "%s has no %s, and several other bridges", node.Name, usual).
			Fix("name one in nics, or with --bridge: %s", strings.Join(node.Bridges, ", "))
	}
	entry, _ := catalogue.Find(spec.Image.Source)
	return pve.Options{
		"name": identity.ImageTemplateName(spec.Image.Label), "ostype": "l26", "agent": "1", "memory": "2048",
		"cpu": cmp.Or(entry.CPU, "x86-64-v2-AES"), "serial0": "socket", "scsihw": "virtio-scsi-single",
		"net0": "virtio,bridge=" + bridge,
	}, nil
}

package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// Clone is how a VM gets to its node.
type Clone struct {
	Template pve.VMRef
	Config   pve.Options // the template's
	Build    *Build      // makes the template first, and then completes the two above; nil if it exists
	Full     bool
	Storage  string   // for the clone call
	Storages []string // every storage that gets a disk, on the template's node
	// Migrate says that the clone is made beside the template and then moved, to MigrateStorage if that is set.
	Migrate        bool
	MigrateStorage string
	onSDN          bool
}

func (c *Clone) String() string {
	template := cmp.Or(c.Config["name"], strconv.Itoa(c.Template.VMID))
	words := "linked clone of " + template
	if c.Full {
		words = "full clone of " + template + " to " + cmp.Or(c.MigrateStorage, strings.Join(c.Storages, " and "))
	}
	if c.Migrate {
		words += ", moved from " + c.Template.Node
	}
	return words
}

// layout is what a template's volumes allow.
type layout struct {
	storages   []string
	linkable   bool   // every disk is a base volume on a storage that can link
	localDisks bool   // a disk is not shared
	localAny   bool   // a disk or a CD-ROM is not shared
	localISO   string // one that is no seed, and so would block a migration
}

func readLayout(source *observe.Node, config pve.Options) (layout, error) {
	l := layout{linkable: true}
	for _, drive := range config.Drives() {
		name := pve.StorageOf(drive.Volume)
		if name == "" || pve.Bus(drive.Slot) == "unused" {
			continue
		}
		storage, _ := source.Storage(name)
		l.localAny = l.localAny || !storage.Shared
		if !drive.Owned() {
			if !storage.Shared && !shape.LooksLikeSeed(drive) {
				l.localISO = drive.Volume
			}
			continue
		}
		if _, err := usable(source, "template", name, "images"); err != nil {
			err.Message = "the template's " + err.Message
			return l, err
		}
		if !slices.Contains(l.storages, name) {
			l.storages = append(l.storages, name)
		}
		if !drive.CloudInit() {
			l.localDisks = l.localDisks || !storage.Shared
			// A TPM's state is copied even for a linked clone.
			isBase := strings.Contains(drive.Volume, "base-") && storage.Type != "lvm"
			l.linkable = l.linkable && (pve.Bus(drive.Slot) == "tpmstate" || isBase)
		}
	}
	return l, nil
}

// cloneFrom works out how a template becomes a VM on target.
func (p *planner) cloneFrom(
	template pve.VMRef, config pve.Options, target *observe.Node, spec *manifest.VM,
) (*Clone, error) {
	source := p.cluster.Node(template.Node)
	l, err := readLayout(source, config)
	if err = cmp.Or(err, p.checkISOs(template, spec)); err != nil {
		return nil, err
	}
	final, relocates := l.storages, spec.Storage != "" && !slices.Equal(l.storages, []string{spec.Storage})
	if relocates {
		final = []string{spec.Storage}
	}
	staysLocal := false
	for _, name := range final {
		storage, err := usable(target, "storage", name, "images")
		if err != nil {
			return nil, err
		}
		staysLocal = staysLocal || !storage.Shared
	}

	c := &Clone{Template: template, Config: config, Storages: final, onSDN: onSDN(config, spec, source, target)}
	c.Migrate = source != target && (l.localAny || staysLocal)
	var whyFull string
	switch {
	case relocates:
		whyFull = "its disks go on another storage than the template's"
	case c.Migrate && l.localDisks:
		whyFull = "the template's disks are local to " + source.Name + ", and the VM is for " + target.Name
	case !l.linkable:
		whyFull = "the template's storage cannot link"
	}
	if whyFull != "" && spec.Clone == manifest.Linked {
		return nil, report.Conflict("clone", "a linked clone cannot work, because %s", whyFull).
			Fix("set clone: full, or leave it out")
	}
	c.Full = whyFull != "" || spec.Clone == manifest.Full
	if c.Migrate && l.localISO != "" {
		return nil, report.Conflict("nodes", "the template's ISO %s is local to %s, so its clones cannot reach %s",
			l.localISO, source.Name, target.Name).Fix("eject it from the template, or keep the VM on %s", source.Name)
	}
	if c.Full && spec.Storage != "" {
		err = c.copyTo(spec.Storage, source, l)
	}
	return c, cmp.Or(err, c.checkStreams(source, target))
}

// checkISOs refuses a template whose clones could not start.
func (p *planner) checkISOs(template pve.VMRef, spec *manifest.VM) error {
	for _, drive := range p.cluster.LostISOs[template.VMID] {
		if _, replaced := spec.Config[drive.Slot]; !replaced && !shape.LooksLikeSeed(drive) {
			return report.Conflict("template", "template %s has %s on %s, which is gone, so its clones cannot start",
				spec.Template, drive.Volume, drive.Slot).
				Fix(`eject it from the template, or add config: {%s: "none,media=cdrom"}`, drive.Slot)
		}
	}
	return nil
}

// copyTo picks the storage for a full clone. If the template's node lacks it, the migration moves the disks there.
func (c *Clone) copyTo(storage string, source *observe.Node, l layout) error {
	_, err := usable(source, "storage", storage, "images")
	if err == nil {
		c.Storage = storage
		return nil
	}
	if c.Migrate && l.localDisks {
		c.Storages, c.MigrateStorage = l.storages, storage
		return nil
	}
	err.Message += ", where the template is cloned"
	return err.Fix("keep a template of that name on the VM's node, or use a storage that both nodes have")
}

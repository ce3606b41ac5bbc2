package plan

import (
	"cmp"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// KeptLabel is what follows the holder's id in the name of a kept disk's volume.
func KeptLabel(name string) string { return "kept-" + name }

// keptFor returns the disks that a holder has for the spec's VM, by name.
func (p *planner) keptFor(spec *manifest.VM) (map[string]identity.KeptDisk, error) {
	if len(spec.Disks) == 0 {
		return nil, nil
	}
	holders := p.cluster.HoldersOf(p.Stack, spec.Name)
	switch guest, unread := p.cluster.UnreadHolder(spec.Member(p.Stack)); {
	case len(holders) > 1:
		return nil, duplicate(holders)
	case len(holders) == 0 && unread:
		return nil, report.Errorf(report.NodeUnreachable, "VM %d may hold its kept disks, and node %s does not answer",
			guest.VMID, guest.Node).Fix("bring %s back, and run this again", guest.Node)
	case len(holders) == 0:
		return nil, nil
	}
	kept := map[string]identity.KeptDisk{}
	for _, disk := range holders[0].Mark.Holds {
		named := slices.ContainsFunc(spec.Disks, func(d manifest.Disk) bool { return d.Name == disk.Name })
		// Moving a disk, or restoring its VM, puts the data on a volume of the VM's own.
		moved := slices.ContainsFunc(p.members.byName[spec.Name], func(vm *observe.VM) bool {
			drive, has := vm.DataDisk(disk.Name)
			return has && drive.Volume != disk.Volume
		})
		switch {
		case !named || moved:
		case slices.Contains(holders[0].LostDisks, disk.Name):
			return nil, LostDisk(disk)
		default:
			kept[disk.Name] = disk
		}
	}
	return kept, nil
}

// LostDisk is the refusal to put an empty disk in the place of a kept one that is gone.
func LostDisk(disk identity.KeptDisk) *report.Error {
	return report.Errorf(report.DiskLost, "its kept disk %s, %s, is no longer there", disk.Name, disk.Volume).
		Fix("bring that volume back; or, to begin with an empty one, run down --delete-data for this VM")
}

// nodesFor returns the nodes that the spec allows, and that see the VM's kept disks.
func (p *planner) nodesFor(spec *manifest.VM) ([]*observe.Node, error) {
	nodes, err := onlineNodes(p.cluster, spec.Nodes)
	if err != nil {
		return nil, err
	}
	kept, err := p.keptFor(spec)
	for _, disk := range kept {
		nodes = slices.DeleteFunc(nodes, func(node *observe.Node) bool {
			storage, _ := node.Storage(pve.StorageOf(disk.Volume))
			return !storage.Active || (!storage.Shared && node.Name != disk.Node)
		})
		if len(nodes) == 0 {
			return nil, report.Errorf(report.StorageUnreachable,
				"its kept disk %s is on %s of %s, and it cannot be made there",
				disk.Name, pve.StorageOf(disk.Volume), disk.Node).
				Fix("bring that back, and name %s in nodes", disk.Node)
		}
	}
	return nodes, err
}

// placeDisks says where each data disk is or goes. vm is the VM as it is, or as its clone will leave it, and usual is
// the storage of its boot disk.
func (p *planner) placeDisks(target *Target, vm *observe.VM, node, usual string) error {
	kept, err := p.keptFor(target.Spec)
	if err != nil {
		return err
	}
	for _, spec := range target.Spec.Disks {
		disk := shape.DataDisk{Disk: spec, Volume: kept[spec.Name].Volume}
		if _, has := vm.DataDisk(spec.Name); !has {
			name := cmp.Or(pve.StorageOf(disk.Volume), spec.Storage, usual)
			storage, refusal := usable(p.cluster.Node(node), "disks", name, "images")
			if refusal != nil {
				return refusal
			}
			if held, ok := kept[spec.Name]; ok && !storage.Shared && held.Node != node {
				return report.Errorf(report.StorageUnreachable, "its kept disk %s is on %s, and it is on %s",
					spec.Name, held.Node, node).Fix("move the VM back")
			}
			if disk.On = storage; spec.Keep && disk.Volume == "" {
				disk.Volume = storage.DiskVolume(0, KeptLabel(spec.Name))
			}
		}
		target.Disks = append(target.Disks, disk)
	}
	return nil
}

func bootStorage(config pve.Options) string {
	disk, _ := config.BootDisk()
	return pve.StorageOf(disk.Volume)
}

// KeptRows returns a row for each disk of the holders.
func KeptRows(holders []*observe.VM, action report.Action, reason string) (rows []report.File) {
	for _, holder := range holders {
		name, _ := holder.Mark.HoldsFor()
		for _, disk := range holder.Mark.Holds {
			rows = append(rows, report.File{
				Stack: holder.Mark.Stack, Name: name, Disk: disk.Name, Seed: report.Seed{VolID: disk.Volume},
				Instance: holder.Instance(), Nodes: []string{disk.Node}, Action: action, Reason: reason,
			})
		}
	}
	return rows
}

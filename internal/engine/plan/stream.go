package plan

import (
	"path"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/report"
	"seedd/pve"
)

// checkStreams refuses a migration that Proxmox would only give up in its task, after the clone.
func (c *Clone) checkStreams(source, target *observe.Node) error {
	if c.MigrateStorage == "" {
		return nil
	}
	to, _ := target.Storage(c.MigrateStorage)
	for _, drive := range c.Config.Drives() {
		from, _ := source.Storage(pve.StorageOf(drive.Volume))
		if !drive.Owned() || pve.Bus(drive.Slot) == "unused" || from.Shared {
			continue
		}
		if why := noCommonStream(drive.Volume, from.Type, to.Type); why != "" {
			return report.Conflict("storage",
				"the template's %s cannot move from %s (%s) on %s to %s (%s) on %s, because %s",
				drive.Slot, from.Name, from.Type, source.Name, to.Name, to.Type, target.Name, why).
				Fix("keep a template of that name on %s, or use a storage that both nodes have", target.Name)
		}
	}
	return nil
}

// noCommonStream says why a volume cannot be sent, or returns "". Other types of storage are left to Proxmox.
func noCommonStream(volume, from, to string) string {
	blocks := []string{"lvm", "lvmthin", "rbd"}
	files := []string{"dir", "nfs", "cifs", "btrfs"}
	known := slices.Concat(blocks, files, []string{"zfspool"})
	switch format := path.Ext(volume); {
	case !slices.Contains(known, from) || !slices.Contains(known, to):
		return ""
	case (from == "zfspool") != (to == "zfspool"):
		return "Proxmox migrates ZFS volumes only from ZFS to ZFS"
	case slices.Contains(files, from) && slices.Contains(blocks, to) && (format == ".qcow2" || format == ".vmdk"):
		return "Proxmox migrates a " + format[1:] + " disk only to a storage of files"
	}
	return ""
}

package setup

import (
	"strings"

	"seedd/pve"
)

// role is one of the roles that setup makes. Each serves one kind of path.
type role string

const (
	vmRole       role = "seedd-vms"
	diskRole     role = "seedd-disks"
	fileRole     role = "seedd-files"
	networkRole  role = "seedd-network"
	templateRole role = "seedd-templates"
)

// privileges returns nil for a role that is not setup's.
func (r role) privileges(version pve.Version) []string {
	switch r {
	case vmRole:
		return append(strings.Fields(`Pool.Audit VM.Allocate VM.Audit VM.Clone VM.Migrate VM.PowerMgmt
			VM.Config.CDROM VM.Config.CPU VM.Config.Cloudinit VM.Config.Disk VM.Config.HWType VM.Config.Memory
			VM.Config.Network VM.Config.Options`), agentPrivilege(version))
	case diskRole:
		return []string{"Datastore.AllocateSpace", "Datastore.Audit"}
	case fileRole:
		return []string{"Datastore.Allocate", "Datastore.AllocateTemplate", "Datastore.Audit"}
	case networkRole:
		return []string{"SDN.Use"}
	case templateRole:
		return []string{"VM.Audit", "VM.Clone"}
	}
	return nil
}

// agentPrivilege allows running programs in the pool's guests, as whoever writes their seeds can anyway.
func agentPrivilege(version pve.Version) string {
	if version.AtLeast(9, 0) {
		return "VM.GuestAgent.Unrestricted"
	}
	return "VM.Monitor"
}

// allows says what the role is for.
func (r role) allows() string {
	return map[role]string{
		vmRole:       "make, change, enter and remove the pool's VMs",
		diskRole:     "make disks",
		fileRole:     "place seeds and images, and delete any file there, backups too",
		networkRole:  "connect NICs",
		templateRole: "clone it",
	}[r]
}

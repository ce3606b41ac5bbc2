// Package manifest turns a manifest into the VMs that it asks for (Read), and gives them their seed files (Render).
package manifest

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"seedd/internal/identity"
	"seedd/internal/report/diag"
	"seedd/templates"
)

// Stack is a checked manifest, with defaults merged and counts expanded.
type Stack struct {
	Name     string
	VMs      []VM // in manifest order
	Warnings diag.List

	doc *document // what Render needs
}

// Search returns what recognises the stack's VMs.
func (s *Stack) Search() identity.Search {
	members := make([]identity.Member, len(s.VMs))
	for i, vm := range s.VMs {
		members[i] = vm.Member(s.Name)
	}
	return identity.NewSearch(s.Name, members...)
}

// VM is one wanted machine. A zero field leaves the choice to the template or to seedd.
type VM struct {
	Name  string
	Group string // the manifest entry that it came from: "web" for web-2

	// Template is what the VM's mark records. With an Image it is "image:" and its Source.
	Template     string
	Image        *Image
	ImageStorage string

	Nodes     []string
	VMID      int
	VMIDRange identity.Range
	Clone     CloneMode
	Storage   string
	Pool      string

	SeedStorage string
	SeedSlot    string
	Files       templates.Files // empty until Render
	// FirstFiles returns the seed files that the first release made of the same manifest. It is nil if that release
	// could not read the manifest.
	FirstFiles func() (templates.Files, error)
	// SourceDigest covers the text of the files and parts that the manifest gives, before any rendering.
	// GroupsDigest covers .Groups and .Count, if a template of the VM mentions either. Each is empty otherwise.
	SourceDigest, GroupsDigest string
	User                       string // this and the next two reach the guest through Files
	Domain                     string
	SSHKeys                    []string

	Cores         int
	MemoryMiB     int
	DiskBytes     int64
	DiskByDefault bool // DiskBytes was not asked for, so a larger disk is no fault
	Tags          []string
	Description   string
	Disks         []Disk
	NICs          []NIC
	Config        map[string]string

	Start       bool
	Wait        Wait
	WaitCommand []string // with it, Wait is at least WaitAgent
	After       []string // groups that form no cycle; one with no VMs is followed by those that it comes after
	OnChange    OnChange
	TTL         time.Duration
	Protect     *bool // nil when the manifest is silent, which never lifts protection

	// Positions says where each manifest key was written, and "" where the entry starts.
	Positions map[string]diag.Position
}

// At returns where key was written for this VM, or else where its entry starts.
func (vm VM) At(key string) diag.Position {
	if at, ok := vm.Positions[key]; ok {
		return at
	}
	return vm.Positions[""]
}

// Waits reports whether the VM counts as up only once its guest has come some way.
func (vm VM) Waits() bool { return vm.Start && vm.Wait != "" && vm.Wait != WaitNone }

// Member returns what the VM is known by in the stack.
func (vm VM) Member(stack string) identity.Member {
	member := identity.Member{Stack: stack, Name: vm.Name, IDs: cmp.Or(vm.VMIDRange, identity.DefaultRange())}
	if vm.VMID != 0 {
		member.IDs = identity.Range{First: vm.VMID, Last: vm.VMID}
	}
	for _, nic := range vm.NICs {
		member.MACs = append(member.MACs, nic.MAC)
	}
	return member
}

// StaticAddresses returns those of every NIC, without their prefix lengths.
func (vm VM) StaticAddresses() []string {
	var addresses []string
	for _, nic := range vm.NICs {
		for _, prefix := range nic.Addresses {
			addresses = append(addresses, prefix.Addr().String())
		}
	}
	return addresses
}

// WithPool returns the stack with a pool for each VM that names none.
func (s *Stack) WithPool(pool string) *Stack {
	pooled := *s
	pooled.VMs = slices.Clone(s.VMs)
	for i, vm := range s.VMs {
		pooled.VMs[i].Pool = cmp.Or(vm.Pool, pool)
	}
	return &pooled
}

// NIC patches the template's network device with the same index.
type NIC struct {
	Bridge    string
	VLAN      int
	Untagged  bool // the manifest gave VLAN 0
	MTU       int
	MAC       string // lower case; given or derived, never empty
	FixedMAC  bool   // the manifest gave it
	DHCP      bool
	Addresses []netip.Prefix
	// Range is set by address: auto. The first of Addresses is then of it, and an example until WithAddresses.
	Range    identity.AddressRange
	auto     bool
	Gateway  netip.Addr
	Gateway6 netip.Addr
	DNS      []netip.Addr
	Search   []string
}

// CloneMode is how disks are copied. Empty means linked where that can work.
type CloneMode string

// The clone modes.
const (
	Linked CloneMode = "linked"
	Full   CloneMode = "full"
)

// Wait is what a started VM must reach before it counts as up.
type Wait string

// The stages to wait for.
const (
	WaitNone      Wait = "none"
	WaitAgent     Wait = "agent"
	WaitAddress   Wait = "address"
	WaitCloudInit Wait = "cloud-init"
)

// OnChange is what happens to a finished VM whose seed files or template differ.
type OnChange string

// The answers to a change.
const (
	Refuse  OnChange = "refuse"
	Reseed  OnChange = "reseed"
	Replace OnChange = "replace"
)

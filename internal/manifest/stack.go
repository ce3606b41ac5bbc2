// Package manifest turns a manifest into the VMs that it asks for (Read), and gives them their seed files (Render).
package manifest

import (
	"net/netip"
	"time"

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

// VM is one wanted machine. A zero field leaves the choice to the template or to seedd.
type VM struct {
	Name  string
	Group string // the manifest entry that it came from: "web" for web-2

	Template  string
	Nodes     []string
	VMID      int
	VMIDRange Range
	Clone     CloneMode
	Storage   string
	Pool      string

	SeedStorage string
	SeedSlot    string
	Files       templates.Files // empty until Render

	Cores       int
	MemoryMiB   int
	DiskBytes   int64
	Tags        []string
	Description string
	NICs        []NIC
	Config      map[string]string

	Start    bool
	Wait     Wait
	After    []string // groups that form no cycle; one with no VMs is followed by those that it comes after
	OnChange OnChange
	TTL      time.Duration
	Protect  *bool // nil when the manifest is silent, which never lifts protection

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
	Gateway   netip.Addr
	Gateway6  netip.Addr
	DNS       []netip.Addr
	Search    []string
}

// Range is an inclusive range of VMIDs.
type Range struct{ First, Last int }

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

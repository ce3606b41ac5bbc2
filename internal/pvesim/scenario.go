package pvesim

import (
	"time"
)

// Version is a Proxmox VE release whose behaviour the simulator knows. Later releases compare greater.
type Version string

// The known releases.
const (
	V7 Version = "7.4"
	V8 Version = "8.4"
	V9 Version = "9.2"
)

// Scenario describes a cluster. Start from [Default] or [Load], and change what differs.
type Scenario struct {
	Version Version `yaml:"version"`
	// Seed drives every chance: latencies, fault rates, MACs and the order in which a write stages its keys.
	Seed    uint64  `yaml:"seed"`
	Latency Latency `yaml:"latency"`
	// Nodes' first entry is the endpoint. A single node stands alone, without a cluster.
	Nodes     []Node    `yaml:"nodes"`
	Storages  []Storage `yaml:"storages"`
	Pools     []Pool    `yaml:"pools"`
	Templates []VM      `yaml:"templates"`
	VMs       []VM      `yaml:"vms"`
	Files     []File    `yaml:"files"`
	// Guests says how VMs behave once started. The first match counts; without one, the zero Guest does.
	Guests    []Guest   `yaml:"guests"`
	Users     []User    `yaml:"users"`
	Tokens    []Token   `yaml:"tokens"`
	TagPolicy TagPolicy `yaml:"tag_policy"`
	TagStyle  TagStyle  `yaml:"tag_style"`
	// VNets are the networks of an SDN zone named "zone", on every node. It has IPAM, DHCP and DNS.
	VNets  []string `yaml:"vnets"`
	Faults []Fault  `yaml:"faults"`
	Locks  []Lock   `yaml:"locks"`
}

// Node is one server.
type Node struct {
	Name    string   `yaml:"name"`
	Bridges []string `yaml:"bridges"` // vmbr0 if empty
	Memory  Size     `yaml:"memory"`  // 256G if zero
	Votes   int      `yaml:"votes"`   // towards quorum; 1 if zero
	Down    bool     `yaml:"down"`
	APIDown bool     `yaml:"api_down"` // see [Cluster.SetAPIDown]
	NoSSH   bool     `yaml:"no_ssh"`   // see [Cluster.SetSSHDown]
}

// Storage is one entry of the cluster's storage configuration.
type Storage struct {
	Name string `yaml:"name"`
	// Type is dir, btrfs, lvm, lvmthin or zfspool, or one that is always shared: nfs, cifs, cephfs or rbd.
	Type    string   `yaml:"type"`
	Content []string `yaml:"content"` // iso, images and so on
	Shared  bool     `yaml:"shared"`
	// FalselyShared claims to be shared while each node has its own files.
	FalselyShared bool     `yaml:"falsely_shared"`
	Nodes         []string `yaml:"nodes"` // all if empty
	Disabled      bool     `yaml:"disabled"`
	Offline       bool     `yaml:"offline"`
	// Capacity is 100T if zero. ISOs count in full, and so do disks on lvm; the others are thin.
	Capacity Size `yaml:"capacity"`
	// MissCache is how long a node that did not find a file goes on missing it, as on NFS, unless it writes it itself.
	MissCache time.Duration `yaml:"miss_cache"`
	// SerialResize makes the storage grow one disk at a time, so that parallel resizes wait for each other.
	SerialResize bool   `yaml:"serial_resize"`
	Path         string `yaml:"path"` // where Proxmox would mount it, if empty
}

// Pool is a resource pool. VMs name their pool themselves.
type Pool struct {
	Name     string   `yaml:"name"`
	Storages []string `yaml:"storages"`
}

// VM is a virtual machine, template or container that exists without having been made through the API.
type VM struct {
	ID int `yaml:"id"`
	// Count above one makes that many, with ids counting up and names ending in -1, -2 and so on.
	Count int    `yaml:"count"`
	Name  string `yaml:"name"`
	Node  string `yaml:"node"` // the first if empty
	// Config holds Proxmox options. As in the API, "ceph:4" makes a 4 GiB disk and "ceph:cloudinit" that drive.
	Config    map[string]string `yaml:"config"`
	Pool      string            `yaml:"pool"`
	Template  bool              `yaml:"template"`
	Container bool              `yaml:"container"`
	Running   bool              `yaml:"running"`
	HA        bool              `yaml:"ha"`
}

// File is an ISO that exists without having been uploaded.
type File struct {
	Storage string    `yaml:"storage"`
	Node    string    `yaml:"node"` // the first if empty
	Name    string    `yaml:"name"`
	Data    string    `yaml:"data"`
	Changed time.Time `yaml:"changed"` // its ctime; now if zero
}

// TagPolicy limits the tags that callers without Sys.Modify on / may add or remove.
type TagPolicy struct {
	// Allow is free (also if empty), list, existing or none.
	Allow      string   `yaml:"allow"`
	List       []string `yaml:"list"`
	Registered []string `yaml:"registered"`
}

// TagStyle is how the datacenter stores tags. By default it lowers their case and sorts them.
type TagStyle struct {
	CaseSensitive bool `yaml:"case_sensitive"`
	KeepOrder     bool `yaml:"keep_order"`
}

// Default returns three nodes on the newest release, with local and shared storage, two templates, one token that
// may do everything, the fast profile and no faults.
func Default() Scenario {
	everything := func() []Grant { return []Grant{{Path: "/", Privileges: []string{Administrator}}} }
	return Scenario{
		Version: V9,
		Seed:    1,
		Latency: Fast(),
		Nodes:   []Node{{Name: "pve1"}, {Name: "pve2"}, {Name: "pve3"}},
		Storages: []Storage{
			{Name: "local", Type: "dir", Content: []string{"iso", "vztmpl", "backup", "import"}},
			{Name: "local-lvm", Type: "lvmthin", Content: []string{"images", "rootdir"}},
			{Name: "cephfs", Type: "cephfs", Content: []string{"iso", "import"}},
			{Name: "ceph", Type: "rbd", Content: []string{"images"}},
		},
		Templates: []VM{CloudTemplate(9000, "debian-12", "ceph"), CloudTemplate(9001, "debian-12-local", "local-lvm")},
		Users: []User{
			{ID: "seedd@pve", Password: "simulated-password", Grants: everything()},
			{ID: rootUser, Password: "simulated-password"},
		},
		Tokens: []Token{{ID: "seedd@pve!sim", Secret: "5eedd000-0000-4000-8000-000000000000", Grants: everything()}},
	}
}

// CloudTemplate returns a template on the first node with a 4G scsi0, a cloud-init drive on ide2, one NIC and the
// agent.
func CloudTemplate(id int, name, storage string) VM {
	return VM{ID: id, Name: name, Template: true, Config: map[string]string{
		"agent": "1", "boot": "order=scsi0", "cores": "1", "memory": "1024", "ostype": "l26",
		"scsihw": "virtio-scsi-single", "scsi0": storage + ":4", "ide2": storage + ":cloudinit",
		"net0": "virtio,bridge=vmbr0",
	}}
}

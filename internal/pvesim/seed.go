package pvesim

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kdomanski/iso9660"
	"go.yaml.in/yaml/v4"
)

// seed is what a guest takes from its NoCloud disc. The zero seed is none.
type seed struct {
	instanceID, hostname string
	nics                 []seedNIC // nil without network-config
}

type seedNIC struct {
	name, mac string
	dhcp      bool
	static    []string
}

func (s seed) found() bool { return s.instanceID != "" }

func (s seed) source() string {
	if s.found() {
		return "DataSourceNoCloud [seed=/dev/sr0]"
	}
	return "DataSourceNone"
}

func (s seed) shortSource() string {
	return strings.ToLower(strings.TrimPrefix(strings.Fields(s.source())[0], "DataSource"))
}

// addresses returns what a NIC is told. Without network-config, the first asks DHCP.
func (s seed) addresses(index int, mac string) (static []string, dhcp bool) {
	for _, nic := range s.nics {
		byName := nic.name == "eth"+strconv.Itoa(index) || nic.name == "ens"+strconv.Itoa(18+index) ||
			strings.Contains(nic.name, "*")
		if strings.EqualFold(nic.mac, mac) || (nic.mac == "" && byName) {
			return slices.Clone(nic.static), nic.dhcp
		}
	}
	return nil, s.nics == nil && index == 0
}

// seedOf returns a reader of the VM's discs as they are now. Few guests are ever asked, so it reads only when called.
// Of several seeds, that in the last slot wins.
func (w *world) seedOf(v *vm, g Guest) func() seed {
	var discs []func() seed
	for _, d := range v.config.drives() {
		if stored := w.findVolume(d.file, v.node); d.isISO() && stored != nil {
			content := stored.content
			discs = append(discs, func() seed { return readSeed(content.bytes()) })
		} else if d.isCloudInit() {
			own := seed{instanceID: "proxmox", hostname: v.config["name"]}
			discs = append(discs, func() seed { return own })
		}
	}
	return sync.OnceValue(func() (last seed) {
		for _, read := range discs {
			if s := read(); s.found() && !g.IgnoresSeed {
				last = s
			}
		}
		return last
	})
}

func readSeed(iso []byte) seed {
	files := seedFiles(iso)
	var meta struct {
		ID       string `yaml:"instance-id"`
		Hostname string `yaml:"local-hostname"`
	}
	var user struct {
		Hostname string `yaml:"hostname"`
	}
	if files["user-data"] == nil || files["meta-data"] == nil || yaml.Unmarshal(files["meta-data"], &meta) != nil {
		return seed{}
	}
	if bytes.HasPrefix(files["user-data"], []byte("#cloud-config")) {
		_ = yaml.Unmarshal(files["user-data"], &user) // What cannot be read has no effect.
	}
	hostname, _, _ := strings.Cut(cmp.Or(user.Hostname, meta.Hostname), ".")
	return seed{cmp.Or(meta.ID, "nocloud"), hostname, readNetwork(files["network-config"])}
}

// seedFiles returns the files of a disc that is labelled cidata.
func seedFiles(iso []byte) map[string][]byte {
	image, err := iso9660.OpenImage(bytes.NewReader(iso))
	if err != nil {
		return nil
	}
	label, _ := image.Label()
	root, err := image.RootDir()
	if err != nil || !strings.EqualFold(label, "cidata") {
		return nil
	}
	children, _ := root.GetChildren()
	files := map[string][]byte{}
	for _, child := range children {
		if !child.IsDir() {
			files[strings.ToLower(child.Name())], _ = io.ReadAll(child.Reader())
		}
	}
	return files
}

// network is a network-config of version 1 or 2, as far as it gives Ethernet NICs addresses.
type network struct {
	Network *network
	Config  []struct {
		Name    string
		MAC     string `yaml:"mac_address"`
		Subnets []struct{ Type, Address string }
	}
	Ethernets map[string]struct {
		Match     struct{ Name, MACAddress string }
		DHCP4     bool
		Addresses []string
	}
}

func readNetwork(text []byte) []seedNIC {
	var n network
	if len(text) == 0 || yaml.Unmarshal(text, &n) != nil {
		return nil
	}
	n = *cmp.Or(n.Network, &n)
	nics := []seedNIC{}
	for _, entry := range n.Config {
		nic := seedNIC{name: entry.Name, mac: entry.MAC}
		for _, subnet := range entry.Subnets {
			nic.dhcp = nic.dhcp || subnet.Type == "dhcp" || subnet.Type == "dhcp4"
			nic.add(subnet.Address)
		}
		nics = append(nics, nic)
	}
	for _, id := range slices.Sorted(maps.Keys(n.Ethernets)) {
		entry := n.Ethernets[id]
		nic := seedNIC{name: cmp.Or(entry.Match.Name, id), mac: entry.Match.MACAddress, dhcp: entry.DHCP4}
		for _, address := range entry.Addresses {
			nic.add(address)
		}
		nics = append(nics, nic)
	}
	return nics
}

// add takes an address whose netmask is given apart as a /24, since the agent's callers use only the address.
func (nic *seedNIC) add(address string) {
	if _, err := netip.ParseAddr(address); err == nil {
		address += "/24"
	}
	if _, err := netip.ParsePrefix(address); err == nil {
		nic.static = append(nic.static, address)
	}
}

// Package inventory writes a listing for other tools. Whoever may edit a VM's notes can write its mark, and a guest
// chooses what its agent reports, so nothing is written that has not been checked or quoted.
package inventory

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"seedd/internal/report"
)

// Format is a tool's way of listing hosts.
type Format string

// The formats.
const (
	Ansible    Format = "ansible"
	SSHConfig  Format = "ssh-config"
	Prometheus Format = "prometheus"
)

// DefaultPort is that of Prometheus's node exporter.
const DefaultPort = 9100

// Options say what to write.
type Options struct {
	Format Format
	Port   uint16 // of Prometheus's targets
	// AllowMissing leaves out a running VM whose address is not known, which otherwise fails the whole inventory.
	AllowMissing bool
}

// Validate returns a *report.Error.
func (o Options) Validate() error {
	if !slices.Contains([]Format{Ansible, SSHConfig, Prometheus}, o.Format) {
		return report.Errorf(report.InvalidInput, "there is no format %q", o.Format).
			Fix("use %s, %s or %s", Ansible, SSHConfig, Prometheus)
	}
	if o.Port == 0 {
		return report.Errorf(report.InvalidInput, "the port cannot be 0").Fix("leave it out for %d", DefaultPort)
	}
	return nil
}

// host is a row whose name, stack, user and alias are plain words.
type host struct {
	report.VM
	address netip.Addr
}

func (h host) name() string { return h.Name + "." + h.Stack }

// Write returns the whole inventory or a *report.Error, since a tool would take a missing VM for a removed one.
// It also returns the names that AllowMissing left out.
func Write(listing report.Report, o Options) (text []byte, missing []string, err error) {
	if listing.Error != nil {
		return nil, nil, listing.Error
	}
	hosts, missing, err := hostsOf(listing.VMs)
	switch {
	case err != nil:
		return nil, nil, err
	case len(missing) > 0 && !o.AllowMissing:
		const shown = 5
		return nil, nil, report.Errorf(report.WaitFailed, "no address is known of %d of the running VMs, such as %s",
			len(missing), strings.Join(missing[:min(len(missing), shown)], ", ")).
			Fix("each needs a static address, or a guest agent that answers and that the token may ask; " +
				"--allow-missing (in the API, allow_missing) leaves them out")
	case o.Format == SSHConfig:
		return sshConfig(hosts), missing, nil
	case o.Format == Prometheus:
		text, err = prometheus(hosts, o.Port)
	default:
		text, err = ansible(hosts)
	}
	return text, missing, err
}

// hostsOf leaves out what has no address by its nature: a half-made VM, or a stopped one that gets its own by DHCP.
func hostsOf(rows []report.VM) (hosts []host, missing []string, err error) {
	label := regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)
	word := regexp.MustCompile(`^\w[\w.-]*$`)
	seen := map[string]bool{}
	for _, row := range rows {
		h := host{row, firstAddress(row.Addresses)}
		switch {
		case row.State == report.Unreachable:
			return nil, nil, report.Errorf(report.NodeUnreachable, "VM %d is on %s, which does not answer",
				row.VMID, row.Node).Fix("bring the node back")
		case row.State == report.Incomplete || row.VMID == 0:
			continue
		case !label.MatchString(row.Name) || !label.MatchString(row.Stack):
			return nil, nil, report.Errorf(report.ConfigMismatch,
				"VM %d has a mark that seedd did not write", row.VMID).
				Fix("remove the first line of its notes")
		case seen[h.name()]:
			return nil, nil, report.Errorf(report.Duplicate, "two VMs carry the mark of %s", h.name()).
				Fix("seedd ls shows them; remove one")
		}
		seen[h.name()] = true
		for _, text := range []*string{&h.User, &h.HostKeyAlias} {
			if !word.MatchString(*text) {
				*text = ""
			}
		}
		if h.address.IsValid() {
			hosts = append(hosts, h)
		} else if row.Status != "stopped" {
			missing = append(missing, h.name())
		}
	}
	return hosts, missing, nil
}

// firstAddress prefers IPv4. It passes over an address with a zone, which may be any text.
func firstAddress(texts []string) (first netip.Addr) {
	for _, text := range texts {
		address, err := netip.ParseAddr(text)
		if err == nil && address.Zone() == "" && (!first.IsValid() || (address.Is4() && !first.Is4())) {
			first = address
		}
	}
	return first
}

// sshOptions keep a host's keys apart from the user's own, so that a rebuilt VM raises no alarm.
func (h host) sshOptions() []string {
	if h.HostKeyAlias == "" {
		return nil
	}
	return []string{
		"HostKeyAlias=" + h.HostKeyAlias, "UserKnownHostsFile=~/.ssh/seedd_known_hosts",
		"StrictHostKeyChecking=accept-new", "CheckHostIP=no",
	}
}

func sshConfig(hosts []host) []byte {
	text := []byte("# Written by seedd inventory. Include it at the top of ~/.ssh/config.\n")
	for _, h := range hosts {
		text = fmt.Appendf(text, "\nHost %s\n  HostName %s\n", h.name(), h.address)
		if h.User != "" {
			text = fmt.Appendf(text, "  User %s\n", h.User)
		}
		for _, option := range h.sshOptions() {
			text = fmt.Appendf(text, "  %s\n", strings.Replace(option, "=", " ", 1))
		}
	}
	return text
}

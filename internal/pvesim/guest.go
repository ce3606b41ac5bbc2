package pvesim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// Guest is how the system inside a VM behaves. The zero Guest is up at once, has an agent, and has finished cloud-init
// without errors. It has the host name and the addresses of its seed; DHCP gives it one made from its VMID.
type Guest struct {
	// Name is a shell pattern for the VM's name when it starts. Empty matches all.
	Name string `yaml:"name"`
	// Boot passes before the agent answers, and AddressAfter then before the first NIC has its addresses.
	Boot         time.Duration `yaml:"boot"`
	AddressAfter time.Duration `yaml:"address_after"`
	// Addresses are in CIDR form, and replace those of the seed. The loopback and link-local ones are always there.
	Addresses       []string `yaml:"addresses"`
	NoAddress       bool     `yaml:"no_address"`
	NoAgent         bool     `yaml:"no_agent"`
	IgnoresShutdown bool     `yaml:"ignores_shutdown"`
	// FilteredAgent refuses to run programs and to read files, as in the RHEL family.
	FilteredAgent bool `yaml:"filtered_agent"`
	// IgnoresSeed is a guest that does not see its CD-ROMs, as when it lacks the driver.
	IgnoresSeed bool `yaml:"ignores_seed"`
	// Files can be read through the agent.
	Files map[string]string `yaml:"files"`
	// Programs can be run through the agent. Each exits with 1 for that long after the start, and then with 0.
	Programs  map[string]time.Duration `yaml:"programs"`
	CloudInit CloudInit                `yaml:"cloud_init"`
}

// CloudInit is what `cloud-init status` reports in a guest.
type CloudInit struct {
	// Takes is how long it runs after the boot.
	Takes time.Duration `yaml:"takes"`
	// Errors make the status "error" and the exit code 1. Warnings alone make the exit code 2.
	Errors   []string `yaml:"errors"`
	Warnings []string `yaml:"warnings"`
	// Status, if set, replaces "done" or "error", for instance with "disabled".
	Status string `yaml:"status"`
	// Disables is user-data that writes /etc/cloud/cloud-init.disabled halfway through its run.
	Disables bool `yaml:"disables"`
	// Missing means that the command is not installed.
	Missing bool `yaml:"missing"`
}

// boot is one run of a VM.
type boot struct {
	Guest
	began    time.Time
	pid      int
	commands map[int]command
	halt     string      // QEMU's word while the guest does not run
	seed     func() seed // what cloud-init read, in this boot or before it was disabled
	disabled bool        // by its file, since an earlier boot
}

// command is a program started through the agent.
type command struct {
	args []string
	ends time.Time
}

func (w *world) guestFor(v *vm) Guest {
	for _, g := range w.scenario.Guests {
		if matches, _ := path.Match(cmp.Or(g.Name, "*"), v.config["name"]); matches {
			return g
		}
	}
	return Guest{}
}

func (b *boot) agentAnswers() bool {
	return !b.NoAgent && b.halt == "" && time.Since(b.began) >= b.Boot
}

func (b *boot) cloudInitEnds() time.Time { return b.began.Add(b.Boot + b.CloudInit.Takes) }

// addresses returns those of the NIC with that index.
func (b *boot) addresses(id, index int, mac string) []string {
	switch {
	case b.NoAddress || time.Since(b.began) < b.Boot+b.AddressAfter || (len(b.Addresses) > 0 && index > 0):
		return nil
	case len(b.Addresses) > 0:
		return b.Addresses
	}
	static, dhcp := b.seed().addresses(index, mac)
	if dhcp && index == 0 {
		static = append(static, fmt.Sprintf("10.%d.%d.%d/8", byte(id>>16), byte(id>>8), byte(id)))
	}
	return static
}

// disabledAt returns when /etc/cloud/cloud-init.disabled is written, if it is.
func (b *boot) disabledAt() time.Time { return b.began.Add(b.Boot + b.CloudInit.Takes/2) }

// statusEnds returns when a `cloud-init status --wait` ends, which it does once it sees that file.
func (b *boot) statusEnds() time.Time {
	if b.CloudInit.Disables {
		return b.disabledAt()
	}
	return b.cloudInitEnds()
}

// cloudInitStatus returns the output and the exit code of a `cloud-init status` that ended at the given time.
func (b *boot) cloudInitStatus(c command) (string, int) {
	ci := b.CloudInit
	status, extended, code := "done", "", 0
	switch {
	case c.ends.Before(b.cloudInitEnds()):
		status, ci = "running", CloudInit{}
	case len(ci.Errors) > 0:
		status, extended, code = "error", "error - done", 1
	case len(ci.Warnings) > 0:
		extended, code = "degraded done", 2
	}
	status = cmp.Or(ci.Status, status)
	bootCode, detail := "enabled-by-generator", b.seed().source()
	switch {
	case b.disabled:
		status, extended, code, ci = "disabled", "", 0, CloudInit{}
		bootCode, detail = "disabled-by-marker-file", "Cloud-init disabled by /etc/cloud/cloud-init.disabled"
	case b.CloudInit.Disables && !c.ends.Before(b.disabledAt()):
		status, bootCode = "disabled", "disabled-by-marker-file"
	case status == "disabled":
		bootCode, detail = "disabled-by-generator", "Cloud-init disabled by cloud-init-generator"
	}
	recoverable := map[string][]string{}
	if len(ci.Warnings) > 0 {
		recoverable["WARNING"] = ci.Warnings
	}
	if line := strings.Join(c.args, " "); strings.Contains(line, "--format json") ||
		strings.Contains(line, "--format=json") {
		return jsonText(struct {
			Status      string              `json:"status"`
			Extended    string              `json:"extended_status"`
			Datasource  string              `json:"datasource"`
			Errors      []string            `json:"errors"`
			Recoverable map[string][]string `json:"recoverable_errors"`
		}{status, cmp.Or(extended, status), b.seed().shortSource(),
			append([]string{}, ci.Errors...), recoverable}), code
	}
	text := "status: " + status + "\n"
	if slices.Contains(c.args, "--long") {
		text += "extended_status: " + cmp.Or(extended, status) + "\nboot_status_code: " + bootCode +
			"\ndetail: " + detail + "\n" + longList("errors", "", "[]", ci.Errors) +
			longList("recoverable_errors", "WARNING:\n", "{}", ci.Warnings)
	}
	return text, code
}

func longList(title, heading, empty string, items []string) string {
	if len(items) == 0 {
		return title + ": " + empty + "\n"
	}
	return title + ":\n" + heading + "\t- " + strings.Join(items, "\n\t- ") + "\n"
}

func jsonText(value any) string {
	text, _ := json.MarshalIndent(value, "", "  ") // Strings and lists of them always encode.
	return string(text) + "\n"
}

func (b *boot) readFile(name string) (string, bool) {
	if name == "/usr/bin/cloud-init" && !b.CloudInit.Missing {
		return "#!/usr/bin/python3\n", true
	}
	if content, ok := b.Files[name]; ok || b.CloudInit.Missing || time.Now().Before(b.cloudInitEnds()) {
		return content, ok
	}
	type result struct {
		Datasource string   `json:"datasource"`
		Errors     []string `json:"errors"`
	}
	switch name {
	case "/run/cloud-init/result.json", "/var/lib/cloud/data/result.json":
		return jsonText(map[string]result{"v1": {b.seed().source(),
			append([]string{}, b.CloudInit.Errors...)}}), true
	case "/var/lib/cloud/data/instance-id":
		return b.seed().instanceID + "\n", true
	case "/var/lib/cloud/instance/boot-finished":
		return b.cloudInitEnds().UTC().Format(time.RFC1123Z) + "\n", true
	}
	return "", false
}

// cat returns the output and the exit code of cat.
func (b *boot) cat(names []string) (output string, code int) {
	for _, name := range names {
		content, found := b.readFile(name)
		if output += content; !found {
			code = 1
		}
	}
	return output, code
}

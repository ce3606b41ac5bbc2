package pvesim

import (
	"cmp"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// agentTimeout is how long a call keeps its worker when the agent is silent.
const agentTimeout = 3 * time.Second

type agentResult struct {
	Result any `json:"result"`
}

func viaAgent(handle func(*call, *vm) (any, error)) func(*call) (any, error) {
	return func(r *call) (any, error) {
		v, err := r.localVM(r.vmid())
		switch {
		case err != nil:
			return nil, err
		case v.config["agent"] == "":
			return nil, die("No QEMU guest agent configured")
		case v.boot == nil:
			return nil, die("VM %d is not running", v.id)
		case !v.config.hasAgent() || !v.boot.agentAnswers():
			return nil, firstError(r.sleep(agentTimeout), die("QEMU guest agent is not running"))
		}
		return handle(r, v)
	}
}

func (r *call) agentPing(*vm) (any, error) { return agentResult{struct{}{}}, nil }

type guestInterface struct {
	Name      string         `json:"name"`
	MAC       string         `json:"hardware-address"`
	Addresses []guestAddress `json:"ip-addresses"`
}

type guestAddress struct {
	Address string `json:"ip-address"`
	Type    string `json:"ip-address-type"`
	Prefix  int    `json:"prefix"`
}

func newGuestInterface(name, mac string, cidrs ...string) guestInterface {
	nic := guestInterface{Name: name, MAC: strings.ToLower(mac)}
	for _, cidr := range cidrs {
		prefix, _ := netip.ParsePrefix(cidr) // The scenario was checked.
		kind := "ipv6"
		if prefix.Addr().Is4() {
			kind = "ipv4"
		}
		nic.Addresses = append(nic.Addresses, guestAddress{prefix.Addr().String(), kind, prefix.Bits()})
	}
	return nic
}

func (r *call) agentInterfaces(v *vm) (any, error) {
	nics := []guestInterface{newGuestInterface("lo", "00:00:00:00:00:00", "127.0.0.1/8", "::1/128")}
	for i, value := range v.nics() {
		mac := parseNIC(value)["macaddr"]
		addresses := slices.Concat(v.boot.addresses(v.id, i, mac), []string{"fe80::1/64"})
		nics = append(nics, newGuestInterface("eth"+strconv.Itoa(i), mac, addresses...))
	}
	return agentResult{nics}, nil
}

func (b *boot) hostname() string { return cmp.Or(b.seed().hostname, "localhost") }

func (r *call) agentHostname(v *vm) (any, error) {
	return agentResult{map[string]string{"host-name": v.boot.hostname()}}, nil
}

// Hostname returns the name that a running VM's guest has given itself, or "".
func (c *Cluster) Hostname(id int) (name string) {
	_ = c.controlVM(id, func(_ *proc, v *vm) error {
		if v.boot != nil {
			name = v.boot.hostname()
		}
		return nil
	})
	return name
}

// agentExec knows cloud-init status, cat and the guest's Programs.
func (r *call) agentExec(v *vm) (any, error) {
	if v.boot.FilteredAgent {
		return nil, die("Agent error: Command guest-exec has been disabled: the command is not allowed")
	}
	c := command{args: r.params["command"], ends: time.Now()}
	if r.version == V7 && len(c.args) == 1 && c.args[0] != "" {
		c.args = splitList(c.args[0])
	}
	_, installed := v.boot.Programs[c.args[0]]
	asksStatus := path.Base(c.args[0]) == "cloud-init" && slices.Contains(c.args, "status")
	if !installed && c.args[0] != "cat" && (!asksStatus || v.boot.CloudInit.Missing) {
		return nil, errUnsendable
	}
	if ends := v.boot.statusEnds(); slices.Contains(c.args, "--wait") && ends.After(c.ends) {
		c.ends = ends
	}
	if v.boot.commands == nil {
		v.boot.commands = map[int]command{}
	}
	pid := r.nextPID()
	v.boot.commands[pid] = c
	return struct {
		PID int `json:"pid"`
	}{pid}, nil
}

// agentExecStatus gives a finished command's result once, as the real agent does.
func (r *call) agentExecStatus(v *vm) (any, error) {
	pid := r.params.number("pid", 0)
	c, known := v.boot.commands[pid]
	if !known {
		return nil, die("Agent error: Invalid parameter 'pid'")
	}
	var status struct {
		Exited   int    `json:"exited"`
		ExitCode *int   `json:"exitcode,omitempty"`
		Output   string `json:"out-data,omitempty"`
	}
	if !time.Now().Before(c.ends) {
		output, code := v.boot.cloudInitStatus(c)
		if failsFor, installed := v.boot.Programs[c.args[0]]; installed {
			if output, code = "", 0; c.ends.Before(v.boot.began.Add(failsFor)) {
				code = 1
			}
		} else if c.args[0] == "cat" {
			output, code = v.boot.cat(c.args[1:])
		}
		status.Exited, status.ExitCode, status.Output = 1, &code, output
		delete(v.boot.commands, pid)
	}
	return status, nil
}

func (r *call) agentFileRead(v *vm) (any, error) {
	if v.boot.FilteredAgent {
		return nil, die("Agent error: Command guest-file-open has been disabled: the command is not allowed")
	}
	content, ok := v.boot.readFile(r.params.get("file"))
	if !ok {
		return nil, die("Agent error: failed to open file '%s' (mode: 'r'): No such file or directory",
			r.params.get("file"))
	}
	return struct {
		Content string `json:"content"`
		Bytes   int    `json:"bytes-read"`
	}{content, len(content)}, nil
}

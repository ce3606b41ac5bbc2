package inventory

import (
	"encoding/json"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

func indented(value any) ([]byte, error) {
	text, err := json.MarshalIndent(value, "", "  ")
	return append(text, '\n'), err
}

// literal is text that Ansible will not take for a template, which it would run on the controller.
type literal struct {
	Text string `json:"__ansible_unsafe"`
}

type hostVars struct {
	Host     string  `json:"ansible_host"`
	User     string  `json:"ansible_user,omitempty"`
	Stack    string  `json:"seedd_stack"`
	Name     string  `json:"seedd_name"`
	VMID     int     `json:"seedd_vmid"`
	Node     literal `json:"seedd_node"`
	State    literal `json:"seedd_state"`
	Template literal `json:"seedd_template"`
	SSHArgs  string  `json:"seedd_ssh_args"`
}

type group struct {
	Hosts []string `json:"hosts"`
}

func ansible(hosts []host) ([]byte, error) {
	vars, members := map[string]hostVars{}, map[string][]string{"seedd": {}}
	number, unfit := regexp.MustCompile(`-\d+$`), regexp.MustCompile(`\W`)
	for _, h := range hosts {
		var args []string
		for _, option := range h.sshOptions() {
			args = append(args, "-o", option)
		}
		vars[h.name()] = hostVars{
			Host: h.address.String(), User: h.User, Stack: h.Stack, Name: h.Name, VMID: h.VMID,
			Node: literal{h.Node}, State: literal{string(h.State)}, Template: literal{h.Template},
			SSHArgs: strings.Join(args, " "),
		}
		kind := "group_" + h.Stack + "__" + number.ReplaceAllString(h.Name, "")
		for _, name := range []string{"seedd", "stack_" + h.Stack, kind, "node_" + h.Node, "status_" + h.Status} {
			name = unfit.ReplaceAllString(name, "_")
			members[name] = append(members[name], h.name())
		}
	}
	all := map[string]any{"_meta": map[string]any{"hostvars": vars}}
	for name, hosts := range members {
		all[name] = group{hosts}
	}
	return indented(all)
}

type target struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

func prometheus(hosts []host, port uint16) ([]byte, error) {
	targets := []target{}
	for _, h := range hosts {
		targets = append(targets, target{[]string{netip.AddrPortFrom(h.address, port).String()}, map[string]string{
			"__meta_seedd_stack": h.Stack, "__meta_seedd_name": h.Name, "__meta_seedd_vmid": strconv.Itoa(h.VMID),
			"__meta_seedd_node": h.Node, "__meta_seedd_state": string(h.State), "__meta_seedd_status": h.Status,
			"__meta_seedd_template": h.Template,
		}})
	}
	return indented(targets)
}
